#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/files.hpp"

namespace archcast::io {

struct Image {
  int height = 0;
  int width = 0;
  std::vector<std::uint8_t> pixels;  ///< [height, width, 3], RGB
};

/// A PNG or JPEG, whatever its name. Grey becomes RGB and alpha is dropped, as Pillow's convert("RGB") does.
Image read_image(const Path& path);

/// The image files in and below the folder.
Paths list_images(const Path& folder);

struct ImageClass {
  std::string name;  ///< The folder's, with "_" for white space.
  Paths files;
};

/// The class folders in `folder`, with the image files in and below each. Throws a UserError if one has none.
std::vector<ImageClass> list_image_classes(const Path& folder);

/// The first folder of one of these names in `folder`, in any letter case, such as a data set's "train".
std::optional<Path> find_part(const Path& folder, const std::vector<std::string>& names);

}  // namespace archcast::io
