#include "data/label_spec.hpp"

#include "core/error.hpp"

namespace archcast::data {

void LabelSpec::check(double value) const {
  if ((transform == Transform::log || name == latency_label) && value <= 0)
    fail("{} must be above zero, and is {}; leave the cell blank if it was not measured", name, value);
  if (std::abs(value) > 1e30) fail("{} is too large to be a measurement", value);
  if (value < least() || value > most()) fail("{} is not a percentage from 0 to 100", value);
}

LabelSpec default_label(const std::string& name) {
  if (name == accuracy_label) return {name, Per::task};
  if (name == latency_label || name == "power_w" || name == "memory_mb")
    return {name, Per::hardware, Transform::log, Better::lower};
  return {name};
}

}  // namespace archcast::data
