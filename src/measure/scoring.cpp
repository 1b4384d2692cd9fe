#include "measure/scoring.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "data/label_spec.hpp"
#include "graph/edit/linear.hpp"
#include "measure/shares.hpp"

namespace archcast::measure {
namespace {

/// Of the original's outputs, so many values are kept. A language model has 50,000 for each token.
constexpr std::size_t most_kept_values = 100'000'000;

using Floats = std::span<const float>;

std::size_t width_of(const graph::Shape& shape) { return shape.size() < 2 ? 1 : shape.back(); }

/// An infinite logit only rules a class out, so it becomes a very low one.
std::vector<float> rows_of(const graph::Array& array, const Indices& rows) {
  const std::size_t width = width_of(array.shape);
  const std::size_t row_bytes = width * graph::size_of(array.type);
  graph::Array part{array.type};
  for (const std::size_t row : rows) part.bytes.append(array.bytes, row * row_bytes, row_bytes);
  std::vector<float> values = graph::edit::numbers_from<float>(part.bytes);
  if (array.type != graph::DataType::float32) {
    const std::vector<double> numbers = part.numbers();
    values.assign(numbers.begin(), numbers.end());
  }
  std::ranges::replace(values, -INFINITY, -100.0F);
  return values;
}

std::int64_t place_of_largest(Floats values) { return std::ranges::max_element(values) - values.begin(); }

struct Products {
  double squared_distance = 0, dot = 0, first_square = 0, second_square = 0;

  Products(Floats first, Floats second) {
    for (std::size_t at = 0; at < first.size(); ++at) {
      const double one = first[at];
      const double other = second[at];
      squared_distance += (one - other) * (one - other);
      dot += one * other;
      first_square += one * one;
      second_square += other * other;
    }
  }
  double cosine() const { return squared_distance == 0 ? 1 : dot / (std::sqrt(first_square * second_square) + 1e-300); }
};

/// The Kullback-Leibler divergence of the second's softmax from the first's.
double divergence_of_logits(Floats original, Floats other) {
  const float top = std::ranges::max(original);
  const float other_top = std::ranges::max(other);
  constexpr float negligible = -18;  // Its exponential is below a float's precision.
  double total = 0;
  double other_total = 0;
  double weighted = 0;
  for (std::size_t at = 0; at < original.size(); ++at) {
    const float weight = original[at] - top > negligible ? std::exp(original[at] - top) : 0;
    total += weight;
    other_total += other[at] - other_top > negligible ? std::exp(other[at] - other_top) : 0;
    weighted += weight * ((original[at] - top) - (other[at] - other_top));
  }
  return std::max(0.0, (weighted / total) + std::log(other_total / total));
}

double divergence_of_probabilities(Floats original, Floats other) {
  constexpr double least = 1e-12;
  double sum = 0;
  for (std::size_t at = 0; at < original.size(); ++at)
    sum += original[at] * std::log((original[at] + least) / (other[at] + least));
  return std::max(0.0, sum);
}

/// The node that computes a tensor, past those that only add a bias or rearrange it. Null if there is none.
const graph::edit::Node* last_step(const graph::edit::Model& model, const graph::edit::Wiring& wiring,
                                   const std::string& tensor) {
  const int producer = wiring.producer(tensor);
  if (producer == graph::edit::nobody) return nullptr;
  const graph::edit::Node& node = model.nodes[producer];
  const bool starts_with_bias = node.type == "Add" && model.constants.contains(node.input(0));
  const bool passes_on = starts_with_bias ||
                         node.is_any_of({"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}) ||
                         (node.type == "Add" && model.constants.contains(node.input(1)));
  return passes_on ? last_step(model, wiring, node.input(starts_with_bias ? 1 : 0)) : &node;
}

}  // namespace

/// Over the vectors of one call.
struct Scorer::Sums {
  Tally agreement, cosine, accuracy;
  std::vector<Tally> distortions;  ///< For each output.
};

Scorer::Scorer(const graph::edit::Model& model, const engine::OnnxSession& original, std::vector<io::Sample> samples,
               Runner runner)
    : samples_(std::move(samples)), runner_(std::move(runner)) {
  const graph::edit::Wiring wiring(model);
  const graph::Arrays first = original.results(samples_.front().inputs);
  for (const std::string& name : model.outputs) {
    if (!outputs_.empty() && graph::edit::is_cache(model, wiring, name)) continue;
    const graph::edit::Node* last = last_step(model, wiring, name);
    Output& output = outputs_.emplace_back(Output{.name = name, .reference = std::vector<Vectors>(calls())});
    if (last != nullptr && last->is_any_of({"MatMul", "Gemm", "LogSoftmax"})) output.kind = Output::Kind::logits;
    if (last != nullptr && last->type == "Softmax") output.kind = Output::Kind::probabilities;
    if (!graph::is_real(first.at(name).type)) output.kind = Output::Kind::classes;
  }
  const graph::edit::Padding padding(model);
  parallel_for(calls(), runner_.threads, [&](std::size_t call) {
    runner_.throw_if_cancelled();
    const graph::Arrays results = original.results(samples_[call].inputs);
    with_place([&] { return samples_[call].place; }, [&] { keep_reference(call, results, padding); });
  });
  for (Output& output : outputs_) {
    // Vectors of several widths, as of a score for each token, share one mean.
    const std::size_t width = width_of(output.reference.front().shape);
    const bool is_even =
        std::ranges::all_of(output.reference, [&](const Vectors& one) { return width_of(one.shape) == width; });
    std::vector<double> sums(is_even ? width : 1);
    double squares = 0;
    double rows = 0;
    double values = 0;
    for (const Vectors& vectors : output.reference) {
      for (std::size_t at = 0; at < vectors.values.size(); ++at) sums[at % sums.size()] += vectors.values[at];
      for (const double value : vectors.values) squares += value * value;
      rows += static_cast<double>(vectors.rows.size());
      values += static_cast<double>(vectors.values.size());
    }
    const double of_mean =
        std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0) * static_cast<double>(sums.size()) / values;
    output.variance = (std::max(squares - of_mean, 1e-6 * squares) / rows) + 1e-30;
  }
}

void Scorer::keep_reference(std::size_t call, const graph::Arrays& results, const graph::edit::Padding& padding) {
  for (Output& output : outputs_) {
    const graph::Array& array = results.at(output.name);
    const std::size_t width = std::max<std::size_t>(width_of(array.shape), 1);
    const auto count = static_cast<std::size_t>(graph::count_elements(array.shape)) / width;
    Indices rows = array.shape.size() < 2 || count == 0 ? first_indices(count)
                                                        : padding.real_rows(array.shape, samples_[call].inputs);
    const graph::Shape& labels = samples_[call].labels;
    if (&output == outputs_.data() && !labels.empty() &&
        labels.size() != (output.kind == Output::Kind::classes ? count * width : count))
      fail("it has {}, and the model's first output has the shape {}", count_of(labels.size(), "label"),
           graph::format_shape(array.shape));
    if (&output == outputs_.data() && width > 1 && output.kind != Output::Kind::classes && !labels.empty() &&
        std::ranges::max(labels) >= static_cast<std::int64_t>(width))
      fail("it has the label {}, and the model's first output has classes from 0 to {}", std::ranges::max(labels),
           width - 1);
    Rng(call).shuffle(rows);
    rows.resize(std::min(rows.size(), std::max<std::size_t>(1, most_kept_values / calls() / outputs_.size() / width)));
    output.reference[call] = {array.shape, rows, rows_of(array, rows)};
    if (!std::ranges::all_of(output.reference[call].values, [](float value) { return std::isfinite(value); }))
      fail("the model itself gives NaN or infinity for it, in the output {}", excerpt(output.name));
  }
}

Scorer::Sums Scorer::compare(std::size_t call, const graph::Arrays& results) const {
  /// Far beyond that of a model which ignores its inputs.
  constexpr double total_loss = 20;
  Sums sums;
  for (const Output& output : outputs_) {
    const Vectors& reference = output.reference[call];
    const std::size_t width = width_of(reference.shape);
    const bool fits = results.contains(output.name) && results.at(output.name).shape == reference.shape;
    const std::vector<float> values =
        fits ? rows_of(results.at(output.name), reference.rows) : std::vector(reference.values.size(), NAN);
    const graph::Shape& labels = samples_[call].labels;
    const bool is_first = sums.distortions.empty();
    Tally& distortion = sums.distortions.emplace_back();
    for (std::size_t at = 0; at < reference.rows.size(); ++at) {
      const Floats wanted = std::span(reference.values).subspan(at * width, width);
      const Floats given = std::span(values).subspan(at * width, width);
      const auto add_class = [&](std::size_t place, double found, double original) {
        sums.agreement.add(found == original ? 1 : 0);
        if (!labels.empty() && labels[place] >= 0)
          sums.accuracy.add(found == static_cast<double>(labels[place]) ? 1 : 0);
      };
      if (output.kind == Output::Kind::classes) {
        for (std::size_t entry = 0; entry < width; ++entry) {
          distortion.add(given[entry] == wanted[entry] ? 0 : 1);
          if (is_first) add_class((reference.rows[at] * width) + entry, given[entry], wanted[entry]);
        }
        continue;
      }
      const Products products(wanted, given);
      double loss = products.squared_distance / output.variance;
      if (output.kind == Output::Kind::logits) loss += divergence_of_logits(wanted, given);
      if (output.kind == Output::Kind::probabilities) loss += divergence_of_probabilities(wanted, given);
      const bool is_sound = std::isfinite(loss);
      distortion.add(is_sound ? std::min(loss, total_loss) : total_loss);
      if (!is_first || width == 1) continue;
      add_class(reference.rows[at], is_sound ? static_cast<double>(place_of_largest(given)) : NAN,
                static_cast<double>(place_of_largest(wanted)));
      sums.cosine.add(is_sound ? products.cosine() : 0);
    }
  }
  return sums;
}

Scores Scorer::score(const engine::OnnxSession& subnet, std::size_t calls) const {
  std::vector<Sums> sums(std::min(calls, samples_.size()));
  parallel_for(sums.size(), runner_.threads, [&](std::size_t call) {
    runner_.throw_if_cancelled();
    graph::Arrays results;
    try {
      results = subnet.results(samples_[call].inputs);
    } catch (const UserError&) {
      results.clear();
    }
    sums[call] = compare(call, results);
  });
  const auto by_call = [&](const auto& member) {
    std::vector<Tally> tallies;
    for (const Sums& one : sums) tallies.push_back(std::invoke(member, one));
    return tallies;
  };
  Scores scores{{agreement_label, percentage(by_call(&Sums::agreement))},
                {data::accuracy_label, percentage(by_call(&Sums::accuracy))},
                {cosine_label, mean_within(by_call(&Sums::cosine), -1, 1)}};
  data::Estimate& distortion = scores[distortion_label] = {0};
  for (std::size_t output = 0; output < outputs_.size(); ++output) {
    const data::Estimate own =
        mean_within(by_call([&](const Sums& one) { return one.distortions[output]; }), 0, INFINITY);
    if (!std::isnan(own.value))
      distortion = {distortion.value + own.value, distortion.low + own.low, distortion.high + own.high};
  }
  std::erase_if(scores, [](const auto& entry) { return std::isnan(entry.second.value); });
  return scores;
}

}  // namespace archcast::measure
