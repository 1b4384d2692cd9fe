#include "cli/commands/ledger.hpp"

#include <cmath>

#include "cli/signals.hpp"
#include "core/error.hpp"
#include "eval/evaluation.hpp"
#include "eval/metrics.hpp"
#include "measure/shard.hpp"

namespace archcast::cli {

namespace {

Strings required_headers(const Strings& headers) {
  data::Frame blank(headers);
  api::drop_blank_columns(blank);
  return blank.headers();
}

}  // namespace

Ledger::Ledger(const MeasureOptions& options, measure::Machine machine, data::Frame data::Database::* table,
               Strings subject_headers)
    : options_(options),
      machine_(std::move(machine)),
      headers_(api::with_timing_headers(std::move(subject_headers), table == &data::Database::layers)),
      output_(measure::Shard::choose(options.shard).output(options.out), table, required_headers(headers_)),
      hardware_(api::hardware_name(options, machine_)) {
  check_output(output_.path(), {options.table.path()});
}

data::Frame Ledger::earlier(std::map<std::string, std::string> settings) const {
  settings.merge(api::machine_cells(machine_, options_.fastest));
  settings.erase("library");
  const auto hardware = output_.rows().find("hardware");
  Indices rows;
  for (std::size_t row = 0; row < output_.rows().rows(); ++row) {
    if (output_.rows().text(row, hardware) == hardware_) rows.push_back(row);
  }
  for (const auto& [header, value] : settings) {
    const auto column = output_.rows().find(header);
    for (const std::size_t row : rows) {
      if (output_.rows().text(row, column) == value) continue;
      fail("{}: {} was measured with another {} than {}; choose another --hardware", output_.rows().place(row),
           hardware_, header, value.empty() ? "this command's" : value);
    }
  }
  const auto library = output_.rows().find("library");
  if (!options_.runtime.command.empty() && !rows.empty() &&
      output_.rows().text(rows.back(), library) != machine_.library)
    options_.runner.warn(
        "{}: another command timed this row of {}. Earlier rows are kept; remove them if that command was wrong",
        output_.rows().place(rows.back()), hardware_);
  return output_.rows().select(rows);
}

std::size_t Ledger::block_size() const {
  if (machine_.runtime.empty()) return 500;
  // A block's files are all on the disk at once.
  if (options_.runner.network) return 20;
  // ONNX files are often large, and a command may take minutes.
  return options_.runtime.command.empty() ? 100 : 5;
}

Outcome Ledger::record(std::size_t count, std::size_t known,
                       const std::function<std::vector<measure::Timing>(std::size_t, std::size_t)>& time,
                       const std::function<Cells(std::size_t)>& describe, const Profiler& profile) {
  const StopGuard guard;
  // An empty shard must not look like a missing one.
  if (count + known == 0) output_.save(data::Frame(output_.headers()));
  std::vector<double> noise;
  Strings failures;
  for (std::size_t first = 0; first < count && !stop_requested(); first += block_size()) {
    data::Frame rows(headers_);
    data::Frame operators;
    const std::vector<measure::Timing> timings = time(first, std::min(block_size(), count - first));
    for (std::size_t item = first; item < first + timings.size(); ++item) {
      const measure::Timing& timing = timings[item - first];
      Cells cells = describe(item);
      if (!timing.error.empty())
        options_.runner.warn("left out {}",
                             failures.emplace_back(fmt::format("{}: {}", cells.front().text(), timing.error)));
      if (timing.passes < std::min(3, (options_.timing().repeats + 1) / 2) || (profile && stop_requested())) continue;
      if (profile) operators.append(profile(item));
      api::add_timing(rows, std::move(cells), timing, options_.fastest);
      noise.push_back(100 * timing.spread_ms / timing.median_ms);
    }
    if (rows.empty()) continue;
    api::drop_blank_columns(rows);
    api::add_machine(rows, options_, machine_);
    api::add_machine(operators, options_, machine_);
    output_.save(rows, operators);
    if (first + block_size() < count) options_.runner.note("saved {} of {}", noise.size(), count);
  }
  if (!failures.empty() && noise.size() + known == 0 && !stop_requested())
    fail("nothing could be timed. The first was {}", failures.front());

  std::string text =
      fmt::format("Saved {} for {} in {}", count_of(noise.size(), "new row"), hardware_, output_.path().string());
  if (stop_requested()) throw Interrupted(fmt::format("stopped. {}; the same command measures the rest", text));
  if (known > 0) text += fmt::format(", which had {} of them already", known);
  if (!failures.empty()) text += fmt::format(". {} could not be timed", failures.size());
  if (!noise.empty() && options_.timing().repeats > 1)
    text += fmt::format(". The median spread between passes is {:.1f}%", quantile(noise, 0.5));
  constexpr double noisy_percent = 10;
  if (quantile(noise, 0.5) > noisy_percent && !options_.fastest)
    text += ", so the machine's speed varied; --fastest gives steadier times then";
  if (profile && std::filesystem::exists(output_.operators_path()))
    text += fmt::format(". Their operators are in {}", output_.operators_path().string());
  Outcome outcome{text + ".\n",
                  {{"out", output_.path().string()},
                   {"hardware", hardware_},
                   {"measured", noise.size()},
                   {"known", known},
                   {"failed", failures.size()},
                   {"median_spread_percent", quantile(noise, 0.5)}}};
  if (profile) outcome.json["operators"] = output_.operators_path().string();
  return outcome;
}

}  // namespace archcast::cli
