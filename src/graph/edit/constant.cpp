#include "graph/edit/constant.hpp"

#include <algorithm>
#include <fstream>
#include <memory>

#include "core/error.hpp"

namespace archcast::graph::edit {

Shape integers_of(const Array& array) {
  if (array.type == DataType::int64) return numbers_from<std::int64_t>(array.bytes);
  const std::vector<double> narrow = array.type == DataType::int32 ? array.numbers() : std::vector<double>();
  return {narrow.begin(), narrow.end()};
}

Constant Constant::of(Array array) {
  return {array.type, std::move(array.shape),
          [held = std::make_shared<const std::string>(std::move(array.bytes))] { return *held; }};
}

Constant Constant::in_file(DataType type, Shape shape, const Path& file, std::size_t offset) {
  const double length = count_elements(shape) * static_cast<double>(size_of(type));
  if (length < 0 || static_cast<double>(offset) + length > static_cast<double>(std::filesystem::file_size(file)))
    fail("{} is cut short", file.string());
  return {type, std::move(shape), [=] {
            std::string values(static_cast<std::size_t>(length), '\0');
            if (!std::ifstream(file, std::ios::binary)
                     .seekg(static_cast<std::streamoff>(offset))
                     .read(values.data(), std::ssize(values)))
              fail("{} cannot be read", file.string());
            return values;
          }};
}

Constant Constant::gathered(int axis, const Shape& positions) const {
  Shape narrowed = shape;
  narrowed.at(axis) = std::ssize(positions);
  return {type, narrowed, [whole = *this, axis, positions] {
            const std::string all = whole.bytes();
            const auto run =
                size_of(whole.type) *
                static_cast<std::size_t>(count_elements({whole.shape.begin() + axis + 1, whole.shape.end()}));
            std::string kept;
            kept.reserve(all.size());
            for (std::size_t start = 0; start < all.size(); start += run * whole.shape[axis]) {
              for (const std::int64_t position : positions) kept.append(all, start + (position * run), run);
            }
            return kept;
          }};
}

Constant Constant::transposed() const {
  const std::int64_t rows = shape.at(0);
  const std::int64_t columns = shape.at(1);
  return computed<float>({columns, rows}, [whole = *this, rows, columns] {
    constexpr std::int64_t tile = 16;  // A cache line of floats.
    const std::vector<float> from = whole.floats();
    std::vector<float> to(from.size());
    for (std::int64_t first = 0; first < rows; first += tile) {
      for (std::int64_t column = 0; column < columns; ++column) {
        for (std::int64_t row = first; row < std::min(rows, first + tile); ++row)
          to[(column * rows) + row] = from[(row * columns) + column];
      }
    }
    return to;
  });
}

Constant Constant::plus(const Constant& other) const {
  if (other.size() != size()) fail("a bias of {} values does not fit a layer of {}", other.size(), size());
  return computed<float>(shape, [first = *this, other] {
    std::vector<float> sums = first.floats();
    std::ranges::transform(sums, other.floats(), sums.begin(), std::plus());
    return sums;
  });
}

}  // namespace archcast::graph::edit
