#include "io/store.hpp"

#include <hdf5.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/version.hpp"
#include "data/serial.hpp"
#include "io/column_types.hpp"
#include "io/hdf5.hpp"

namespace archcast::io {
namespace {

constexpr const char* format_name = "archcast-store";

template <typename T, typename Node>
T attribute(const Node& node, const std::string& name) {
  return node.getAttribute(name).template read<T>();
}

/// Compressed, and with a checksum. `row_bytes` sets the length of a chunk.
HighFive::DataSetCreateProps packing(const std::vector<std::size_t>& shape, std::size_t row_bytes, bool numbers) {
  HighFive::DataSetCreateProps properties;
  if (shape[0] == 0) return properties;
  std::vector<hsize_t> chunk(shape.begin(), shape.end());
  chunk[0] = std::clamp<hsize_t>((1U << 19U) / row_bytes, 1, shape[0]);
  properties.add(HighFive::Chunking(chunk));
  if (numbers) properties.add(HighFive::Shuffle());
  properties.add(HighFive::Deflate(numbers ? 3 : 2));
  H5Pset_fletcher32(properties.getId());
  return properties;
}

template <typename T>
HighFive::DataSet write_numbers(HighFive::Group& group, const std::string& name, const std::vector<T>& values,
                                const std::vector<std::size_t>& shape) {
  auto dataset = group.createDataSet<T>(name, HighFive::DataSpace(shape),
                                        packing(shape, sizeof(T) * (shape.size() > 1 ? shape[1] : 1), true));
  dataset.write_raw(values.data());
  return dataset;
}

/// HDF5 compresses only strings of a fixed length. One very long cell would make those wasteful.
HighFive::DataSet write_text(HighFive::Group& group, const std::string& name, const Strings& cells) {
  const std::size_t width = std::max<std::size_t>(1, std::ranges::max_element(cells, {}, &std::string::size)->size());
  if (width > 512) return group.createDataSet(name, cells);
  std::string padded(width * cells.size(), 0);
  for (std::size_t row = 0; row < cells.size(); ++row) cells[row].copy(&padded[row * width], width);
  const HighFive::FixedLengthStringType type(width, HighFive::StringPadding::NullPadded, HighFive::CharacterSet::Utf8);
  auto dataset =
      group.createDataSet(name, HighFive::DataSpace(cells.size()), type, packing({cells.size()}, width, false));
  dataset.write_raw(padded.data(), type);
  return dataset;
}

/// A column as numbers, if that loses nothing: names such as "007" stay text.
std::optional<std::vector<double>> as_numbers(const std::string& key, const Strings& cells) {
  if (holds_names(key)) return std::nullopt;
  std::vector<double> values;
  for (const std::string& cell : cells) {
    const auto value = cell.empty() ? unmeasured : parse_number(cell);
    const bool whole = cell.find_first_not_of("0123456789") == std::string::npos;
    if (!value || (whole && format_number(*value) != cell)) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

std::string units(const std::string& key) {
  static const std::map<std::string, std::string> by_ending{{"accuracy", "percent"}, {"resolution", "pixels"},
                                                            {"_ms", "ms"},           {"power_w", "W"},
                                                            {"_mb", "MiB"},          {"_bytes", "bytes"}};
  const auto found = std::ranges::find_if(by_ending, [&](const auto& entry) { return key.ends_with(entry.first); });
  return found == by_ending.end() ? "" : found->second;
}

void write_table(HighFive::File& file, const std::string& name, const data::Frame& table) {
  if (table.empty()) return;
  if (table.rows() > limits::stored_rows) fail("{}: a store takes {} rows at most", table.name(), limits::stored_rows);
  auto group = file.createGroup(name);
  group.createAttribute("columns", table.keys());
  for (const std::string& key : table.keys()) {
    const Strings& cells = table.texts(table.require(key));
    const auto numbers = as_numbers(key, cells);
    auto dataset = numbers ? write_numbers(group, key, *numbers, {cells.size()}) : write_text(group, key, cells);
    if (!units(key).empty()) dataset.createAttribute("units", units(key));
  }
}

data::Frame read_table(const HighFive::File& file, const std::string& name) {
  if (!file.exist(name)) return {};
  const auto group = file.getGroup(name);
  const auto keys = attribute<Strings>(group, "columns");
  data::Frame table(keys, file.getName(), "row");
  for (const std::string& key : keys) {
    const auto dataset = open_dataset(group, key);
    Cells cells;
    if (dataset.getDataType().getClass() == HighFive::DataTypeClass::String) {
      for (const std::string& text : dataset.read<Strings>()) cells.emplace_back(text.substr(0, text.find('\0')));
    } else {
      // A store keeps whole numbers as doubles too.
      const auto values = dataset.read<std::vector<double>>();
      const bool whole = std::ranges::all_of(values, [](double value) {
        return std::isnan(value) || (value == std::floor(value) && std::abs(value) < 1e15);
      });
      for (const double value : values) cells.emplace_back(value, whole ? Value::Type::integer : Value::Type::real);
    }
    while (key == keys.front() && table.rows() < cells.size()) table.add_row({});
    if (cells.size() != table.rows())
      fail("{} has {} rows, and the first column {}", dataset.getPath(), cells.size(), table.rows());
    table.set_column(key, std::move(cells));
  }
  return table;
}

void write_features(HighFive::File& file, const data::ClassFeatures& features) {
  auto group = file.createGroup("tasks");
  group.createAttribute("extractor", features.extractor.name);
  group.createAttribute("preprocessing", features.extractor.preprocessing);
  group.createDataSet("classes", features.catalog.classes);
  write_numbers(group, "offsets", features.offsets, {features.offsets.size()});
  write_numbers(group, "features", features.values,
                {features.offsets.back(), static_cast<std::size_t>(features.extractor.width)});
}

data::ClassFeatures read_features(const HighFive::Group& group) {
  const auto classes = open_dataset(group, "classes").read<Strings>();
  const auto offsets = open_dataset(group, "offsets").read<Indices>();
  const auto dataset = open_dataset(group, "features");
  const auto shape = dataset.getDimensions();
  if (shape.size() != 2 || offsets.size() != classes.size() + 1 || offsets.back() != shape[0] ||
      !std::ranges::is_sorted(offsets)) {
    fail("/tasks/offsets does not fit /tasks/classes and /tasks/features");
  }
  std::vector<float> values(dataset.getElementCount());
  dataset.read_raw(values.data());
  data::ClassFeatures features{
      {attribute<std::string>(group, "extractor"), attribute<std::string>(group, "preprocessing")}};
  for (std::size_t index = 0; index < classes.size(); ++index) {
    const auto rows =
        std::span(values).subspan(offsets[index] * shape[1], (offsets[index + 1] - offsets[index]) * shape[1]);
    features.add_class(classes[index], rows, static_cast<int>(shape[1]));
  }
  return features;
}

}  // namespace

data::Database read_store(const Path& path) {
  data::Database database;
  read_hdf5(path, "store", store_version, [&](const HighFive::File& file) {
    if (!file.hasAttribute("format") || attribute<std::string>(file, "format") != format_name) {
      fail("this HDF5 file is not an archcast store; make one with `archcast data import`");
    }
    for (const auto& [name, table] : data::database_tables) database.*table = read_table(file, name);
    if (file.exist("tasks")) database.features = read_features(file.getGroup("tasks"));
    if (file.exist("provenance")) open_dataset(file.getGroup("/"), "provenance").read(database.provenance);
    try {
      if (file.hasAttribute("space"))
        database.space = parse_json(attribute<std::string>(file, "space")).get<space::SpaceSpec>();
    } catch (const Json::exception&) {
      fail("its attribute \"space\" is damaged");
    }
  });
  return database;
}

void write_store(const Path& path, const data::Database& database) {
  // Version 2 only adds the table of operators, so a store that has none stays open to older releases.
  write_hdf5(path, format_name, database.operators.empty() ? 1 : store_version, [&](HighFive::File& file) {
    if (database.space) file.createAttribute("space", dump(*database.space, -1));
    if (!database.provenance.empty()) file.createDataSet("provenance", database.provenance);
    for (const auto& [name, table] : data::database_tables) write_table(file, name, database.*table);
    if (database.features) write_features(file, *database.features);
  });
}

}  // namespace archcast::io
