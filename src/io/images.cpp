#include "io/images.hpp"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <memory>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace archcast::io {
namespace {

Image blank_image(std::size_t height, std::size_t width, std::size_t channels, std::size_t bytes) {
  constexpr std::size_t most_per_byte = 10'000;  // more than either format can pack
  if (height * width > limits::pixels || height * width == 0)
    fail("{}×{} pixels is not from 1 to {} million", width, height, limits::pixels / 1'000'000);
  if (height * width > most_per_byte * bytes) fail("it is too short for {}×{} pixels", width, height);
  return {static_cast<int>(height), static_cast<int>(width), std::vector<std::uint8_t>(height * width * channels)};
}

/// From four channels to three. In Adobe's inverted CMYK, the fourth scales the others.
void drop_fourth_channel(Image& image, bool scales) {
  const std::size_t count = image.pixels.size() / 4;
  for (std::size_t pixel = 0; pixel < count; ++pixel) {
    const int scale = scales ? image.pixels[(4 * pixel) + 3] : 255;
    for (int channel = 0; channel < 3; ++channel) {
      image.pixels[(3 * pixel) + channel] = ((image.pixels[(4 * pixel) + channel] * scale) + 127) / 255;
    }
  }
  image.pixels.resize(3 * count);
}

Image decode_png(const std::string& bytes) {
  png_image png{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> guard(&png, png_image_free);
  if (png_image_begin_read_from_memory(&png, bytes.data(), bytes.size()) == 0) fail("broken PNG ({})", png.message);
  png.format = PNG_FORMAT_RGBA;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  Image image = blank_image(png.height, png.width, 4, bytes.size());
  if (png_image_finish_read(&png, nullptr, image.pixels.data(), 0, nullptr) == 0) fail("broken PNG ({})", png.message);
  drop_fourth_channel(image, false);
  return image;
}

Image decode_jpeg(const std::string& bytes) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  const auto check = [&](int status) {
    if (status != 0) fail("broken JPEG ({})", tjGetErrorStr2(decoder.get()));
  };
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  int width = 0;
  int height = 0;
  int sampling = 0;
  int colours = 0;
  check(tjDecompressHeader3(decoder.get(), data, bytes.size(), &width, &height, &sampling, &colours));
  const bool cmyk = colours == TJCS_CMYK || colours == TJCS_YCCK;
  Image image = blank_image(height, width, cmyk ? 4 : 3, bytes.size());
  check(tjDecompress2(decoder.get(), data, bytes.size(), image.pixels.data(), width, 0, height,
                      cmyk ? TJPF_CMYK : TJPF_RGB, TJFLAG_LIMITSCANS));
  if (cmyk) drop_fourth_channel(image, true);
  return image;
}

void collect_images(const Path& folder, Paths& files, int depth) {
  // Other image formats are listed too, so that they are named as unreadable and not passed over in silence.
  static const Strings endings{".png", ".jpg",  ".jpeg", ".jpe",  ".jfif", ".bmp",
                               ".gif", ".webp", ".tif",  ".tiff", ".heic"};
  for (const Path& entry : list_folder(folder)) {
    if (std::filesystem::is_directory(entry) && depth < 4) {
      collect_images(entry, files, depth + 1);
    } else if (position(endings, extension(entry))) {
      files.push_back(entry);
    }
  }
}

}  // namespace

Image read_image(const Path& path) {
  const std::string bytes = read_file(path);
  return with_place([&] { return path.string(); },
                    [&] {
                      if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
                      if (bytes.starts_with("\xFF\xD8")) return decode_jpeg(bytes);
                      fail("not a PNG or JPEG image");
                    });
}

Paths list_images(const Path& folder) {
  Paths files;
  collect_images(folder, files, 0);
  return files;
}

std::vector<ImageClass> list_image_classes(const Path& folder) {
  std::vector<ImageClass> classes;
  for (const Path& entry : list_folder(folder)) {
    if (!std::filesystem::is_directory(entry) || entry.filename() == "__MACOSX") continue;
    ImageClass& found = classes.emplace_back(ImageClass{join(words(entry.filename().string()), "_")});
    collect_images(entry, found.files, 0);
    if (found.files.empty()) fail("{}: this class has no images; add some or remove the folder", entry.string());
  }
  if (classes.empty()) fail("{}: it needs a folder of images for each class, and has none", folder.string());
  return classes;
}

std::optional<Path> find_part(const Path& folder, const Strings& names) {
  const Paths entries = list_folder(folder);
  const auto is_folder = [](const Path& entry) { return std::filesystem::is_directory(entry); };
  for (const std::string& name : names) {
    for (const Path& entry : entries) {
      // CIFAR-100 has a class called "train", which holds images and no folders.
      if (lower(entry.filename().string()) == name && is_folder(entry) &&
          std::ranges::any_of(list_folder(entry), is_folder))
        return entry;
    }
  }
  return std::nullopt;
}

}  // namespace archcast::io
