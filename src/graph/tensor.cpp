#include "graph/tensor.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "graph/weights.hpp"

namespace archcast::graph {

namespace {

/// The bits of the float16 next toward zero. Sizes are kept to those of its normal numbers, or zero.
std::uint16_t to_half(double value) {
  if (value == 0) return 0;
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(std::clamp(std::abs(value), 0x1p-14, 65'504.0)));
  return ((bits >> 13U) - ((127U - 15U) << 10U)) | (value < 0 ? 0x8000U : 0U);
}

std::uint16_t to_bfloat16(double value) { return std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16U; }

template <typename Number>
Number to_number(double value) {
  using Range = std::numeric_limits<Number>;
  const bool fits = Range::is_integer
                        ? value == std::floor(value) && value >= Range::lowest() && value < 1.0L + Range::max()
                        : std::abs(value) <= Range::max();
  if (!fits) fail("its type cannot hold {}", value);
  return static_cast<Number>(value);
}

template <auto convert>
std::string bytes_of(std::span<const double> values) {
  using Element = decltype(convert(0.0));
  std::string bytes(values.size() * sizeof(Element), '\0');
  for (std::size_t at = 0; at < values.size(); ++at) {
    const Element element = convert(values[at]);
    std::memcpy(&bytes[at * sizeof(Element)], &element, sizeof(Element));
  }
  return bytes;
}

template <typename Element>
std::vector<double> decoded(const std::string& bytes) {
  std::vector<double> values(bytes.size() / sizeof(Element));
  for (std::size_t at = 0; at < values.size(); ++at) {
    Element element{};
    std::memcpy(&element, &bytes[at * sizeof(Element)], sizeof(Element));
    values[at] = static_cast<double>(element);
  }
  return values;
}

struct TypeEntry {
  DataType type;
  std::string_view name;
  std::size_t size;
  std::string (*encode)(std::span<const double>);
  std::vector<double> (*decode)(const std::string&) = nullptr;
};

template <typename Number>
constexpr TypeEntry entry_for(DataType type, std::string_view name) {
  return {type, name, sizeof(Number), bytes_of<to_number<Number>>, decoded<Number>};
}

TypeEntry entry_of(DataType type) {
  using enum DataType;
  static constexpr std::array<TypeEntry, 13> entries{
      {entry_for<float>(float32, "float32"),
       entry_for<double>(float64, "float64"),
       {float16, "float16", 2, bytes_of<to_half>},
       {bfloat16, "bfloat16", 2, bytes_of<to_bfloat16>},
       entry_for<std::int8_t>(int8, "int8"),
       entry_for<std::uint8_t>(uint8, "uint8"),
       entry_for<std::int16_t>(int16, "int16"),
       entry_for<std::uint16_t>(uint16, "uint16"),
       entry_for<std::int32_t>(int32, "int32"),
       entry_for<std::uint32_t>(uint32, "uint32"),
       entry_for<std::int64_t>(int64, "int64"),
       entry_for<std::uint64_t>(uint64, "uint64"),
       {boolean, "bool", 1, bytes_of<to_number<bool>>, decoded<std::uint8_t>}}};
  const auto* found = std::ranges::find(entries, type, &TypeEntry::type);
  return found == entries.end() ? TypeEntry{type, "", 0, nullptr} : *found;
}

}  // namespace

std::string format_shape(const Shape& shape) {
  Strings sizes;
  for (const std::int64_t size : shape) sizes.push_back(std::to_string(size));
  return shape.empty() ? "1" : join(sizes, "x");
}

Shape parse_shape(std::string_view text) {
  const std::string plain = replace_all(lower(text), "×", "x");
  Shape shape;
  for (const std::string_view part : split(plain, 'x')) {
    if (shape.emplace_back(parse_integer(part).value_or(-1)) < 0)
      fail("{} is not a shape, such as 1x3x224x224", excerpt(text));
  }
  if (shape.size() > limits::array_depth || count_elements(shape) > limits::tensor_elements)
    fail("the shape {} is impossibly large", excerpt(text));
  return shape;
}

double count_elements(const Shape& shape) {
  double count = 1;
  for (const std::int64_t size : shape) count *= static_cast<double>(size);
  return count;
}

std::string ElementType::name() const { return fmt::format("{}{}", floating ? "float" : "int", bits); }

ElementType ElementType::named(std::string_view name) {
  const std::string text = lower(name);
  const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
  for (const int bits : {2, 4, 8, 16, 32, 64}) {
    if (has(fmt::format("int{}", bits).c_str())) return {false, bits};
  }
  if (has("bool")) return {false, 8};
  if (has("float16") || has("fp16") || has("bf16") || has("half")) return {true, 16};
  if (has("float4") || has("fp4")) return {true, 4};
  if (has("float8") || has("fp8")) return {true, 8};
  return {true, has("float64") || has("double") ? 64 : 32};
}

std::string_view name_of(DataType type) { return entry_of(type).name; }

std::size_t size_of(DataType type) { return entry_of(type).size; }

bool is_real(DataType type) { return name_of(type).find("float") != std::string_view::npos; }

Array Array::filled(DataType type, Shape shape, std::span<const double> values) {
  const double size = count_elements(shape) * static_cast<double>(size_of(type));
  if (size_of(type) == 0) fail("archcast has no values for its type");
  if (size > limits::sample_bytes)
    fail("it takes over {} MiB, which is the limit", limits::sample_bytes / limits::mebibyte);
  const std::string pattern = entry_of(type).encode(values);
  Array array{type, std::move(shape)};
  const auto total = static_cast<std::size_t>(size);
  array.bytes.reserve(total);
  while (array.bytes.size() < total) array.bytes.append(pattern, 0, total - array.bytes.size());
  return array;
}

std::vector<double> Array::numbers() const {
  if (entry_of(type).decode == nullptr)
    fail("archcast does not compute with {}", size_of(type) > 0 ? name_of(type) : "its type");
  return entry_of(type).decode(bytes);
}

Array Array::random(DataType type, Shape shape, double mean, double deviation, std::uint64_t seed) {
  std::vector<float> pattern(static_cast<std::size_t>(std::clamp<double>(count_elements(shape), 1, random_pool_size)));
  fill_randomly(pattern, mean, deviation, seed);
  return filled(type, std::move(shape), std::vector<double>(pattern.begin(), pattern.end()));
}

}  // namespace archcast::graph
