#include "measure/scoring.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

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

/// A logit of minus infinity or -1e9 only rules a class out, and would swamp all sums. So it is put well below the
/// others.
void lift_masked_logits(std::span<float> row) {
  const auto is_masked = [](float value) { return value < -1e8F; };
  if (std::ranges::none_of(row, is_masked)) return;
  float least = 0;
  for (const float value : row) least = is_masked(value) ? least : std::min(least, value);
  std::ranges::replace_if(row, is_masked, least - 20);
}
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
  for (std::size_t first = 0; width > 1 && first < values.size(); first += width)
    lift_masked_logits(std::span(values).subspan(first, width));
  return values;
}

std::int64_t place_of_largest(Floats values) { return std::ranges::max_element(values) - values.begin(); }

/// Along the second of four axes.
graph::Shape classes_of_pixels(const graph::Array& array) {
  const std::vector<double> values = array.numbers();
  const std::int64_t channels = array.shape[1];
  const std::int64_t pixels = array.shape[2] * array.shape[3];
  graph::Shape classes(array.shape[0] * pixels);
  for (std::int64_t at = 0; at < std::ssize(classes); ++at) {
    const double* first = &values[(at / pixels * channels * pixels) + (at % pixels)];
    for (std::int64_t channel = 1; channel < channels; ++channel) {
      if (first[channel * pixels] > first[classes[at] * pixels]) classes[at] = channel;
    }
  }
  return classes;
}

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
  Tally agreement, pixel_agreement, cosine, accuracy;
  std::vector<Tally> distortions;  ///< For each output.
};

Scorer::Scorer(const graph::edit::Model& model, const engine::OnnxSession& original, std::vector<io::Sample> samples,
               Runner runner)
    : samples_(std::move(samples)), runner_(std::move(runner)) {
  const graph::edit::Wiring wiring(model);
  const auto results_of = [&](const io::Sample& sample) {
    return with_place([&] { return sample.place; }, [&] { return original.results(sample.inputs); });
  };
  const graph::Arrays first = results_of(samples_.front());
  for (const std::string& name : model.outputs) {
    if (!outputs_.empty() && graph::edit::is_cache(model, wiring, name)) continue;
    const graph::edit::Node* last = last_step(model, wiring, name);
    Output& output = outputs_.emplace_back(Output{.name = name, .reference = std::vector<Vectors>(calls())});
    if (last != nullptr && last->is_any_of({"MatMul", "Gemm", "LogSoftmax"})) output.kind = Output::Kind::logits;
    if (last != nullptr && last->type == "Softmax") output.kind = Output::Kind::probabilities;
    if (!graph::is_real(first.at(name).type)) output.kind = Output::Kind::classes;
    const auto has_two_classes = [](const io::Sample& sample) {
      return !sample.labels.empty() && std::ranges::max(sample.labels) <= 1;
    };
    if (width_of(first.at(name).shape) == 1 && std::ranges::all_of(samples_, has_two_classes))
      output.threshold = last != nullptr && last->type == "Sigmoid" ? 0.5F : 0;
  }
  const graph::Shape& first_shape = first.at(model.outputs.front()).shape;
  if (first_shape.size() == 4 && first_shape[1] > 1 && outputs_.front().kind != Output::Kind::classes)
    pixel_classes_.resize(calls());
  const graph::edit::Padding padding(model);
  parallel_for(calls(), runner_.threads, [&](std::size_t call) {
    runner_.throw_if_cancelled();
    const graph::Arrays results = results_of(samples_[call]);
    with_place([&] { return samples_[call].place; }, [&] { keep_reference(call, results, padding); });
  });
  for (Output& output : outputs_) output.variance = variance_per_vector(output.reference);
}

/// The sum of |y|², less that of the mean's, over the count. An output that hardly varies is judged by its size.
double Scorer::variance_per_vector(const std::vector<Vectors>& reference) {
  // Vectors of several widths, as of a score for each token, share one mean.
  const std::size_t width = width_of(reference.front().shape);
  const bool is_even = std::ranges::all_of(reference, [&](const Vectors& one) { return width_of(one.shape) == width; });
  std::vector<double> sums(is_even ? width : 1);
  double squares = 0;
  double rows = 0;
  double values = 0;
  for (const Vectors& vectors : reference) {
    for (std::size_t at = 0; at < vectors.values.size(); ++at) sums[at % sums.size()] += vectors.values[at];
    for (const double value : vectors.values) squares += value * value;
    rows += static_cast<double>(vectors.rows.size());
    values += static_cast<double>(vectors.values.size());
  }
  const double of_mean =
      std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0) * static_cast<double>(sums.size()) / values;
  return (std::max(squares - of_mean, 1e-6 * squares) / rows) + 1e-30;
}

void Scorer::check_labels(const io::Sample& sample, const graph::Shape& first_output) const {
  if (sample.labels.empty()) return;
  const bool gives_classes = outputs_.front().kind == Output::Kind::classes;
  const std::size_t classes = gives_classes ? 1 : (pixel_classes_.empty() ? width_of(first_output) : first_output[1]);
  if (static_cast<double>(sample.labels.size() * classes) != graph::count_elements(first_output))
    fail("it has {}, and the model's first output has the shape {}", count_of(sample.labels.size(), "label"),
         graph::format_shape(first_output));
  if (classes > 1 && std::cmp_greater_equal(std::ranges::max(sample.labels), classes))
    fail("it has the label {}, and the model's first output has classes from 0 to {}; mark one to pass over with -1",
         std::ranges::max(sample.labels), classes - 1);
}

void Scorer::compare_pixels(std::size_t call, const graph::Array& given, Sums& sums) const {
  const graph::Shape& wanted = pixel_classes_[call];
  const graph::Shape& labels = samples_[call].labels;
  const graph::Shape found = given.shape == outputs_.front().reference[call].shape ? classes_of_pixels(given)
                                                                                   : graph::Shape(wanted.size(), -1);
  for (std::size_t at = 0; at < wanted.size(); ++at) {
    sums.pixel_agreement.add(found[at] == wanted[at] ? 1 : 0);
    if (!labels.empty() && labels[at] >= 0) sums.accuracy.add(found[at] == labels[at] ? 1 : 0);
  }
}

void Scorer::keep_reference(std::size_t call, const graph::Arrays& results, const graph::edit::Padding& padding) {
  check_labels(samples_[call], results.at(outputs_.front().name).shape);
  if (!pixel_classes_.empty()) pixel_classes_[call] = classes_of_pixels(results.at(outputs_.front().name));
  for (Output& output : outputs_) {
    const graph::Array& array = results.at(output.name);
    const std::size_t width = std::max<std::size_t>(width_of(array.shape), 1);
    const auto count = static_cast<std::size_t>(graph::count_elements(array.shape)) / width;
    Indices rows = array.shape.size() < 2 || count == 0 ? first_indices(count)
                                                        : padding.real_rows(array.shape, samples_[call].inputs);

    Rng(call).shuffle(rows);
    rows.resize(std::min(rows.size(), std::max<std::size_t>(1, most_kept_values / calls() / outputs_.size() / width)));
    output.reference[call] = {array.shape, rows, rows_of(array, rows)};
    if (!std::ranges::all_of(output.reference[call].values, [](float value) { return std::isfinite(value); }))
      fail("the model itself gives NaN or infinity for it, in the output {}", excerpt(output.name));
  }
}

Scorer::Sums Scorer::compare(std::size_t call, const graph::Arrays& results) const {
  Sums sums;
  if (!pixel_classes_.empty()) compare_pixels(call, results.at(outputs_.front().name), sums);
  for (const Output& output : outputs_) {
    const Vectors& reference = output.reference[call];
    const std::size_t width = width_of(reference.shape);
    const bool fits = results.at(output.name).shape == reference.shape;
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
        if (!labels.empty() && pixel_classes_.empty() && labels[place] >= 0)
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
      if (fits && !std::isfinite(loss)) fail("it gives NaN or infinity in the output {}", excerpt(output.name));
      distortion.add(fits ? std::min(loss, total_distortion) : total_distortion);
      if (is_first && output.threshold)
        add_class(reference.rows[at], given.front() > *output.threshold ? 1 : 0,
                  wanted.front() > *output.threshold ? 1 : 0);
      if (!is_first || width == 1) continue;
      add_class(reference.rows[at], fits ? static_cast<double>(place_of_largest(given)) : NAN,
                static_cast<double>(place_of_largest(wanted)));
      sums.cosine.add(fits ? products.cosine() : 0);
    }
  }
  return sums;
}

Scores Scorer::score(const engine::OnnxSession& subnet, std::size_t calls) const {
  std::vector<Sums> sums(std::min(calls, samples_.size()));
  parallel_for(sums.size(), runner_.threads, [&](std::size_t call) {
    runner_.throw_if_cancelled();
    sums[call] = with_place([&] { return samples_[call].place; },
                            [&] { return compare(call, subnet.results(samples_[call].inputs)); });
  });
  const auto by_call = [&](const auto& member) {
    std::vector<Tally> tallies;
    for (const Sums& one : sums) tallies.push_back(std::invoke(member, one));
    return tallies;
  };
  Scores scores{{agreement_label, percentage(by_call(&Sums::agreement))},
                {pixel_agreement_label, percentage(by_call(&Sums::pixel_agreement))},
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
