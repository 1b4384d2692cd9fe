#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include <optional>
#include "core/statistics.hpp"

namespace archcast::data {

/// What a label depends on besides the architecture.
enum class Per : std::uint8_t { none, task, hardware };
inline constexpr std::array<std::string_view, 3> per_names{"none", "task", "hardware"};

/// "task" or "hardware", as columns, options and messages call it.
inline std::string noun_of(Per per) { return std::string(per_names[static_cast<int>(per)]); }

/// The scale on which a label is learned.
enum class Transform : std::uint8_t { automatic, linear, log, rank };
inline constexpr std::array<std::string_view, 4> transform_names{"auto", "linear", "log", "rank"};

enum class Direction : std::uint8_t { maximize, minimize };
/// Which values are better, as a config says it.
inline constexpr std::array<std::string_view, 2> better_names{"higher", "lower"};
/// The sign that makes more better. It is 0 for no direction.
inline double sign_of(std::optional<Direction> direction) {
  if (!direction) return 0;
  return direction == Direction::maximize ? 1 : -1;
}

inline constexpr const char* accuracy_label = "accuracy";
inline constexpr const char* latency_label = "latency_ms";
/// The peak resident memory of a process that runs a network, less that of the idle runtime.
inline constexpr const char* memory_label = "peak_rss_bytes";
/// 1 for a trial that failed, and 0 for one that was completed.
inline constexpr const char* failure_label = "failure_chance";

/// A measured quantity. Its name ends in its unit, except for an accuracy, which is a fraction or a percentage.
struct LabelSpec {
  std::string name;
  Per per = Per::none;
  Transform transform = Transform::automatic;
  std::optional<Direction> direction;  ///< Only if it was declared, or the label is one of archcast's own.
  /// The bounds that measurements and predictions keep to, as far as they are declared.
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();

  /// Whether it has the name of an accuracy, such as accuracy, val_acc or top1.
  bool is_accuracy() const;
  /// Its direction, or else that of the words in its name, such as "loss" or "auc". This tells a model on which side
  /// runs go wrong, and never sets a goal.
  std::optional<Direction> likely_direction() const;
  /// Whether it is measured on hardware and learned in logarithms, as a latency is.
  bool is_timing() const { return transform == Transform::log && per == Per::hardware; }
  /// With the bounds that its name and these measurements imply, where none is declared. An accuracy lies from 0 to 1
  /// if all of them do, and otherwise to 100. A time, a size or an error is not negative.
  LabelSpec bounded_for(Values measurements) const;
  /// Throws a UserError unless the value is a possible measurement.
  void check(double value) const;

  bool operator==(const LabelSpec&) const = default;
};

/// What archcast knows of a label by its name alone.
LabelSpec default_label(const std::string& name);

/// What is added to a label before its logarithm is taken, since sizes in bytes may be zero.
inline double log_offset(const std::string& label) { return label.ends_with("_bytes") ? 1 : 0; }

}  // namespace archcast::data
