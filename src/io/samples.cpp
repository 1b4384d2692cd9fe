#include "io/samples.hpp"

#include <algorithm>
#include "core/error.hpp"
#include "core/limits.hpp"
#include "io/image_samples.hpp"
#include "io/npz.hpp"

namespace archcast::io {

namespace {

using DeclaredInputs = std::vector<graph::DeclaredInput>;

std::string describe_open_shape(const graph::Shape& shape) {
  return shape.empty() ? "one number" : replace_all(graph::format_shape(shape), "-1", "N");
}

graph::Array& array_named(graph::Arrays& arrays, const graph::DeclaredInput& input, const Path& file) {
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

/// Where the first axis is the model's batch, this fills the batch from the first samples. Where it is a further axis,
/// it takes the first sample alone.
graph::Array first_samples(graph::Array all, const graph::DeclaredInput& input) {
  if (all.shape.empty()) return all;
  const std::size_t sample_bytes = all.bytes.size() / all.shape.front();
  const bool is_further_axis = input.shape && all.shape.size() == input.shape->size() + 1;
  const std::int64_t batch =
      is_further_axis || !input.shape || input.shape->empty() || input.shape->front() < 0 ? 1 : input.shape->front();
  if (static_cast<double>(batch) * static_cast<double>(sample_bytes) > limits::sample_bytes)
    fail("a batch of {} is too large", batch);
  graph::Array call{all.type, all.shape};
  call.shape.front() = batch;
  if (is_further_axis) call.shape.erase(call.shape.begin());
  const std::size_t size = batch * sample_bytes;
  while (call.bytes.size() < size) call.bytes.append(all.bytes, 0, size - call.bytes.size());
  return call;
}

graph::Arrays call_from_file(const Path& file, const DeclaredInputs& inputs) {
  graph::Arrays arrays = read_npz(file);
  graph::Arrays call;
  for (const graph::DeclaredInput& input : inputs) {
    graph::Array& all = array_named(arrays, input, file);
    if (!all.shape.empty() && (all.shape.front() < 1 || all.shape.front() > limits::samples))
      fail("{}, array {}: it has {} samples, and needs from 1 to {}", file.string(), excerpt(input.name),
           all.shape.front(), limits::samples);
    check_fits(call[input.name] = first_samples(std::move(all), input), input, file);
  }
  return call;
}

graph::Arrays read_call(const Path& file, const DeclaredInputs& inputs) {
  graph::Arrays arrays = read_npz(file);
  graph::Arrays call;
  for (const graph::DeclaredInput& input : inputs)
    check_fits(call[input.name] = std::move(array_named(arrays, input, file)), input, file);
  return call;
}

graph::Arrays median_call(const Paths& files, const DeclaredInputs& inputs, const Runner& runner) {
  std::vector<std::size_t> sizes;
  Progress progress(runner, "reading samples", files.size());
  for (const Path& file : files) {
    runner.throw_if_cancelled();
    std::size_t& size = sizes.emplace_back();
    for (const auto& entry : read_call(file, inputs)) size += entry.second.bytes.size();
    progress.advance();
  }
  std::vector<std::size_t> sorted = sizes;
  std::ranges::sort(sorted);
  return read_call(files[std::ranges::find(sizes, sorted[sorted.size() / 2]) - sizes.begin()], inputs);
}

}  // namespace

graph::Arrays typical_call(const graph::SampleSource& source, const DeclaredInputs& inputs, const Runner& runner) {
  const Path& path = source.path;
  if (!std::filesystem::is_directory(path)) return call_from_file(path, inputs);
  Paths files = list_folder(path);
  std::erase_if(files, [](const Path& file) { return extension(file) != ".npz"; });
  if (files.size() > limits::samples)
    fail("{}: it has over {} samples, which is the limit", path.string(), limits::samples);
  if (!files.empty()) return median_call(files, inputs, runner);
  const Paths images = list_images(path);
  if (images.empty()) fail("{}: it has no .npz files, and no PNG or JPEG images", path.string());
  if (inputs.size() != 1)
    fail("{}: images give one input, and the model has {}; give the others with {}", path.string(), inputs.size(),
         option_name("input"));
  const Image image = read_image(images.front());
  return {{inputs.front().name,
           with_place([&] { return path.string(); }, [&] { return image_sample(image, inputs.front(), source); })}};
}

}  // namespace archcast::io
