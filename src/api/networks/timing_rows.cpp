#include "api/networks/timing_rows.hpp"

#include "data/label_spec.hpp"
#include "data/model_inputs.hpp"

namespace archcast::api {
namespace {

std::map<std::string, Value> timing_cells(const measure::Timing& timing, bool fastest) {
  return {{data::latency_label, Value::rounded(fastest ? timing.fastest_ms : timing.median_ms, 6)},
          {"spread_ms", Value::rounded(timing.spread_ms, 3)},
          {"passes", timing.passes},
          {data::memory_label, Value(timing.peak_rss_bytes, Value::Type::integer)},
          {"power_w", Value::rounded(timing.usage.power_w, 4)},
          {"memory_mb", Value::rounded(timing.usage.memory_mb, 5)}};
}

}  // namespace

Strings with_timing_headers(Strings headers, bool layers) {
  headers.insert(headers.end(), {"hardware", "latency_ms", "spread_ms", "passes", "processor", "threads", "library"});
  if (layers) headers.insert(headers.end(), {"power_w", "memory_mb"});
  if (!layers) headers.emplace_back(data::memory_label);
  return headers;
}

void drop_blank_columns(data::Frame& rows) {
  rows.keep_columns([&](std::size_t column) {
    const std::string& key = rows.keys()[column];
    const bool is_optional = key == data::memory_label || (key != data::input_shape_column &&
                                                           std::ranges::count(data::model_input_columns, key) > 0);
    return !is_optional || !std::ranges::all_of(rows.cells(column), &Value::blank);
  });
}

std::string hardware_name(const TimingRequest& request, const measure::Machine& machine) {
  return request.hardware.empty() ? fmt::format("{}_b{}", machine.short_name, request.batch) : request.hardware;
}

std::map<std::string, std::string> machine_cells(const measure::Machine& machine, bool fastest) {
  return {{"processor", machine.processor}, {"threads", machine.threads == 0 ? "" : std::to_string(machine.threads)},
          {"library", machine.library},     {"runtime", machine.runtime},
          {"provider", machine.provider},   {"pass", fastest ? "fastest" : ""}};
}

void add_timing(data::Frame& rows, Cells subject, const measure::Timing& timing, bool fastest) {
  rows.add_row(std::move(subject));
  for (const auto& [header, cell] : timing_cells(timing, fastest)) {
    if (const auto column = rows.find(header)) rows.set(rows.rows() - 1, *column, cell);
  }
}

void add_machine(data::Frame& rows, const TimingRequest& request, const measure::Machine& machine) {
  for (const auto& [header, value] : machine_cells(machine, request.fastest)) {
    if (!value.empty()) rows.fill_column(header, header == "threads" ? Value(machine.threads) : Value(value));
  }
  rows.fill_column("hardware", hardware_name(request, machine));
}

}  // namespace archcast::api
