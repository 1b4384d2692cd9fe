#include "data/label_spec.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"

namespace archcast::data {

namespace {

bool has_any_part(const std::string& name, const Strings& known) {
  return std::ranges::any_of(split(name, '_'),
                             [&](std::string_view part) { return position(known, part).has_value(); });
}

/// scikit-learn negates an error to make it a score, and says "neg".
bool sounds_like_a_merit(const std::string& name) {
  return has_any_part(name, {"throughput", "fps", "images", "samples", "tokens", "speedup", "efficiency", "accuracy",
                             "acc", "neg", "auc", "f1", "r2", "dice", "iou", "miou", "bleu", "reward", "recall"});
}

bool sounds_like_a_cost(const std::string& name) {
  // A rate such as images_per_s ends in a unit of time, but more of it is better.
  return !sounds_like_a_merit(name) &&
         has_any_part(
             name, {"error",  "err",   "errrate", "loss",    "perplexity", "ppl",      "wer",        "cer",    "mae",
                    "mse",    "rmse",  "fid",     "latency", "time",       "duration", "runtime",    "energy", "power",
                    "memory", "size",  "cost",    "macs",    "flops",      "params",   "parameters", "s",      "ms",
                    "us",     "hours", "j",       "mj",      "w",          "mb",       "kb",         "bytes"});
}

}  // namespace

bool LabelSpec::is_accuracy() const {
  return std::ranges::any_of(std::array{"_accuracy", "_acc", "_top1", "_top_1", "_top5", "_top_5"},
                             [&](const char* ending) { return ('_' + name).ends_with(ending); });
}

std::optional<Direction> LabelSpec::likely_direction() const {
  if (direction) return direction;
  if (sounds_like_a_merit(name)) return Direction::maximize;
  return sounds_like_a_cost(name) ? std::optional(Direction::minimize) : std::nullopt;
}

LabelSpec LabelSpec::bounded_for(Values measurements) const {
  const auto all_within = [&](double bound) {
    return std::ranges::none_of(measurements, [&](double value) { return value < 0 || value > bound; });
  };
  LabelSpec bounded = *this;
  // A loss, such as the negative log of a density, may well be negative.
  const bool is_amount = sounds_like_a_cost(name) && name.find("loss") == std::string::npos;
  const bool is_share = is_accuracy() && all_within(100);
  if (std::isinf(least) && (transform == Transform::log || is_share || (is_amount && all_within(INFINITY))))
    bounded.least = 0;
  if (std::isinf(most) && is_share) bounded.most = all_within(1) ? 1 : 100;
  return bounded;
}

void LabelSpec::check(double value) const {
  if ((transform == Transform::log || name == latency_label) && value <= 0)
    fail("{} must be above zero, and is {}; leave the cell blank if it was not measured", name, value);
  if (std::abs(value) > 1e100) fail("{} is too large to be a measurement; for a run that diverged, write 1e100", value);
  if (name == accuracy_label && std::isinf(least) && std::isinf(most) && (value < 0 || value > 100))
    fail("{} is not a percentage from 0 to 100", value);
  if (value < least || value > most) fail("{} is not within the bounds of {}, {} to {}", value, name, least, most);
}

LabelSpec default_label(const std::string& name) {
  if (name == accuracy_label) return {name, Per::task, Transform::automatic, Direction::maximize};
  if (name == failure_label) return {name, Per::none, Transform::linear, Direction::minimize, 0, 1};
  if (name == latency_label || name == memory_label || name == "power_w" || name == "memory_mb")
    return {name, Per::hardware, Transform::log, Direction::minimize};
  LabelSpec label{name};
  if (label.is_accuracy()) label.direction = Direction::maximize;
  if (position({"macs", "params", "parameters", "weight_bytes", "peak_memory_bytes", "workspace_bytes", "io_bytes"},
               name))
    label.direction = Direction::minimize;
  return label;
}

}  // namespace archcast::data
