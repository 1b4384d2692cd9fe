#include "jobs/layer_inference.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/log.hpp"

namespace archcast {

LayerInference::LayerInference(Predictor& predictor, const Path& run, std::string hardware)
    : predictor_(predictor), hardware_(std::move(hardware)) {
  for (const LayerOutput& known : predictor.info().layer_outputs) {
    if (!position(contexts_, known.context)) contexts_.push_back(known.context);
  }
  if (contexts_.empty()) fail("{}: this run has no layer model; train one with configs/layers.yaml", run.string());
  if (!hardware_.empty() && !position(contexts_, hardware_)) {
    fail("--hardware {}: unknown hardware; this run's layer model knows {}", hardware_, listing(contexts_));
  }
}

Strings LayerInference::labels() const {
  Strings found;
  for (const auto label : profile_labels) {
    if (std::ranges::count(predictor_.info().layer_outputs, label, &LayerOutput::label) > 0) found.emplace_back(label);
  }
  return found;
}

std::string LayerInference::context_of(const Measurement& row) const {
  if (!hardware_.empty()) return hardware_;
  if (row.hardware.empty() && contexts_.size() == 1) return contexts_.front();
  return position(contexts_, row.device()) ? row.device() : row.hardware;
}

std::optional<int> LayerInference::output(const std::string& label, const Measurement& row) const {
  const std::string context = context_of(row);
  if (!position(contexts_, context)) {
    fail("{}; this run's layer model knows {}",
         context.empty() ? "give --hardware or a \"hardware\" column" : "unknown hardware " + excerpt(row.device()),
         listing(contexts_));
  }
  const auto& outputs = predictor_.info().layer_outputs;
  const auto found = std::ranges::find_if(
      outputs, [&](const LayerOutput& known) { return known.label == label && known.context == context; });
  return found == outputs.end() ? std::nullopt : std::optional<int>(found - outputs.begin());
}

std::vector<Estimate> LayerInference::predict(const std::string& label, const std::vector<Measurement>& rows) const {
  std::vector<Estimate> result(rows.size());
  std::map<int, Indices> parts;  // the rows of layers and blocks, by output
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const auto index = output(label, rows[at]);
    if (index && rows[at].level == Level::network) result[at] = predictor_.predict_network(rows[at].layers, *index);
    if (index && rows[at].level != Level::network) parts[*index].push_back(at);
  }
  for (const auto& [index, members] : parts) {
    std::vector<Layer> layers;
    for (const std::size_t at : members) layers.insert(layers.end(), rows[at].layers.begin(), rows[at].layers.end());
    const auto estimates = predictor_.predict_layers(layers, index);
    auto next = estimates.begin();
    for (const std::size_t at : members) {
      Estimate& sum = result[at] = *next++;
      for (std::size_t count = rows[at].layers.size(); count > 1; --count, ++next) {
        sum = {sum.value + next->value, sum.low + next->low, sum.high + next->high, sum.outside || next->outside};
      }
    }
  }
  return result;
}

void warn_of_outside(const std::vector<Estimate>& estimates, const std::function<std::string(std::size_t)>& place) {
  const auto first = std::ranges::find(estimates, true, &Estimate::outside);
  if (first == estimates.end()) return;
  warn(
      "{}: a layer here lies outside the kinds and sizes that were measured on its hardware, so its cost is "
      "extrapolated ({})",
      place(first - estimates.begin()), count_of(std::ranges::count(estimates, true, &Estimate::outside), "such row"));
}

}  // namespace archcast
