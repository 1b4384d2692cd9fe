#include "model/support.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"

namespace archcast::model {
namespace {

double value_in(Batch& batch, std::size_t row, const Range& range) {
  const auto checked = [&](std::int64_t size) {
    if (range.column < 0 || range.column >= size) fail("the model is damaged: it has a range of no known feature");
    return range.column;
  };
  if (range.only_with_node >= 0 && batch.architectures()[row].choices[range.only_with_node] == space::empty_node)
    return range.seen_least;
  if (range.of == Range::Of::empty_node)
    return batch.architectures()[row].choices[checked(batch.space().nodes())] == space::empty_node ? 1 : 0;
  if (range.of != Range::Of::task) return batch.structure()(row, checked(batch.structure().cols()));
  if (batch.tasks().empty()) return range.seen_least;
  const TaskCode& code = *batch.tasks()[row];
  return code[checked(std::ssize(code))];
}

std::string describe_breach(const Range& range, double value) {
  if (range.of == Range::Of::choice || range.of == Range::Of::empty_node) return "no row had " + range.name;
  const auto show = [&](double number) {
    const double plain = range.logarithmic ? std::exp(number) : number;
    return plain >= 1e6 ? format_number(plain / 1e6, 4) + "M" : format_number(plain, plain >= 1e4 ? 6 : 4);
  };
  const std::string seen = range.seen_least == range.seen_most
                               ? "only " + show(range.seen_least)
                               : fmt::format("{} to {}", show(range.seen_least), show(range.seen_most));
  return fmt::format("it has {} {}, and the rows had {}", range.name, show(value), seen);
}

bool is_of(const Range& range, const space::NumberVariable& variable) {
  return range.of == Range::Of::number && range.name == variable.name;
}

}  // namespace

void Support::mark(Batch& batch, data::Estimates& estimates) const {
  for (std::size_t row = 0; row < estimates.size(); ++row) {
    bool outside = false;
    double squares = 0;
    for (const Range& range : ranges) {
      const double distance = range.distance(value_in(batch, row, range));
      outside = outside || distance > 0;
      squares += range.growth * distance * range.growth * distance;
    }
    if (outside) widen(estimates[row], std::sqrt(squares));
  }
}

void Support::widen(data::Estimate& estimate, double amount) const {
  estimate.outside = true;
  const double value = estimate.value;
  if (logarithmic) {
    const auto factor = [&](double end) { return std::exp(std::min(40.0, std::hypot(std::log(end / value), amount))); };
    estimate.low = value / factor(estimate.low);
    estimate.high = value * factor(estimate.high);
    return;
  }
  estimate.low = value - std::hypot(value - estimate.low, amount);
  estimate.high = value + std::hypot(estimate.high - value, amount);
  if (!percent) return;
  estimate.low = std::max(estimate.low, 0.0);
  estimate.high = std::min(estimate.high, 100.0);
}

std::string Support::explain(Batch& batch) const {
  for (const Range& range : ranges) {
    const double value = value_in(batch, 0, range);
    if (range.distance(value) > 0) return describe_breach(range, value);
  }
  return {};
}

bool Support::allows(const space::NumberVariable& variable, double value) const {
  return std::ranges::none_of(ranges, [&](const Range& range) {
    return is_of(range, variable) && range.distance(range.logarithmic ? std::log(value) : value) > 0;
  });
}

bool Support::allows(const TaskCode& task) const {
  return std::ranges::none_of(ranges, [&](const Range& range) {
    return range.of == Range::Of::task && range.column >= 0 && range.column < std::ssize(task) &&
           range.distance(task[range.column]) > 0;
  });
}

bool Support::never_varied(const space::NumberVariable& variable) const {
  return std::ranges::any_of(ranges,
                             [&](const Range& range) { return is_of(range, variable) && range.least == range.most; });
}

}  // namespace archcast::model
