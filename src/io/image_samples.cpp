#include "io/image_samples.hpp"

#include <algorithm>
#include <cmath>
#include "core/error.hpp"
#include "core/limits.hpp"

namespace archcast::io {

namespace {

constexpr std::int64_t colours = 3;

/// Resamples the middle axis of [outer, from, inner] to `to` places, which are `step` apart and centred. The filter is
/// a triangle that widens as the image shrinks, as in Pillow's bilinear resize.
std::vector<double> resample(const std::vector<double>& values, std::int64_t from, std::int64_t inner, std::int64_t to,
                             double step) {
  const std::int64_t outer = std::ssize(values) / (from * inner);
  const double reach = std::max(step, 1.0);
  std::vector<double> result(outer * to * inner);
  for (std::int64_t place = 0; place < to; ++place) {
    const double centre =
        (0.5 * static_cast<double>(from - 1)) + (step * 0.5 * static_cast<double>((2 * place) + 1 - to));
    const std::int64_t first = std::max<std::int64_t>(0, std::llround(std::ceil(centre - reach)));
    const std::int64_t last = std::min<std::int64_t>(from - 1, std::llround(std::floor(centre + reach)));
    const auto weight = [&](std::int64_t source) {
      return 1 - (std::abs(static_cast<double>(source) - centre) / reach);
    };
    double total = 0;
    for (std::int64_t source = first; source <= last; ++source) total += weight(source);
    for (std::int64_t source = first; source <= last; ++source) {
      const double share = weight(source) / total;
      for (std::int64_t line = 0; line < outer; ++line) {
        for (std::int64_t at = 0; at < inner; ++at)
          result[(((line * to) + place) * inner) + at] += share * values[(((line * from) + source) * inner) + at];
      }
    }
  }
  return result;
}

/// A list may have one number for all channels.
double of_channel(const std::vector<double>& given, const std::vector<double>& usual, std::int64_t channel) {
  const std::vector<double>& list = given.empty() ? usual : given;
  return list[std::min(channel, std::ssize(list) - 1)];
}

}  // namespace

graph::Array image_sample(const Image& image, const graph::DeclaredInput& input, const graph::SampleSource& source) {
  graph::Shape shape = input.shape.value_or(graph::Shape());
  const auto is_channels = [&](std::size_t axis) {
    return shape.size() == 4 && (shape[axis] == 1 || shape[axis] == colours);
  };
  if ((!is_channels(1) && !is_channels(3)) || (!graph::is_real(input.type) && input.type != graph::DataType::uint8))
    fail("the input {} is no batch of images with 1 or 3 channels; give its samples as an .npz file",
         excerpt(input.name));
  const bool channels_first = is_channels(1);
  const std::int64_t channels = shape[channels_first ? 1 : 3];
  const std::int64_t height = shape[channels_first ? 2 : 1];
  const std::int64_t width = shape[channels_first ? 3 : 2];
  if (height < 1 || width < 1 || graph::count_elements({height, width}) > limits::pixels)
    fail("the input {} needs a height and a width to resize images to; fix them with {}", excerpt(input.name),
         option_name("input-shape"));

  const double step = std::min(image.height / static_cast<double>(height), image.width / static_cast<double>(width));
  const std::vector<double> pixels =
      resample(resample({image.pixels.begin(), image.pixels.end()}, image.width, colours, width, step), image.height,
               width * colours, height, step);
  const std::vector<double> imagenet_mean{0.485, 0.456, 0.406};
  const std::vector<double> imagenet_deviation{0.229, 0.224, 0.225};
  std::vector<double> values(channels * height * width);
  for (std::int64_t at = 0; at < height * width; ++at) {
    const double* colour = &pixels[at * colours];
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      // Grey is the luma of ITU-R 601.
      const double level =
          channels == 1 ? (0.299 * colour[0]) + (0.587 * colour[1]) + (0.114 * colour[2]) : colour[channel];
      values[channels_first ? (channel * height * width) + at : (at * channels) + channel] =
          graph::is_real(input.type) ? ((level / 255) - of_channel(source.mean, imagenet_mean, channel)) /
                                           of_channel(source.deviation, imagenet_deviation, channel)
                                     : std::round(level);
    }
  }
  shape.front() = std::max<std::int64_t>(shape.front(), 1);
  return graph::Array::filled(input.type, shape, values);
}

}  // namespace archcast::io
