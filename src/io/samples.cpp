#include "io/samples.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include "core/error.hpp"
#include "core/limits.hpp"
#include "io/image_samples.hpp"
#include "io/npz.hpp"

namespace archcast::io {

namespace {

using DeclaredInputs = std::vector<graph::DeclaredInput>;

constexpr const char* label_array = "label";

std::string describe_open_shape(const graph::Shape& shape) {
  return shape.empty() ? "one number" : replace_all(graph::format_shape(shape), "-1", "N");
}

const graph::Array& array_named(const graph::Arrays& arrays, const graph::DeclaredInput& input, const Path& file) {
  if (arrays.contains(input.name)) return arrays.at(input.name);
  Strings names;
  for (const auto& entry : arrays) names.push_back(entry.first);
  fail("{}: it has no array {}, which the model takes; it has {}", file.string(), excerpt(input.name),
       listing(names, "and"));
}

void check_fits(const graph::Array& array, const graph::DeclaredInput& input, const Path& file) {
  const std::string place = fmt::format("{}, array {}", file.string(), excerpt(input.name));
  if (array.type != input.type)
    fail("{}: it holds {}, and the model takes {}", place, graph::name_of(array.type),
         graph::size_of(input.type) > 0 ? graph::name_of(input.type) : "a type that NumPy lacks");
  const auto allows = [](std::int64_t wanted, std::int64_t own) { return wanted < 0 || wanted == own; };
  if (input.shape && !std::ranges::equal(*input.shape, array.shape, allows))
    fail("{}: it gives a call {}, and the model takes {}", place, describe_open_shape(array.shape),
         describe_open_shape(*input.shape));
}

bool counts_samples_on_further_axis(const graph::Array& all, const graph::DeclaredInput& input) {
  return input.shape && all.shape.size() == input.shape->size() + 1;
}

/// The samples from `first` on. Too few to fill the batch are repeated.
graph::Array samples_from(const graph::Array& all, std::int64_t first, std::int64_t batch) {
  if (all.shape.empty()) return all;
  const std::size_t sample_bytes = all.bytes.size() / all.shape.front();
  if (static_cast<double>(batch) * static_cast<double>(sample_bytes) > limits::sample_bytes)
    fail("a batch of {} is too large", batch);
  graph::Array call{all.type, all.shape};
  call.shape.front() = batch;
  for (std::int64_t at = first; at < first + batch; ++at)
    call.bytes.append(all.bytes, at % all.shape.front() * sample_bytes, sample_bytes);
  return call;
}

/// Reals that are not whole are a regression's targets, and give no classes.
graph::Shape labels_in(const graph::Array& array) {
  graph::Shape labels;
  for (const double value : array.numbers()) {
    if (value != std::round(value) || std::abs(value) > limits::tensor_elements) return {};
    labels.push_back(std::llround(value));
  }
  return labels;
}

}  // namespace

Samples::Samples(graph::SampleSource source, DeclaredInputs inputs)
    : source_(std::move(source)), inputs_(std::move(inputs)) {
  std::filesystem::is_directory(source_.path) ? list_folder() : read_file();
}

void Samples::read_file() {
  const std::string file = source_.path.string();
  arrays_ = read_npz(source_.path);
  std::int64_t most = 1;
  for (const graph::DeclaredInput& input : inputs_) {
    const graph::Array& all = array_named(arrays_, input, source_.path);
    if (all.shape.empty()) continue;
    if (all.shape.front() < 1 || all.shape.front() > limits::samples)
      fail("{}, array {}: it has {} samples, and needs from 1 to {}", file, excerpt(input.name), all.shape.front(),
           limits::samples);
    most = std::max(most, all.shape.front());
    if (!counts_samples_on_further_axis(all, input) && input.shape && !input.shape->empty())
      batch_ = std::max(batch_, input.shape->front());
  }
  for (const auto& [name, all] : arrays_) {
    const bool is_used = name == label_array || std::ranges::count(inputs_, name, &graph::DeclaredInput::name) > 0;
    if (is_used && !all.shape.empty() && all.shape.front() != most && (all.shape.front() != 1 || name == label_array))
      fail("{}, array {}: it has {}, and another has {}", file, excerpt(name), count_of(all.shape.front(), "sample"),
           most);
  }
  size_ = std::max<std::int64_t>(most / batch_, 1);
}

void Samples::list_folder() {
  const Path& folder = source_.path;
  files_ = core::list_folder(folder);
  std::erase_if(files_, [](const Path& file) { return extension(file) != ".npz"; });
  if (files_.empty()) files_ = list_images(folder);
  size_ = files_.size();
  if (size_ > limits::samples) fail("{}: it has over {} samples, which is the limit", folder.string(), limits::samples);
  if (files_.empty()) fail("{}: it has no .npz files, and no PNG or JPEG images", folder.string());
  if (extension(files_.front()) == ".npz") return;
  if (inputs_.size() != 1)
    fail("{}: images give one input, and the model has {}; give the others with {}", folder.string(), inputs_.size(),
         option_name("input"));

  const auto class_of = [&](const Path& file) { return file.lexically_relative(folder).begin()->string(); };
  if (std::ranges::any_of(files_, [&](const Path& file) { return class_of(file) == file.filename(); })) return;
  std::set<std::string> names;
  for (const Path& file : files_) names.insert(class_of(file));
  const bool are_numbers =
      std::ranges::all_of(names, [](const std::string& name) { return parse_integer(name).has_value(); });
  named_classes_ = are_numbers ? 0 : names.size();
  for (const Path& file : files_)
    classes_.push_back(are_numbers ? parse_integer(class_of(file)).value()
                                   : std::distance(names.begin(), names.find(class_of(file))));
}

Sample Samples::at(std::size_t call) const {
  Sample sample{.place = files_.empty() ? fmt::format("{}, sample {}", source_.path.string(), (call * batch_) + 1)
                                        : files_[call].string()};
  if (!files_.empty() && extension(files_[call]) != ".npz") {
    const Image image = read_image(files_[call]);
    sample.inputs[inputs_.front().name] = with_place([&] { return source_.path.string(); },
                                                     [&] { return image_sample(image, inputs_.front(), source_); });
    if (!classes_.empty()) sample.labels.assign(sample.inputs.begin()->second.shape.front(), classes_[call]);
    return sample;
  }
  const bool is_own_file = !files_.empty();
  const Path& file = is_own_file ? files_[call] : source_.path;
  const graph::Arrays own = is_own_file ? read_npz(file) : graph::Arrays();
  const graph::Arrays& arrays = is_own_file ? own : arrays_;
  const auto first = static_cast<std::int64_t>(call) * batch_;
  for (const graph::DeclaredInput& input : inputs_) {
    const graph::Array& all = array_named(arrays, input, file);
    const bool drops_axis = !is_own_file && counts_samples_on_further_axis(all, input);
    graph::Array& array = sample.inputs[input.name] =
        is_own_file ? all : samples_from(all, first, drops_axis ? 1 : batch_);
    if (drops_axis) array.shape.erase(array.shape.begin());
    check_fits(array, input, file);
  }
  if (const auto labels = arrays.find(label_array); labels != arrays.end() && !sample.inputs.contains(label_array))
    sample.labels = labels_in(is_own_file ? labels->second : samples_from(labels->second, first, batch_));
  return sample;
}

graph::Arrays Samples::typical_call(const Runner& runner) const {
  if (files_.empty() || extension(files_.front()) != ".npz") return at(0).inputs;
  std::vector<std::size_t> sizes;
  Progress progress(runner, "reading samples", size_);
  for (std::size_t call = 0; call < size_; ++call) {
    runner.throw_if_cancelled();
    std::size_t& size = sizes.emplace_back();
    for (const auto& entry : at(call).inputs) size += entry.second.bytes.size();
    progress.advance();
  }
  std::vector<std::size_t> sorted = sizes;
  std::ranges::sort(sorted);
  return at(std::ranges::find(sizes, sorted[sorted.size() / 2]) - sizes.begin()).inputs;
}

}  // namespace archcast::io
