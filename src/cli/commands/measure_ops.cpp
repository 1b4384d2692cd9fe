#include <algorithm>
#include <cmath>

#include "api/backend.hpp"
#include "cli/commands/measure.hpp"
#include "core/error.hpp"
#include "measure/op_cases.hpp"

namespace archcast::cli {
namespace {

/// The largest difference, as a share of the largest expected value. Infinite for another shape or a NaN.
double error_of(const io::Array& output, const io::Array& expected) {
  if (output.shape != expected.shape) return INFINITY;
  double gap = 0;
  double size = 1e-30;
  for (std::size_t at = 0; at < expected.values.size(); ++at) {
    gap = std::isnan(output.values[at]) ? INFINITY : std::max(gap, std::abs(output.values[at] - expected.values[at]));
    size = std::max(size, std::abs(expected.values[at]));
  }
  return gap / size;
}

}  // namespace

Outcome measure_ops(const OpsOptions& options) {
  io::NamedArrays expected;
  io::NamedArrays outputs;
  if (options.check.empty()) {
    if (!options.out.empty()) check_output(options.out);
    const auto cases = measure::make_op_cases(options.seed);
    for (const io::ArrayGroup& test : cases) {
      expected[test.name] = test.arrays.at("expected");
      outputs[test.name] = api::require_backend("running operators").run_op_case(test, options.runner);
    }
    if (!options.out.empty()) io::write_array_groups(options.out, cases);
  } else {
    const Path& fixtures = options.fixtures.empty() ? options.check : options.fixtures;
    expected = io::read_from_groups(fixtures, "expected");
    outputs = io::read_from_groups(options.check, "output");
    if (expected.empty())
      fail("{}: it has no expected outputs; name the file that `measure ops` wrote with --fixtures", fixtures.string());
    if (outputs.empty())
      fail("{}: no case has a data set named \"output\"; write each result to CASE/output", options.check.string());
  }

  constexpr double tolerance = 1e-4;
  Outcome outcome{"", {{"cases", expected.size()}, {"tolerance", tolerance}, {"failed", Json::object()}}};
  double worst = 0;
  for (const auto& [name, values] : expected) {
    const auto output = outputs.find(name);
    const double error = output == outputs.end() ? NAN : error_of(output->second, values);
    if (error <= tolerance) {
      worst = std::max(worst, error);
      continue;
    }
    const std::string why = std::isnan(error)
                                ? "there is no output"
                                : (std::isinf(error) ? "another shape, or not a number"
                                                     : fmt::format("off by {:.2g} of its largest value", error));
    outcome.json["failed"][name] = why;
    outcome.text += fmt::format("{}: {}\n", name, why);
    outcome.failed = true;
  }
  const std::size_t passed = expected.size() - outcome.json["failed"].size();
  outcome.json.update({{"passed", passed}, {"largest_error", worst}});
  outcome.text += fmt::format("{} of {} agree with the reference, to {:.1e} of their largest values\n", passed,
                              count_of(expected.size(), "case"), worst);
  if (!options.out.empty()) outcome.text += fmt::format("Wrote {}\n", options.out.string());
  return outcome;
}

}  // namespace archcast::cli
