#pragma once

#include <algorithm>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>

#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace archcast::io {

struct Bounds {
  double least = 0;
  double most = 1e9;
};

/// On one line, as in {low: 2, high: 6}. Text that would be read as another type gets quotes.
std::string format_yaml(const Json& value);

/// Where a config comes from. Each source overrides those before it, and any may be missing.
struct ConfigSources {
  Path file;
  Strings overrides;             ///< KEY=VALUE, where VALUE is YAML. Messages call them by option_name("set").
  Json values = Json::object();  ///< By dotted keys.
};

/// A YAML config with its command-line overrides, read key by key into typed values. Keys are dotted paths.
/// Each read() leaves its argument alone if the key is absent or null, and records the value that results.
/// Mistakes are collected, and finish() reports them all at once.
class Settings {
 public:
  explicit Settings(const ConfigSources& sources);

  void read(const std::string& key, bool& value);
  void read(const std::string& key, int& value, Bounds bounds = {1});
  void read(const std::string& key, std::uint64_t& value);
  void read(const std::string& key, double& value, Bounds bounds = {});
  void read(const std::string& key, std::string& value);
  /// A list, or one item.
  void read(const std::string& key, Strings& value);
  /// Relative to the file, or in an override to the working directory. A leading ~ or $ARCHCAST_DATA is expanded.
  void read(const std::string& key, Paths& value);
  template <typename Enum>
  void read(const std::string& key, Enum& value, std::span<const std::string_view> names) {
    value = static_cast<Enum>(read_choice(key, static_cast<std::size_t>(value), names));
  }

  /// All that stands at and below the key, with the types that YAML gives its plain values. Null if the key is absent.
  Json read_tree(const std::string& key);

  bool has(const std::string& key) const { return entries_.contains(key) && !entries_.at(key).value.is_null(); }
  /// The same for a key that has no default, and so is not read unless it is there. It counts as a known key.
  bool is_given(const std::string& key) { return take(key) != nullptr; }
  bool is_list(const std::string& key) const { return has(key) && entries_.at(key).value.is_array(); }
  /// The keys of the map at `key`. None if it is anything else.
  /// With `with_dots`, a name such as "input.1" is one name, and not a map within the map.
  Strings members(const std::string& key, bool with_dots = false);
  /// Records a mistake in the value at `key`.
  void reject(const std::string& key, const std::string& why);
  /// Throws a UserError if there were mistakes, or if the `whole` config has been read, keys that nothing read.
  void finish(bool whole = true);
  /// Every key that was read, with its value, as YAML.
  std::string resolved() const;
  /// The same as one map with dotted keys.
  const Json& values() const { return values_; }

 private:
  struct Entry {
    Json value;  ///< Null, a string, a list of strings, or an empty object for a map.
    Json typed;  ///< The same, with numbers and truth values that are not in quotes as such.
    std::string place;
    Path base;
    std::size_t order = 0;
  };
  struct Loader;

  const Entry* take(const std::string& key);
  std::optional<std::string> scalar(const std::string& key);
  std::optional<double> number(const std::string& key, Bounds bounds, bool whole);
  std::size_t read_choice(const std::string& key, std::size_t value, std::span<const std::string_view> names);
  void record(const std::string& key, Json value) { values_[key] = std::move(value); }

  std::string file_;
  std::map<std::string, Entry> entries_;
  std::set<std::string> known_;
  Strings mistakes_;
  Json values_;
};

}  // namespace archcast::io
