#include "api/shrinking/sample_sets.hpp"

#include <set>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "data/model_inputs.hpp"
#include "engine/observing.hpp"
#include "engine/onnx_model.hpp"
#include "graph/onnx_files.hpp"

namespace archcast::api {
namespace {

constexpr std::size_t fewest_calls = 20;
constexpr std::size_t most_calls = 4000;
// The most that one pass over each part may take. 1e12 are about ten seconds in float32 on two cores.
constexpr double macs_for_search = 0.6e12;
constexpr double macs_for_results = 1.5e12;
constexpr double macs_for_refitting = 2e12;
/// For a model of any size, a part keeps so many calls if there are enough.
constexpr std::size_t calls_to_keep = 32;

/// A fingerprint of the values, which is quick for large arrays. Throws a UserError if one is not finite.
std::uint64_t checked_fingerprint(const io::Sample& sample) {
  std::uint64_t print = 0;
  for (const auto& [name, array] : sample.inputs) {
    const bool is_checked = array.type == graph::DataType::float32 || array.type == graph::DataType::float64;
    if (is_checked && std::ranges::any_of(array.numbers(), [](double value) { return std::isnan(value); }))
      fail("{}, array {}: it holds NaN", sample.place, excerpt(name));
    print = mix_seed(print, std::hash<std::string>()(array.bytes));
  }
  return print;
}

}  // namespace

SampleSets::SampleSets(const ShrinkRequest& request, const Runner& runner) : runner_(runner) {
  const io::ModelInputs& given = request.inputs;
  if (given.samples.empty())
    fail("shrinking needs samples of the model's inputs; give them with {}", option_name("data"));
  const auto by_channel = [](const char* option, const std::string& text, double above) {
    return with_place([&] { return option_name(option); }, [&] { return data::parse_channel_values(text, above); });
  };
  graph::SampleSource source{given.samples, by_channel("mean", given.mean, -INFINITY),
                             by_channel("std", given.deviation, 0)};
  graph::GivenInputs inputs{graph::parse_input_shapes(given.shapes), graph::parse_input_values(given.values)};
  std::vector<graph::DeclaredInput> declared = graph::read_inputs(request.model, inputs.shapes);
  for (const auto& entry : inputs.values) {
    if (std::erase_if(declared, [&](const graph::DeclaredInput& input) { return input.name == entry.first; }) == 0)
      fail("{}: it has no input {}", request.model.string(), excerpt(entry.first));
  }
  const auto graph_for = [&](const io::Samples& samples) {
    inputs.sample = std::make_shared<graph::Arrays>(samples.typical_call(runner));
    graph::Graph graph = engine::read_observed_graph(request.model, inputs);
    graph::Arrays call = engine::inputs_for(graph);
    call.insert(inputs.sample->begin(), inputs.sample->end());
    graph.sample = std::make_shared<graph::Arrays>(std::move(call));
    return graph;
  };
  const graph::Graph typical = graph_for(samples_.emplace(source, declared));
  for (const auto& entry : inputs.values) fixed_[entry.first] = typical.sample->at(entry.first);
  source.path = request.timed_samples;
  timed_graph_ = source.path.empty() ? typical : graph_for(io::Samples(source, declared));

  const graph::Shape& first_output = typical.tensors[typical.outputs.front()].shape;
  has_labels_ =
      samples_->named_classes() == 0 || (!first_output.empty() && samples_->named_classes() == first_output.back());
  if (!has_labels_)
    runner.note("{} has {} folders, which are not the model's classes, so there is no accuracy", given.samples.string(),
                samples_->named_classes());

  const Indices calls = distinct_calls(request.seed);
  if (calls.size() < fewest_calls)
    fail(
        "{}: it has {}, and shrinking needs {} or more: half to refit the weights, and the others to search and to "
        "judge. Some hundreds are better",
        given.samples.string(), count_of(calls.size(), "distinct call"), fewest_calls);
  deal(calls, typical.macs());
}

void SampleSets::deal(const Indices& calls, double macs_of_call) {
  const auto part = [&](std::size_t first, std::size_t count, double most_macs) {
    const auto affordable = static_cast<std::size_t>(std::min(most_macs / std::max(macs_of_call, 1.0), 1e9));
    const auto start = calls.begin() + static_cast<std::ptrdiff_t>(first);
    return Indices(start, start + static_cast<std::ptrdiff_t>(std::min(count, std::max(affordable, calls_to_keep))));
  };
  const std::size_t quarter = calls.size() / 4;
  search_ = part(0, quarter, macs_for_search);
  held_out_ = part(quarter, quarter, macs_for_results);
  refitting_ = part(2 * quarter, calls.size() - (2 * quarter), macs_for_refitting);
}

Indices SampleSets::distinct_calls(std::uint64_t seed) {
  Indices calls = first_indices(samples_.value().size());
  Rng(seed).shuffle(calls);
  calls.resize(std::min(calls.size(), most_calls));
  std::vector<std::uint64_t> prints(calls.size());
  std::vector<std::uint64_t> labels(calls.size());
  Progress progress(runner_, "reading samples", calls.size());
  parallel_for(calls.size(), runner_.threads, [&](std::size_t place) {
    runner_.throw_if_cancelled();
    const io::Sample sample = at(calls[place]);
    prints[place] = checked_fingerprint(sample);
    labels[place] = core::fingerprint(graph::format_shape(sample.labels), sample.labels.size());
    progress.advance();
  });
  Indices distinct;
  std::set<std::uint64_t> seen;
  for (std::size_t place = 0; place < calls.size(); ++place) {
    if (seen.insert(prints[place]).second) distinct.push_back(calls[place]);
    fingerprint_ = mix_seed(fingerprint_, mix_seed(prints[place], labels[place]));
  }
  fingerprint_ = mix_seed(fingerprint_, checked_fingerprint({*timed_graph_.sample}));
  return distinct;
}

io::Sample SampleSets::at(std::size_t call) const {
  io::Sample sample = samples_.value().at(call);
  sample.inputs.insert(fixed_.begin(), fixed_.end());
  if (!has_labels_) sample.labels.clear();
  return sample;
}

std::vector<io::Sample> SampleSets::read(const Indices& calls) const {
  std::vector<io::Sample> samples(calls.size());
  parallel_for(calls.size(), runner_.threads, [&](std::size_t place) { samples[place] = at(calls[place]); });
  return samples;
}

model::Calls SampleSets::for_refitting() const {
  return {refitting_.size(), [this](std::size_t place) { return at(refitting_[place]).inputs; }};
}

}  // namespace archcast::api
