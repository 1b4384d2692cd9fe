#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace archcast {

/// What a label depends on besides the architecture.
enum class Context : std::uint8_t { none, task, hardware };
inline constexpr std::array<std::string_view, 3> context_names{"none", "task", "hardware"};

/// The scale on which a label is learned.
enum class Transform : std::uint8_t { automatic, linear, log, rank };
inline constexpr std::array<std::string_view, 4> transform_names{"auto", "linear", "log", "rank"};

enum class Better : std::uint8_t { higher, lower };
inline constexpr std::array<std::string_view, 2> better_names{"higher", "lower"};

struct LabelSpec {
  std::string name;
  Context per = Context::none;
  Transform transform = Transform::automatic;
  Better better = Better::higher;

  bool is_percent() const { return name == "accuracy"; }
  bool operator==(const LabelSpec&) const = default;
};

/// What archcast knows of a label by its name alone.
inline LabelSpec default_label(const std::string& name) {
  if (name == "accuracy") return {name, Context::task};
  if (name == "latency_ms" || name == "power_w" || name == "memory_mb") {
    return {name, Context::hardware, Transform::log, Better::lower};
  }
  return {name};
}

}  // namespace archcast
