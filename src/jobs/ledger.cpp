#include "jobs/ledger.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/signals.hpp"
#include "io/csv.hpp"
#include "io/store.hpp"
#include "stats/metrics.hpp"

namespace archcast {

Ledger::Ledger(const MeasureOptions& options, Table Database::* table, Strings subject_headers)
    : options_(options),
      machine_(describe_machine(options.timing.compute)),
      lock_(options.out),
      is_store_(position({".h5", ".hdf5"}, extension(options.out))),
      table_(database_.*table),
      headers_(std::move(subject_headers)),
      hardware_(options.hardware.empty() ? fmt::format("{}_b{}", machine_.short_name, options.batch)
                                         : options.hardware) {
  check_output(options.out, {options.table});
  headers_.insert(headers_.end(), {"hardware", "latency_ms", "spread_ms", "passes", "processor", "threads", "library"});
  if (table == &Database::layers) headers_.insert(headers_.end(), {"power_w", "memory_mb"});
  if (!std::filesystem::exists(options.out)) return;
  if (is_store_) {
    database_ = read_store(options.out);
    return;
  }
  table_ = read_csv(options.out, {headers_.front()});
  for (const auto& header : headers_) {
    if (!table_.find(header))
      fail("{}: it holds other data, with no column \"{}\"; name another output", options.out.string(), header);
  }
}

Table Ledger::earlier(std::map<std::string, std::string> settings) const {
  settings.insert({{"processor", machine_.processor}, {"threads", std::to_string(machine_.threads)}});
  const auto hardware = table_.find("hardware");
  Indices rows;
  for (std::size_t row = 0; row < table_.rows(); ++row) {
    if (table_.text(row, hardware) == hardware_) rows.push_back(row);
  }
  for (const auto& [header, value] : settings) {
    const auto column = table_.find(header);
    for (const std::size_t row : rows) {
      if (table_.text(row, column) == value) continue;
      fail("{}: {} was measured with another {} than {}; choose another --hardware", table_.place(row), hardware_,
           header, value);
    }
  }
  return table_.select(rows);
}

void Ledger::save(const Table& rows) {
  table_.append(rows);
  is_store_ ? write_store(options_.out, database_) : write_csv(options_.out, table_);
}

Outcome Ledger::record(std::size_t count, std::size_t known,
                       const std::function<std::vector<Timing>(std::size_t, std::size_t)>& time,
                       const std::function<Strings(std::size_t)>& describe) {
  constexpr std::size_t block = 500;  // a larger one evens out more drift, and loses more if the process is killed
  const StopGuard guard;
  std::vector<double> noise;
  for (std::size_t first = 0; first < count && !stop_requested(); first += block) {
    Table rows(headers_);
    std::size_t item = first;
    for (const Timing& timing : time(first, std::min(block, count - first))) {
      Strings cells = describe(item++);
      if (timing.passes < std::min(3, options_.timing.repeats)) continue;
      cells.insert(cells.end(),
                   {hardware_, format_number(timing.median_ms, 6), format_number(timing.spread_ms, 3),
                    std::to_string(timing.passes), machine_.processor, std::to_string(machine_.threads),
                    machine_.library, format_number(timing.power_w, 4), format_number(timing.memory_mb, 5)});
      rows.add_row(std::move(cells));
      noise.push_back(100 * timing.spread_ms / timing.median_ms);
    }
    if (rows.empty()) continue;
    save(rows);
    if (first + block < count) note("saved {} of {}", noise.size(), count);
  }
  std::string text =
      fmt::format("Saved {} for {} in {}", count_of(noise.size(), "new row"), hardware_, options_.out.string());
  if (stop_requested()) throw Interrupted(fmt::format("stopped. {}; the same command measures the rest", text));
  if (known > 0) text += fmt::format(", which had {} of them already", known);
  if (!noise.empty()) text += fmt::format(". The median spread between passes is {:.1f}%", quantile(noise, 0.5));
  return {text + ".\n",
          {{"out", options_.out.string()},
           {"hardware", hardware_},
           {"measured", noise.size()},
           {"known", known},
           {"median_spread_percent", quantile(noise, 0.5)}}};
}

}  // namespace archcast
