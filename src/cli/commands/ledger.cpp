#include "cli/commands/ledger.hpp"

#include <cmath>

#include "cli/signals.hpp"
#include "core/error.hpp"
#include "eval/evaluation.hpp"
#include "eval/metrics.hpp"
#include "measure/shard.hpp"

namespace archcast::cli {

namespace {

Strings with_timing_headers(Strings headers, bool layers) {
  headers.insert(headers.end(), {"hardware", "latency_ms", "spread_ms", "passes", "processor", "threads", "library"});
  if (layers) headers.insert(headers.end(), {"power_w", "memory_mb"});
  return headers;
}

std::map<std::string, std::string> timing_cells(const measure::Timing& timing, bool fastest) {
  return {{data::latency_label, format_number(fastest ? timing.fastest_ms : timing.median_ms, 6)},
          {"spread_ms", format_number(timing.spread_ms, 3)},
          {"passes", std::to_string(timing.passes)},
          {"power_w", format_number(timing.usage.power_w, 4)},
          {"memory_mb", format_number(timing.usage.memory_mb, 5)}};
}

/// What a runtime does not know or have is blank.
std::map<std::string, std::string> machine_cells(const measure::Machine& machine, bool fastest) {
  return {{"processor", machine.processor}, {"threads", machine.threads == 0 ? "" : std::to_string(machine.threads)},
          {"library", machine.library},     {"runtime", machine.runtime},
          {"provider", machine.provider},   {"pass", fastest ? "fastest" : ""}};
}

}  // namespace

Ledger::Ledger(const MeasureOptions& options, measure::Machine machine, data::Table data::Database::* table,
               Strings subject_headers)
    : options_(options),
      machine_(std::move(machine)),
      output_(measure::Shard::choose(options.shard).output(options.out), table,
              with_timing_headers(std::move(subject_headers), table == &data::Database::layers)),
      hardware_(options.hardware.empty() ? fmt::format("{}_b{}", machine_.short_name, options.batch)
                                         : options.hardware) {
  check_output(output_.path(), {options.table});
}

data::Table Ledger::earlier(std::map<std::string, std::string> settings) const {
  settings.merge(machine_cells(machine_, options_.fastest));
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
  // ONNX files are often large, and a command may take minutes.
  return options_.runtime.command.empty() ? 100 : 5;
}

void Ledger::add_machine(data::Table& rows) const {
  for (const auto& [header, value] : machine_cells(machine_, options_.fastest)) {
    if (!value.empty()) rows.set_column(header, Strings(rows.rows(), value));
  }
  rows.set_column("hardware", Strings(rows.rows(), hardware_));
}

Outcome Ledger::record(std::size_t count, std::size_t known,
                       const std::function<std::vector<measure::Timing>(std::size_t, std::size_t)>& time,
                       const std::function<Strings(std::size_t)>& describe, const Profiler& profile) {
  const StopGuard guard;
  // An empty shard must not look like a missing one.
  if (count + known == 0) output_.save(data::Table(output_.headers()));
  std::vector<double> noise;
  Strings failures;
  for (std::size_t first = 0; first < count && !stop_requested(); first += block_size()) {
    data::Table rows(output_.headers());
    data::Table operators;
    const std::vector<measure::Timing> timings = time(first, std::min(block_size(), count - first));
    for (std::size_t item = first; item < first + timings.size(); ++item) {
      const measure::Timing& timing = timings[item - first];
      Strings cells = describe(item);
      if (!timing.error.empty())
        options_.runner.warn("left out {}", failures.emplace_back(fmt::format("{}: {}", cells.front(), timing.error)));
      if (timing.passes < std::min(3, options_.timing().repeats) || (profile && stop_requested())) continue;
      if (profile) operators.append(profile(item));
      rows.add_row(std::move(cells));
      for (const auto& [header, cell] : timing_cells(timing, options_.fastest)) {
        if (const auto column = rows.find(header)) rows.set(rows.rows() - 1, *column, cell);
      }
      noise.push_back(100 * timing.spread_ms / timing.median_ms);
    }
    if (rows.empty()) continue;
    add_machine(rows);
    add_machine(operators);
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
