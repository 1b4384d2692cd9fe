#include "data/label_spec.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace archcast::data {

namespace {

bool sounds_like_a_cost(const std::string& name) {
  const auto parts = split(name, '_');
  const auto has_any = [&](const Strings& known) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return position(known, part).has_value(); });
  };
  // A rate such as images_per_s ends in a unit of time, but more of it is better.
  if (has_any({"throughput", "fps", "images", "samples", "tokens", "speedup", "efficiency", "accuracy", "acc"}))
    return false;
  return has_any({"error",  "err",   "errrate", "loss",    "perplexity", "ppl",      "wer",        "cer",    "mae",
                  "mse",    "rmse",  "fid",     "latency", "time",       "duration", "runtime",    "energy", "power",
                  "memory", "size",  "cost",    "macs",    "flops",      "params",   "parameters", "s",      "ms",
                  "us",     "hours", "j",       "mj",      "w",          "mb",       "kb",         "bytes"});
}

}  // namespace

void LabelSpec::check(double value) const {
  if ((transform == Transform::log || name == latency_label) && value <= 0)
    fail("{} must be above zero, and is {}; leave the cell blank if it was not measured", name, value);
  if (std::abs(value) > 1e30) fail("{} is too large to be a measurement", value);
  if (value < least() || value > most())
    fail("{} is not a {} from 0 to {}", value, is_percent() ? "percentage" : "chance", most());
}

LabelSpec default_label(const std::string& name) {
  if (name == accuracy_label) return {name, Per::task};
  if (name == failure_label) return {name, Per::none, Transform::linear, Better::lower};
  if (name == latency_label || name == "power_w" || name == "memory_mb")
    return {name, Per::hardware, Transform::log, Better::lower};
  return {.name = name, .better = sounds_like_a_cost(name) ? Better::lower : Better::higher};
}

}  // namespace archcast::data
