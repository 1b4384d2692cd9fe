#include "io/array.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/error.hpp"
#include "core/text.hpp"

namespace archcast::io {
namespace {

double from_half(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10U & 31U);
  const double fraction = bits & 1023U;
  if (exponent == 31) return std::nan("");
  const double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  return (bits >> 15U) != 0 ? -size : size;
}

}  // namespace

Element Element::named(std::string_view name) {
  struct Spelling {
    std::string_view numpy, torch, safetensors;
  };
  static constexpr std::array<Spelling, 13> spellings{{{"f8", "Double", "F64"},
                                                       {"f4", "Float", "F32"},
                                                       {"f2", "Half", "F16"},
                                                       {"B2", "BFloat16", "BF16"},
                                                       {"i8", "Long", "I64"},
                                                       {"i4", "Int", "I32"},
                                                       {"i2", "Short", "I16"},
                                                       {"i1", "Char", "I8"},
                                                       {"u8", "", "U64"},
                                                       {"u4", "", "U32"},
                                                       {"u2", "", "U16"},
                                                       {"u1", "Byte", "U8"},
                                                       {"b1", "Bool", "BOOL"}}};
  const bool storage = name.starts_with("torch.") && name.ends_with("Storage");
  std::string_view type = storage ? name.substr(0, name.size() - 7) : "-";
  type.remove_prefix(type.rfind('.') + 1);
  for (const Spelling& spelling : spellings) {
    if (name == spelling.numpy || name == spelling.safetensors || type == spelling.torch) {
      return {spelling.numpy[0], static_cast<std::size_t>(spelling.numpy[1] - '0')};
    }
  }
  fail("arrays of {} are not supported", excerpt(name));
}

double Element::read(std::string_view bytes, std::size_t index) const {
  if (index >= bytes.size() / size) fail("an array reaches past its data; the file is cut short or damaged");
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes[index * size], size);
  const unsigned spare = 64 - (8 * size);
  if (kind == 'i') return static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare);
  if (kind == 'B') return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16U));
  if (kind != 'f') return static_cast<double>(bits);
  if (size == 2) return from_half(bits);
  return size == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

std::size_t element_count(const std::vector<std::int64_t>& shape, std::size_t most) {
  double count = 1;
  for (const std::int64_t side : shape) count *= side < 0 ? INFINITY : static_cast<double>(side);
  if (!(count <= static_cast<double>(most))) fail("an array claims more elements than its data holds");
  return static_cast<std::size_t>(count);
}

}  // namespace archcast::io
