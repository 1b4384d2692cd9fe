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

std::optional<gp::Drift> Support::drift(Batch& batch, std::size_t row) const {
  bool outside = false;
  double squares = 0;
  for (const Range& range : ranges) {
    const double distance = range.distance(value_in(batch, row, range));
    outside = outside || distance > 0;
    squares += range.growth * distance * range.growth * distance;
  }
  if (!outside) return std::nullopt;
  return gp::Drift{std::sqrt(squares), logarithmic, least, most};
}

void Support::mark(Batch& batch, data::Estimates& estimates) const {
  for (std::size_t row = 0; row < estimates.size(); ++row) {
    const std::optional<gp::Drift> added = drift(batch, row);
    if (!added) continue;
    estimates[row] = added->widen(estimates[row]);
    estimates[row].outside = true;
  }
}

void from_json(const Json& json, Support& support) {
  // Before version 3, only an accuracy in percent had bounds.
  const bool percent = json.value("percent", false);
  support = {json.at("ranges"),
             json.at("choices"),
             json.at("numbers"),
             json.at("logarithmic"),
             json.value("least", percent ? 0 : -gp::Warp::unbounded),
             json.value("most", percent ? 100 : gp::Warp::unbounded)};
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
