// A LabelModel as tensors, and back from those of every version of the model file.

#include "gp/label_model.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

namespace archcast::gp {
namespace {

/// The positions in the tensors "bounds", "spread" and "variances".
enum BoundSlot : std::uint8_t { logarithm_slot, least_slot, most_slot, bound_slots };
enum QuantileSlot : std::uint8_t { median_slot, low_slot, high_slot, quantile_slots };
enum VarianceSlot : std::uint8_t { kernel_slot, noise_slot, variance_slots };

std::string factor_name(std::size_t block) { return fmt::format("factor{}", block); }

template <typename Scalar>
io::StoredTensor store_rows(const Eigen::MatrixX<Scalar>& matrix) {
  const auto values = matrix.template reshaped<Eigen::RowMajor>();
  io::StoredTensor tensor = io::StoredTensor::of(std::vector<Scalar>(values.begin(), values.end()));
  tensor.shape = {matrix.rows(), matrix.cols()};
  return tensor;
}

template <typename Scalar>
Eigen::MatrixX<Scalar> load_rows(const io::TensorMap& tensors, const std::string& name) {
  const io::StoredTensor& tensor = io::tensor_named(tensors, name);
  if (tensor.shape.size() != 2) fail("the tensor {} is not a matrix", name);
  const auto values = tensor.values<Scalar>();
  return Eigen::Map<const Eigen::MatrixX<Scalar>>(values.data(), tensor.shape[1], tensor.shape[0]).transpose();
}

/// The factor is triangular, so it is stored as blocks of columns, each without the rows of zeros at its foot.
void store_factor(const FloatMatrix& factor, io::TensorMap& tensors) {
  constexpr Eigen::Index blocks = 12;
  const Eigen::Index width = (factor.cols() + blocks - 1) / blocks;
  for (Eigen::Index first = 0; first < factor.cols(); first += width) {
    const FloatMatrix block = factor.middleCols(first, std::min(width, factor.cols() - first));
    Eigen::Index rows = block.rows();
    while (rows > 1 && block.row(rows - 1).isZero(0)) --rows;
    tensors[factor_name(first / width)] = store_rows<float>(block.topRows(rows));
  }
}

Matrix load_factor(const io::TensorMap& tensors, Eigen::Index size) {
  Matrix factor = Matrix::Zero(size, size);
  Eigen::Index first = 0;
  for (std::size_t index = 0; first < size; ++index) {
    const FloatMatrix block = load_rows<float>(tensors, factor_name(index));
    if (block.rows() > size || first + block.cols() > size) fail("the tensor {} is too large", factor_name(index));
    factor.block(0, first, block.rows(), block.cols()) = block.cast<double>();
    first += block.cols();
  }
  return factor;
}

std::vector<double> load_list(const io::TensorMap& tensors, const std::string& name,
                              std::optional<std::size_t> size = std::nullopt) {
  auto values = io::tensor_named(tensors, name).values<double>();
  if (size && values.size() != size)
    fail("the tensor {} has {} numbers, and {} are needed", name, values.size(), *size);
  return values;
}

/// Before version 3, a warp was offset + slope z + Σ bends[i] max(0, z - knots[i]).
Warp load_bent_warp(const io::TensorMap& tensors) {
  const auto scaling = load_list(tensors, "scaling", 2 + bound_slots);
  const std::span bounds = std::span(scaling).last(bound_slots);
  Warp warp{load_list(tensors, "knots"), {}, bounds[logarithm_slot] != 0, bounds[least_slot], bounds[most_slot]};
  const Eigen::ArrayXd knots = as_vector(warp.knots);
  const Eigen::ArrayXd bends = as_vector(load_list(tensors, "bends", warp.knots.size()));
  if (knots.size() > 0) warp.knots.push_back(warp.knots.back() + 1);
  for (const double z : warp.knots)
    warp.values.push_back(scaling[0] + (scaling[1] * z) + (bends * (z - knots).max(0)).sum());
  return warp;
}

/// Version 2 has full trees of depth 4, whose splits are numbered level by level, and whose leaves add up.
Forest load_boosted_trees(const io::TensorMap& tensors) {
  constexpr std::size_t splits = 15;
  const auto columns = io::tensor_named(tensors, "tree_columns").values<std::int64_t>();
  const auto thresholds = io::tensor_named(tensors, "tree_thresholds").values<float>();
  const auto leaves = io::tensor_named(tensors, "tree_leaves").values<float>();
  const std::size_t count = leaves.size() / (splits + 1);
  if (columns.size() != count * splits || thresholds.size() != columns.size() ||
      std::ranges::any_of(columns,
                          [](std::int64_t column) { return !std::in_range<std::int32_t>(column) || column < 0; }))
    fail("the tensors of its trees do not fit each other");
  Forest forest = Forest::of_leaves(static_cast<std::int32_t>(count));
  for (std::int32_t tree = 0; tree < forest.trees; ++tree) {
    std::vector nodes{tree};
    for (std::size_t at = 0; at < splits; ++at) {
      const std::int32_t first =
          forest.split(nodes[at], columns[(tree * splits) + at], thresholds[(tree * splits) + at]);
      nodes.insert(nodes.end(), {first, first + 1});
    }
    for (std::size_t leaf = 0; leaf <= splits; ++leaf)
      forest.nodes[nodes[splits + leaf]].value = static_cast<float>(count) * leaves[(tree * (splits + 1)) + leaf];
  }
  return forest;
}

}  // namespace

io::TensorMap store_warp(const Warp& warp) {
  return {{"bounds", io::StoredTensor::of(std::vector{warp.logarithm ? 1.0 : 0.0, warp.least, warp.most})},
          {"knots", io::StoredTensor::of(warp.knots)},
          {"values", io::StoredTensor::of(warp.values)}};
}

Warp load_warp(const io::TensorMap& tensors) {
  Warp warp;
  if (tensors.contains("scaling")) {
    warp = load_bent_warp(tensors);
  } else {
    const auto bounds = load_list(tensors, "bounds", bound_slots);
    warp = {load_list(tensors, "knots"), load_list(tensors, "values"), bounds[logarithm_slot] != 0, bounds[least_slot],
            bounds[most_slot]};
  }
  if (warp.knots.size() < 2 || warp.values.size() != warp.knots.size() ||
      std::ranges::adjacent_find(warp.knots, std::greater_equal()) != warp.knots.end() || !(warp.least <= warp.most))
    fail("the tensors of a warp do not fit each other");
  return warp;
}

io::StoredTensor store_matrix(const Matrix& matrix) { return store_rows(matrix); }

Matrix load_matrix(const io::TensorMap& tensors, const std::string& name) { return load_rows<double>(tensors, name); }

io::TensorMap LabelModel::save() const {
  const Basis& basis = process.basis();
  const auto list = [](const std::vector<double>& values) { return io::StoredTensor::of(values); };
  io::TensorMap tensors{{"spread", list({0, quantiles.low, quantiles.high})},
                        {"freedom", list({quantiles.freedom})},

                        {"columns", io::StoredTensor::of(basis.columns)},
                        {"centre", list(as_values(basis.centre))},
                        {"linear_scale", list(as_values(basis.linear_scale))},
                        {"kernel_scale", list(as_values(basis.kernel_scale))},
                        {"inducing", store_rows<double>(basis.inducing.transpose())},
                        {"whiten", store_rows(basis.whiten)},
                        {"mean", list(as_values(process.mean()))},
                        {"variances", list({basis.variance, process.noise()})}};
  tensors.merge(store_warp(warp));
  store_factor(process.factor(), tensors);
  trees.save("forest", tensors);
  if (!trees.empty()) tensors["forest_share"] = list({tree_share, boosted ? 1.0 : 0.0});
  collapse_trees.save("collapse", tensors);
  if (!collapse_trees.empty()) tensors["collapse_edge"] = list({collapse.edge, collapse.upward ? 1.0 : 0.0});
  return tensors;
}

LabelModel LabelModel::load(const io::TensorMap& tensors) {
  const auto list = [&](const char* name, std::optional<std::size_t> size = std::nullopt) {
    return load_list(tensors, name, size);
  };
  const auto spread = list("spread", quantile_slots);
  const auto variances = list("variances", variance_slots);

  Basis basis{.columns = io::tensor_named(tensors, "columns").values<std::int64_t>(),
              .inducing = load_rows<double>(tensors, "inducing").transpose(),
              .whiten = load_rows<double>(tensors, "whiten"),
              .variance = variances[kernel_slot]};
  basis.centre = as_vector(list("centre", basis.columns.size()));
  basis.linear_scale = as_vector(list("linear_scale", basis.columns.size()));
  basis.kernel_scale = as_vector(list("kernel_scale", basis.inducing.rows()));
  if (basis.inducing.rows() > basis.inputs() || basis.whiten.rows() != basis.points() ||
      basis.whiten.cols() != basis.points() ||
      std::ranges::any_of(basis.columns, [](std::int64_t column) { return column < 0; }))
    fail("the tensors of a Gaussian process do not fit each other");

  const Posterior posterior{as_vector(list("mean", basis.size())), load_factor(tensors, basis.size()),
                            variances[noise_slot]};
  LabelModel model{.warp = load_warp(tensors),
                   .quantiles = {spread[low_slot], spread[high_slot]},
                   .process = {std::move(basis), posterior},
                   .trees = Forest::load("forest", tensors),
                   .collapse_trees = Forest::load("collapse", tensors)};
  if (tensors.contains("freedom")) model.quantiles.freedom = list("freedom", 1).front();
  if (!(model.quantiles.freedom > 0)) fail("its degrees of freedom are not above zero");
  if (tensors.contains("tree_share")) {
    model.trees = load_boosted_trees(tensors);
    model.tree_share = list("tree_share", 1).front();
    model.boosted = true;
  } else if (!model.trees.empty()) {
    const auto share = list("forest_share", 2);
    model.tree_share = share[0];
    model.boosted = share[1] != 0;
  }
  if (!(model.tree_share >= 0 && model.tree_share <= 1)) fail("the share of its trees is not from 0 to 1");
  if (!model.collapse_trees.empty()) {
    const auto edge = list("collapse_edge", 2);
    model.collapse = {edge[0], edge[1] != 0};
  }
  return model;
}

}  // namespace archcast::gp
