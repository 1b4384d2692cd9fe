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
  settings.insert({{"processor", machine_.processor}, {"threads", std::to_string(machine_.threads)}});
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
           hardware_, header, value);
    }
  }
  return output_.rows().select(rows);
}

Outcome Ledger::record(std::size_t count, std::size_t known,
                       const std::function<std::vector<measure::Timing>(std::size_t, std::size_t)>& time,
                       const std::function<Strings(std::size_t)>& describe) {
  constexpr std::size_t block = 500;  // a larger one evens out more drift, and loses more if the process is killed
  const StopGuard guard;
  if (count + known == 0)
    output_.save(data::Table(output_.headers()));  // an empty shard must not look like a missing one
  std::vector<double> noise;
  for (std::size_t first = 0; first < count && !stop_requested(); first += block) {
    data::Table rows(output_.headers());
    std::size_t item = first;
    for (const measure::Timing& timing : time(first, std::min(block, count - first))) {
      Strings cells = describe(item++);
      if (timing.passes < std::min(3, options_.timing.repeats)) continue;
      cells.insert(cells.end(), {hardware_, format_number(timing.median_ms, 6), format_number(timing.spread_ms, 3),
                                 std::to_string(timing.passes), machine_.processor, std::to_string(machine_.threads),
                                 machine_.library, format_number(timing.usage.power_w, 4),
                                 format_number(timing.usage.memory_mb, 5)});
      rows.add_row(std::move(cells));
      noise.push_back(100 * timing.spread_ms / timing.median_ms);
    }
    if (rows.empty()) continue;
    output_.save(rows);
    if (first + block < count) options_.runner.note("saved {} of {}", noise.size(), count);
  }
  std::string text =
      fmt::format("Saved {} for {} in {}", count_of(noise.size(), "new row"), hardware_, output_.path().string());
  if (stop_requested()) throw Interrupted(fmt::format("stopped. {}; the same command measures the rest", text));
  if (known > 0) text += fmt::format(", which had {} of them already", known);
  if (!noise.empty()) text += fmt::format(". The median spread between passes is {:.1f}%", quantile(noise, 0.5));
  return {text + ".\n",
          {{"out", output_.path().string()},
           {"hardware", hardware_},
           {"measured", noise.size()},
           {"known", known},
           {"median_spread_percent", quantile(noise, 0.5)}}};
}

}  // namespace archcast::cli
