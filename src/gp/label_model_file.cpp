#include "gp/label_model.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

namespace archcast::gp {
namespace {

/// The positions in the tensors "scaling", "spread" and "variances".
enum ScalingSlot : std::uint8_t { offset_slot, slope_slot, logarithm_slot, least_slot, most_slot, scaling_slots };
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

}  // namespace

io::StoredTensor store_matrix(const Matrix& matrix) { return store_rows(matrix); }

Matrix load_matrix(const io::TensorMap& tensors, const std::string& name) { return load_rows<double>(tensors, name); }

data::Estimates LabelModel::predict(const FeatureMatrix& features, int threads) const {
  Gaussian learned = process.predict(features, threads);
  if (tree_share > 0) learned.mean += tree_share * (trees.predict(features) - learned.mean);
  return to_label_units(learned);
}

data::Estimates LabelModel::to_label_units(const Gaussian& learned) const {
  data::Estimates estimates(learned.mean.size());
  for (Eigen::Index row = 0; row < learned.mean.size(); ++row) {
    const auto at = [&](double deviations) {
      return warp.to_label_units(learned.mean[row] + (deviations * learned.deviation[row]));
    };
    estimates[row] = {at(0), at(quantiles.low), at(quantiles.high)};
  }
  return estimates;
}

io::TensorMap LabelModel::save() const {
  const Basis& basis = process.basis();
  const auto list = [](const std::vector<double>& values) { return io::StoredTensor::of(values); };
  io::TensorMap tensors{{"spread", list({0, quantiles.low, quantiles.high})},
                        {"scaling", list({warp.offset, warp.slope, warp.logarithm ? 1.0 : 0.0, warp.least, warp.most})},
                        {"knots", list(warp.knots)},
                        {"bends", list(warp.bends)},
                        {"columns", io::StoredTensor::of(basis.columns)},
                        {"centre", list(as_values(basis.centre))},
                        {"linear_scale", list(as_values(basis.linear_scale))},
                        {"kernel_scale", list(as_values(basis.kernel_scale))},
                        {"inducing", store_rows<double>(basis.inducing.transpose())},
                        {"whiten", store_rows(basis.whiten)},
                        {"mean", list(as_values(process.mean()))},
                        {"variances", list({basis.variance, process.noise()})}};
  store_factor(process.factor(), tensors);
  if (tree_share > 0) {
    tensors["tree_share"] = list({tree_share});
    trees.save(tensors);
  }
  return tensors;
}

LabelModel LabelModel::load(const io::TensorMap& tensors) {
  const auto list = [&](const char* name, std::optional<std::size_t> size = std::nullopt) {
    auto values = io::tensor_named(tensors, name).values<double>();
    if (size && values.size() != size)
      fail("the tensor {} has {} numbers, and {} are needed", name, values.size(), *size);
    return values;
  };
  const auto scaling = list("scaling", scaling_slots);
  const auto knots = list("knots");
  const Warp warp{scaling[offset_slot],       scaling[slope_slot], scaling[logarithm_slot] != 0,
                  scaling[least_slot],        scaling[most_slot],  knots,
                  list("bends", knots.size())};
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
  LabelModel model{warp, {spread[low_slot], spread[high_slot]}, {std::move(basis), posterior}};
  if (tensors.contains("tree_share")) {
    model.tree_share = list("tree_share", 1).front();
    model.trees = BoostedTrees::load(tensors);
  }
  return model;
}

std::vector<double> standardised_residuals(const Gaussian& predicted, const Vector& targets) {
  return as_values((targets - predicted.mean).cwiseQuotient(predicted.deviation));
}

}  // namespace archcast::gp
