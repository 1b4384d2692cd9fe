#include "io/array_file.hpp"

#include <algorithm>

#include "core/version.hpp"
#include "io/hdf5.hpp"

namespace archcast::io {

void write_array_groups(const Path& path, const std::vector<ArrayGroup>& groups) {
  write_hdf5(path, "archcast-ops", ops_version, [&](HighFive::File& file) {
    for (const auto& [name, attributes, arrays] : groups) {
      auto group = file.createGroup(name);
      for (const auto& [key, text] : attributes) {
        const auto number = parse_integer(text);
        number ? group.createAttribute(key, *number) : group.createAttribute(key, text);
      }
      for (const auto& [key, array] : arrays) {
        const HighFive::DataSpace shape(std::vector<std::size_t>(array.shape.begin(), array.shape.end()));
        const bool single =
            std::ranges::all_of(array.values, [](double value) { return static_cast<float>(value) == value; });
        (single ? group.createDataSet<float>(key, shape) : group.createDataSet<double>(key, shape))
            .write_raw(array.values.data());
      }
    }
  });
}

NamedArrays read_from_groups(const Path& path, const std::string& name) {
  NamedArrays arrays;
  read_hdf5(path, "fixture file", ops_version, [&](const HighFive::File& file) {
    for (const std::string& group : file.listObjectNames()) {
      if (file.getObjectType(group) != HighFive::ObjectType::Group || !file.getGroup(group).exist(name)) continue;
      const auto dataset = open_dataset(file.getGroup(group), name);
      const auto shape = dataset.getDimensions();
      Array& array = arrays[group] = {{shape.begin(), shape.end()}, std::vector<double>(dataset.getElementCount())};
      dataset.read_raw(array.values.data());
    }
  });
  return arrays;
}

}  // namespace archcast::io
