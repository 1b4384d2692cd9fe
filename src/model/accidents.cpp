#include "model/accidents.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"

namespace archcast::model {
namespace {

/// Whether the label lies beyond the interval by more than twice its width, which is eight deviations of a normal
/// distribution. Labels that are learned in logarithms are judged in those.
bool lies_far_beyond(const data::Estimate& estimate, double label, bool logarithmic) {
  const auto distance = [&](double from, double to) { return logarithmic ? std::log(to / from) : to - from; };
  const double beyond = std::max(distance(estimate.high, label), distance(label, estimate.low));
  return beyond > 2 * distance(estimate.low, estimate.high);
}

/// A time-out that is recorded as its limit is near the true labels, so only the ties give it away.
void warn_of_cap(const data::Dataset& dataset, std::size_t label, const Runner& runner) {
  if (dataset.labels[label].name != data::latency_label) return;
  std::map<std::string, std::vector<double>> contexts;
  for (std::size_t row = 0; row < dataset.subjects.size(); ++row) {
    const double value = dataset.values[label][row];
    if (!std::isnan(value) && dataset.split.parts[row] != data::Part::test)
      contexts[dataset.subjects[row].context.hardware].push_back(value);
  }
  for (auto& [hardware, values] : contexts) {
    std::ranges::sort(values);
    const double most = values.back();
    const std::size_t ties = std::ranges::count(values, most);
    const std::size_t distinct = std::ranges::unique(values).begin() - values.begin();
    if (ties >= 5 && 20 * ties >= values.size() && 2 * distinct > values.size() - ties)
      runner.warn(
          "{}: {} have the same, largest {}, {:g}. If that is a time limit, slow networks will be predicted too fast; "
          "leave those cells blank",
          dataset.name, count_of(ties, "row"), data::latency_label, most);
  }
}

}  // namespace

std::vector<Accident> find_accidents(const Predictor& predictor, const data::Dataset& dataset, const Runner& runner) {
  SilentObserver observer(runner);  // These rows are not the user's query, so what a prediction warns of is no news.
  Runner quiet = runner;
  quiet.observer = &observer;
  std::vector<Accident> accidents;
  for (std::size_t index = 0; index < dataset.labels.size(); ++index) {
    const data::LabelSpec* label = predictor.find_label(dataset.labels[index].name);
    if (label == nullptr || label->name == data::failure_label) continue;
    const std::vector<double>& values = dataset.values[index];
    Indices rows = dataset.split.learned();
    std::erase_if(rows, [&](std::size_t row) { return std::isnan(values[row]); });
    constexpr std::size_t rows_at_once = 65'536;  // Their subjects are copied.
    for (std::size_t first = 0; first < rows.size(); first += rows_at_once) {
      const auto some = std::span(rows).subspan(first, std::min(rows_at_once, rows.size() - first));
      std::vector<data::Subject> subjects;
      for (const std::size_t row : some) subjects.push_back(dataset.subjects[row]);
      const data::Estimates estimates =
          predictor.predict_label(*label, subjects, quiet, [&](std::size_t at) { return dataset.place(some[at]); });
      for (std::size_t at = 0; at < some.size(); ++at) {
        if (lies_far_beyond(estimates[at], values[some[at]], label->transform == data::Transform::log))
          accidents.push_back({some[at], label->name, values[some[at]]});
      }
    }
  }
  return accidents;
}

void warn_of_accidents(const std::vector<Accident>& accidents, const data::Dataset& dataset, const Runner& runner) {
  constexpr std::size_t most_named = 100;
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    std::string named;
    std::size_t count = 0;
    for (const Accident& accident : accidents) {
      if (accident.label == dataset.labels[label].name && ++count <= most_named)
        named += fmt::format("\n  {}: {:g}", dataset.place(accident.row), accident.value);
    }
    if (count > most_named) named += fmt::format("\n  and {} more", count - most_named);
    if (count > 0)
      runner.warn(
          "{} is far from that of similar architectures in {}. The model can explain that only as an accident, such as "
          "a failed run or another unit:{}",
          dataset.labels[label].name, count_of(count, "row"), named);
    warn_of_cap(dataset, label, runner);
  }
}

void remove_accidents(const std::vector<Accident>& accidents, data::Dataset& dataset) {
  for (const Accident& accident : accidents)
    dataset.values[dataset.find_label(accident.label).value()][accident.row] = unmeasured;
}

}  // namespace archcast::model
