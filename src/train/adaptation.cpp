#include "train/adaptation.hpp"

#include <ATen/CPUGeneratorImpl.h>

#include "core/error.hpp"
#include "nn/export.hpp"
#include "nn/nodes.hpp"
#include "stats/outliers.hpp"
#include "train/head_fit.hpp"
#include "train/mixture.hpp"

namespace archcast {
namespace {

/// The scale on which a new context is related to the known ones. `error` is the log of what accuracy lacks of 101%.
enum class Scale : std::uint8_t { linear, log, error };

Tensor rescale(const Tensor& values, Scale scale) {
  if (scale == Scale::linear) return values;
  return scale == Scale::log ? values.clamp_min(1e-9).log() : -(101 - values).log();
}

Warp warp_for(const LabelSpec& label, Scale scale, const std::vector<double>& values) {
  Warp warp = Warp::fit(label, scale == Scale::log ? Transform::log : Transform::linear, values);
  if (label.transform == Transform::log && scale == Scale::linear) warp.least = std::ranges::min(values) / 10;
  if (scale != Scale::error) return warp;
  const Tensor scaled = rescale(to_tensor(values), scale);
  const Tensor knots = 101 - torch::logspace(std::log10(101), 0, 64, 10, torch::kFloat64);
  warp.from = to_vector(knots);
  warp.to = to_vector((rescale(knots, scale) - scaled.mean()) / scaled.std(false));
  return warp;
}

/// Log-normal priors on variances, for standardised labels, as the mean and deviation of the logarithm. They were
/// chosen on HELP's tuning hardware alone.
struct LogNormal {
  double mean, deviation;
};
constexpr LogNormal leading_prior{-0.5, 1};  // in each draw, one known context is expected to explain most
constexpr LogNormal source_prior{-6, 3};
constexpr LogNormal structure_prior{-8, 2.5};
constexpr LogNormal kernel_prior{-8, 2.5};
constexpr LogNormal log_noise_prior{-6, 3};

/// So few residuals have no usable quantiles, but their size tells whether the deviations are too large or too small.
Spread calibrate_few(const Belief& left_out, const Tensor& targets) {
  const auto rows = static_cast<double>(targets.size(0));
  if (rows >= 40) return calibrate(left_out, targets);
  const auto squares = ((targets - left_out.mean) / left_out.deviation).square().clamp_max(9).sum().item<double>();
  const double reach = Spread::normal * std::sqrt((squares + 1) / (rows - 1));
  return {-reach, reach};
}

}  // namespace

class AdaptedHead : public torch::nn::Module {
 public:
  AdaptedHead(const Space& space, Scale scale)
      : scale_(scale), structure_(register_module("structure", Structure(space, true))) {}

  /// sources [batch, known contexts], nodes [batch, nodes, operations], resolution [batch]
  Tensor features(const Tensors& inputs) {
    return torch::cat({rescale(inputs[0], scale_), structure_(inputs[1], inputs[2]).to(torch::kFloat64)}, 1);
  }
  const FeatureBlocks& blocks() const { return structure_->blocks(); }

  void set_head(HeadPtr head) { head_ = register_module("head", std::move(head)); }
  Tensor forward(const Tensors& inputs) { return head_->forward(features(inputs)); }

 private:
  Scale scale_;
  Structure structure_;
  HeadPtr head_;
};

/// The basis and priors on one scale.
struct Adaptation::Model {
  std::shared_ptr<AdaptedHead> head;
  Basis basis;
  Mixture::Priors priors;
  std::int64_t kernel_group = 0;

  static Tensors inputs(Adaptation& owner, const std::vector<Architecture>& architectures) {
    std::vector<double> values;
    for (const auto& of_source : owner.predictor_.predict(architectures, {}, owner.sources_)) {
      for (const Estimate& estimate : of_source) values.push_back(estimate.value);
    }
    return {to_tensor(values, {std::ssize(owner.sources_), std::ssize(architectures)}).t(),
            node_tensor(owner.predictor_.space(), architectures), resolution_tensor(architectures)};
  }

  /// Columns are scaled by `reference`, a sample of the space, since the rows are too few for that.
  Model(const Adaptation& owner, Scale scale, const Tensors& reference, const Tensors& anchors, std::int64_t draws)
      : head(std::make_shared<AdaptedHead>(owner.predictor_.space(), scale)) {
    const Tensor usual = head->features(reference);
    const Tensor deviation = usual.std(0, false);
    const std::int64_t sources = std::ssize(owner.sources_);
    std::vector<std::int64_t> groups(sources);
    std::iota(groups.begin(), groups.end(), 0);
    basis.linear_scale = (deviation > 1e-6) / deviation.clamp_min(1e-6);
    kernel_group = sources;
    for (const FeatureBlock& block : head->blocks()) {
      basis.linear_scale.narrow(0, sources + block.first, block.size) /= std::sqrt(block.size);
      groups.insert(groups.end(), block.size, kernel_group++);
    }
    basis.columns = torch::arange(usual.size(1));
    basis.centre = usual.mean(0);
    basis.kernel_scale = basis.linear_scale.slice(0, 0, sources) * (0.5 / std::sqrt(sources));
    basis.set_inducing((head->features(anchors) - basis.centre).slice(0, 0, Mixture::most_rows).slice(1, 0, sources) *
                       basis.kernel_scale);
    basis.variance = 1;
    groups.insert(groups.end(), basis.inducing.size(0), kernel_group);
    groups.push_back(kernel_group + 1);

    const auto generator = at::detail::createCPUGenerator(owner.seed_);
    const auto draw = [&](LogNormal prior, std::int64_t columns) {
      return (prior.mean + (prior.deviation * torch::randn({draws, columns}, generator, torch::kFloat64)))
          .exp()
          .clamp_max(2);
    };
    const Tensor leaders = torch::one_hot(torch::arange(draws).remainder(sources), sources) * draw(leading_prior, 1);
    priors = {to_tensor(groups),
              torch::cat({draw(source_prior, sources) + leaders, draw(structure_prior, kernel_group - sources),
                          draw(kernel_prior, 1), torch::full({draws, 1}, 4, torch::kFloat64)},
                         1),
              draw(log_noise_prior, 1).flatten().clamp(1e-5, 1)};
  }

  Tensor functions(const Tensors& rows) const { return basis.expand(head->features(rows)).first; }

  /// The basis had a kernel of variance 1. It gets the posterior's, which sets how fast intervals widen.
  void finish(const Mixture& mixture, const Warp& warp, Spread spread) {
    Posterior posterior = mixture.posterior();
    basis.variance = mixture.variance(kernel_group);
    const Tensor undo =
        1 + ((priors.group_of == kernel_group).to(torch::kFloat64) * ((1 / std::sqrt(basis.variance)) - 1));
    posterior.mean *= undo;
    posterior.factor *= undo.unsqueeze(1);
    head->set_head(std::make_shared<BayesianHead>(warp, spread, basis, posterior));
  }
};

Adaptation::Adaptation(Predictor& predictor, const LabelSpec& label, std::uint64_t seed)
    : predictor_(predictor), label_(label), seed_(seed) {
  const auto& heads = predictor.info().heads;
  for (int head = 0; head < heads.size(); ++head) {
    if (heads[head].label == label.name && heads[head].sources.empty()) sources_.push_back(head);
  }
}

std::vector<Architecture> Adaptation::sample(int count) const {
  const PredictorInfo& info = predictor_.info();
  std::vector<int> resolutions = predictor_.space().shape().resolutions;
  if (info.least_resolution > 0) {
    std::erase_if(resolutions, [&](int side) { return side <= info.least_resolution || side >= info.most_resolution; });
    resolutions.insert(resolutions.end(), {info.least_resolution, info.most_resolution});
  }
  Rng rng(seed_);
  std::vector<Architecture> result(count);
  for (Architecture& architecture : result) architecture = {predictor_.space().sample(rng).ops, rng.pick(resolutions)};
  return result;
}

AdaptedFit Adaptation::fit(const std::vector<Architecture>& architectures, const std::vector<double>& values) {
  const torch::NoGradGuard no_grad;
  constexpr std::size_t fewest = 3;
  if (values.size() < fewest)
    fail("too few rows: there are {} distinct ones, and adapting needs {}", values.size(), fewest);
  const bool positive = label_.transform == Transform::log;
  const Scale usual = positive ? Scale::log : Scale::linear;
  Tensors rows = Model::inputs(*this, architectures);
  std::vector<std::vector<double>> known;
  for (const Tensor& source : rescale(rows[0], usual).unbind(1)) known.push_back(to_vector(source));

  AdaptedFit result{.info = {.label = label_.name, .sources = sources_}};
  const double gross =
      positive ? std::log(5) : (label_.is_percent() ? 25 : 3 * (quantile(values, 0.75) - quantile(values, 0.25)));
  result.outliers = gross_outliers(known, to_vector(rescale(to_tensor(values), usual)), gross);
  std::vector<std::int64_t> kept;
  for (std::int64_t row = 0; row < values.size(); ++row) {
    if (std::ranges::count(result.outliers, row) == 0) kept.push_back(row);
  }
  if (kept.size() < fewest)
    fail("too few rows: {:g} is far from the others, and leaves only {}", values[result.outliers.front()], kept.size());
  Rng(seed_).shuffle(kept);
  for (Tensor& input : rows) input = input.index_select(0, to_tensor(kept));
  const auto labels = to_vector(to_tensor(values).index_select(0, to_tensor(kept)));
  if (std::ranges::min(labels) == std::ranges::max(labels))
    fail("every label is {:g}, so there is nothing to learn", labels.front());
  result.info.rows = labels.size();

  result.likeness = -1;
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    const double likeness =
        pearson(to_vector(rescale(rows[0].select(1, source), usual)), to_vector(rescale(to_tensor(labels), usual)));
    if (likeness > result.likeness)
      std::tie(result.likeness, result.most_alike) =
          std::pair(likeness, predictor_.info().heads[sources_[source]].context);
  }

  // The scale under which the labels are likeliest is taken. Some chips add latencies up, and others scale them.
  const Tensors reference = Model::inputs(*this, sample(500));
  std::vector<Scale> scales{Scale::linear};
  if (positive || label_.is_percent()) scales.push_back(positive ? Scale::log : Scale::error);
  double best = -INFINITY;
  for (const Scale scale : scales) {
    Model model(*this, scale, reference, rows, labels.size() > 30 ? 1500 : 4000);
    const Warp warp = warp_for(label_, scale, labels);
    std::vector<double> targets(labels.size());
    std::ranges::transform(labels, targets.begin(), warp);
    const Mixture mixture(model.functions(rows), to_tensor(targets), model.priors);
    const auto weighed = std::span(labels).first(std::min<std::size_t>(labels.size(), Mixture::most_rows));
    double evidence = mixture.log_evidence();
    for (const double label : weighed) evidence += std::log(warp.slope(label));
    if (evidence <= best) continue;
    best = evidence;
    const Spread spread = calibrate_few(mixture.leave_one_out(), to_tensor(targets).slice(0, 0, std::ssize(weighed)));
    model.finish(mixture, warp, spread);
    result.head = model.head;
    result.info.transform = scale == Scale::log ? Transform::log : Transform::linear;
    const auto ends = PlainHead(warp, spread, {}).express(mixture.leave_one_out()).unbind(1);
    result.left_out = {{weighed.begin(), weighed.end()}, to_vector(ends[0]), to_vector(ends[1]), to_vector(ends[2])};
  }
  return result;
}

Indices Adaptation::choose(const std::vector<Architecture>& candidates, const std::vector<Architecture>& measured,
                           int count) {
  const torch::NoGradGuard no_grad;
  std::vector<Architecture> all = measured;
  all.insert(all.end(), candidates.begin(), candidates.end());
  const Tensors reference = Model::inputs(*this, sample(500));
  const Model model(*this, label_.transform == Transform::log ? Scale::log : Scale::linear, reference, reference, 4000);
  const Tensor x = model.functions(Model::inputs(*this, all)) *
                   model.priors.variances.mean(0).index_select(0, model.priors.group_of).sqrt();
  const auto noise = model.priors.noises.mean().item<double>();

  // With S the weights' covariance, measuring row j lowers the summed variance by x S M S x' / (x S x' + noise), where
  // M is the rows' second moment. `left` is x S and `right` is x S M, and each pick changes both by one outer product.
  const Tensor moment = x.t().matmul(x) / x.size(0);
  Tensor left = x.clone();
  Tensor right = x.matmul(moment);
  Tensor open = torch::ones({x.size(0)}, x.options());
  Indices picks;
  for (std::int64_t step = 0; picks.size() < count; ++step) {
    const Tensor variances = (left * x).sum(1) + noise;
    const std::int64_t pick = step < measured.size()
                                  ? step
                                  : ((1 + ((left * right).sum(1) / variances)) * open).argmax().item<std::int64_t>();
    if (step >= measured.size()) picks.push_back(pick - measured.size());
    open[pick] = 0;
    const Tensor along = left.mv(x[pick]) / variances[pick];
    right.addr_(along, right[pick].clone(), 1, -1);
    left.addr_(along, left[pick].clone(), 1, -1);
  }
  return picks;
}

AdaptedPredictor::AdaptedPredictor(const Path& file) : parts_(std::make_unique<PredictorParts>(load_predictor(file))) {}
AdaptedPredictor::~AdaptedPredictor() = default;

void AdaptedPredictor::add(const AdaptedFit& fit, const std::string& context) {
  auto& heads = parts_->info.heads;
  for (HeadInfo& head : heads) head.retired = head.retired || (head.label == fit.info.label && head.context == context);
  const SpacePtr space = make_space(parts_->info.space);
  Rng rng(0);
  const std::array examples{space->sample(rng), space->sample(rng)};
  torch::jit::Module traced = script_module("AdaptedHead", *fit.head);
  trace_method(traced, "forward",
               {torch::ones({2, std::ssize(fit.info.sources)}, torch::kFloat64), node_tensor(*space, examples),
                resolution_tensor(examples)},
               [&](const Tensors& inputs) { return fit.head->forward(inputs); });
  parts_->heads.emplace(heads.size(), traced);
  heads.emplace_back(fit.info).context = context;
}

void AdaptedPredictor::save(const Path& file) const { save_predictor(*parts_, file); }

}  // namespace archcast
