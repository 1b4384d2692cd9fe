#include "model/graph_outputs.hpp"

#include <algorithm>

namespace archcast::model {
namespace {

class NextTokenRegressor final : public Regressor {
 public:
  explicit NextTokenRegressor(RegressorPtr latency) : latency_(std::move(latency)) {}

  bool reads_graphs() const override { return true; }

  data::Estimates predict(Batch& batch) const override {
    const std::vector<space::Architecture> calls = next_calls(batch);
    Batch next = batch.with(calls);
    return latency_->predict(next);
  }

  std::string explain_outside(Batch& batch) const override {
    const std::vector<space::Architecture> calls = next_calls(batch);
    Batch next = batch.with(calls);
    return latency_->explain_outside(next);
  }

  Json save(const RegressorWriter& /*writer*/) const override {
    throw std::logic_error("the latency of a token follows from a saved head, and is not saved itself");
  }

 private:
  static std::vector<space::Architecture> next_calls(const Batch& batch) {
    std::vector<space::Architecture> calls;
    for (const space::Architecture& call : batch.architectures())
      calls.push_back(batch.space().next_token(call).value());
    return calls;
  }

  RegressorPtr latency_;
};

}  // namespace

std::optional<Predictor> graph_outputs_for(const Predictor& predictor, const space::SpacePtr& space) {
  if (!space->has_graphs()) return std::nullopt;
  Predictor result = Predictor::for_space(space);
  std::ranges::copy_if(predictor.outputs, std::back_inserter(result.outputs),
                       [](const Output& output) { return output.regressor->reads_graphs(); });
  std::ranges::copy_if(predictor.labels, std::back_inserter(result.labels),
                       [&](const data::LabelSpec& label) { return !result.outputs_of(label.name).empty(); });
  return result.labels.empty() ? std::nullopt : std::optional(std::move(result));
}

Predictor with_token_latency(Predictor predictor) {
  if (!predictor.space->generates_tokens() || predictor.find_label(token_latency_label) != nullptr) return predictor;
  std::vector<Output> added;
  for (const Output* latency : predictor.outputs_of(data::latency_label)) {
    if (!latency->regressor->reads_graphs()) continue;
    Output& output = added.emplace_back(*latency);
    output.label = token_latency_label;
    output.regressor = std::make_shared<NextTokenRegressor>(latency->regressor);
  }
  if (!added.empty())
    predictor.labels.emplace_back(data::default_label(data::latency_label)).name = token_latency_label;
  std::ranges::move(added, std::back_inserter(predictor.outputs));
  return predictor;
}

}  // namespace archcast::model
