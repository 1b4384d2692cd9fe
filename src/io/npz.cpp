#include "io/npz.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <cstring>
#include "core/error.hpp"
#include "core/json.hpp"
#include "core/limits.hpp"
#include "io/zip_file.hpp"

namespace archcast::io {

namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// NumPy's codes, without the byte order.
const std::map<std::string, graph::DataType>& npy_types() {
  using enum graph::DataType;
  static const std::map<std::string, graph::DataType> types{
      {"f2", float16}, {"f4", float32}, {"f8", float64}, {"i1", int8},   {"i2", int16},  {"i4", int32},
      {"i8", int64},   {"u1", uint8},   {"u2", uint16},  {"u4", uint32}, {"u8", uint64}, {"b1", boolean}};
  return types;
}

/// In Fortran's order the first axis runs fastest.
std::string in_row_major_order(const graph::Array& array) {
  const std::size_t size = graph::size_of(array.type);
  std::string bytes(array.bytes.size(), '\0');
  for (std::size_t from = 0; from < bytes.size() / size; ++from) {
    std::size_t to = 0;
    std::size_t rest = from;
    for (const std::int64_t length : array.shape) to = (to * length) + (std::exchange(rest, rest / length) % length);
    std::memcpy(&bytes[to * size], &array.bytes[from * size], size);
  }
  return bytes;
}

}  // namespace

graph::Array parse_npy(std::string bytes) {
  // After the magic come two bytes of version, and the header's length in two bytes, or from version 2 in four.
  constexpr std::size_t length_at = 8;
  if (!bytes.starts_with(npy_magic) || bytes.size() < length_at + 4) fail("it is no NumPy array");
  const std::size_t header_at = length_at + (bytes[npy_magic.size()] == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, &bytes[length_at], header_at - length_at);
  if (length > std::min(bytes.size() - header_at, limits::record_bytes)) fail("its header is cut short or damaged");
  const Json header = parse_literal(bytes.substr(header_at, length));
  if (!header.is_object() || !header.value("shape", Json()).is_array()) fail("its header is cut short or damaged");

  const std::string code = header.value("descr", Json()).is_string() ? header["descr"].get<std::string>() : "?records";
  if (code.find('O') != std::string::npos)
    fail(
        "it holds pickled objects, which archcast does not open; save samples of different sizes as a folder of .npz "
        "files");
  if (code.empty() || !npy_types().contains(code.substr(1)))
    fail("its type is {}, and not one of numbers", excerpt(code));
  graph::Array array{npy_types().at(code.substr(1))};
  for (const Json& size : header["shape"]) {
    if (!size.is_number_integer() || size < 0 || size > limits::tensor_elements ||
        array.shape.size() == limits::array_depth)
      fail("its shape is impossible");
    array.shape.push_back(size);
  }
  array.bytes = std::move(bytes.erase(0, header_at + length));
  const auto size = static_cast<std::ptrdiff_t>(graph::size_of(array.type));
  if (graph::count_elements(array.shape) * static_cast<double>(size) != static_cast<double>(array.bytes.size()))
    fail("it does not have the elements of its shape, {}; it is cut short or damaged",
         graph::format_shape(array.shape));
  for (auto element = array.bytes.begin(); code.front() == '>' && element != array.bytes.end(); element += size)
    std::reverse(element, element + size);
  if (header.value("fortran_order", Json()) == true) array.bytes = in_row_major_order(array);
  return array;
}

graph::Arrays read_npz(const Path& path) {
  const std::string bytes = read_file(path);
  // Deflate packs at most 1,032 bytes into one.
  const std::size_t most = std::min(limits::sample_bytes, 1032 * bytes.size());
  graph::Arrays arrays;
  with_place([&] { return path.string(); },
             [&] {
               if (!bytes.starts_with("PK"))
                 fail("this is no .npz file; numpy.savez writes one, with an array for each input");
               for_each_zip_entry(bytes, most, [&](const std::string& entry, std::string content) {
                 if (!entry.ends_with(".npy")) return;
                 const std::string name = entry.substr(0, entry.size() - 4);
                 arrays[name] = with_place([&] { return "the array " + excerpt(name); },
                                           [&] { return parse_npy(std::move(content)); });
               });
             });
  return arrays;
}

void write_npz(const Path& path, const graph::Arrays& arrays) {
  std::map<std::string, std::string> entries;
  for (const auto& [name, array] : arrays) {
    const auto type = std::ranges::find(npy_types(), array.type, [](const auto& entry) { return entry.second; });
    if (type == npy_types().end()) fail("NumPy has no type for the input {}", excerpt(name));
    const std::string header =
        fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}\n", type->first,
                    fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
    const std::string lengths{1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
    entries[name + ".npy"].append(npy_magic).append(lengths).append(header).append(array.bytes);
  }
  write_zip(path, entries);
}

}  // namespace archcast::io
