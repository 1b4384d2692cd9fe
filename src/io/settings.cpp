#include "io/settings.hpp"

#include <cstdlib>
#include <ranges>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/value.hpp"
#include "io/yaml.hpp"

namespace archcast::io {
namespace {

/// What yaml-cpp gives a scalar that stands in quotes.
constexpr const char* quoted_tag = "!";

void emit(YAML::Emitter& out, const Json& value) {
  if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& [key, item] : value.items()) {
      emit(out << YAML::Key, key);
      emit(out << YAML::Value, item);
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    out << YAML::Flow << YAML::BeginSeq;
    for (const Json& item : value) emit(out, item);
    out << YAML::EndSeq;
  } else if (value.is_null()) {
    out << YAML::Null;
  } else if (!value.is_string()) {
    out << value.dump();
  } else if (const auto& text = value.get_ref<const std::string&>();
             parse_number(text) || Value::read(text).type() != Value::Type::text) {
    out << YAML::DoubleQuoted << text;
  } else {
    out << text;
  }
}

YAML::Node to_node(const Json& value) {
  if (value.is_null()) return YAML::Node(YAML::NodeType::Null);
  if (value.is_primitive()) {
    YAML::Node scalar(value.is_string() ? value.get<std::string>() : value.dump());
    if (value.is_string()) scalar.SetTag(quoted_tag);
    return scalar;
  }
  YAML::Node node(value.is_array() ? YAML::NodeType::Sequence : YAML::NodeType::Map);
  for (const auto& [key, item] : value.items())
    value.is_array() ? node.push_back(to_node(item)) : node.force_insert(key, to_node(item));
  return node;
}

Json typed_scalar(const YAML::Node& node) {
  if (node.IsNull()) return nullptr;
  const Value value = Value::read(node.Scalar());
  return node.Tag() == quoted_tag || (!value.number() && value.type() != Value::Type::truth) ? Json(node.Scalar())
                                                                                             : value.json();
}

}  // namespace

std::string format_yaml(const Json& value) {
  YAML::Emitter out;
  out.SetMapFormat(YAML::Flow);
  emit(out, value);
  return out.c_str();
}

/// Flattens one YAML document into entries.
struct Settings::Loader {
  Settings& settings;
  std::string source;
  bool has_lines;
  Path base;
  std::set<std::string> seen;
  long budget = limits::yaml_values;  // aliases can make a small file stand for a huge tree

  void load(const std::string& text, const std::string& key) {
    try {
      const YAML::Node root = parse_yaml(text);
      if (key.empty() && !root.IsMap())
        fail("{}: a config is a map of keys, such as \"data: {{table: mine.csv}}\"", source);
      add(root, key, root.Mark());
    } catch (const YAML::Exception& error) {
      const bool tight = !has_lines && text.find(':') != std::string::npos && text.find(": ") == std::string::npos;
      fail("{}: not valid YAML: {}{}", place(error.mark), error.msg, tight ? "; a colon needs a space after it" : "");
    }
  }

  std::string place(const YAML::Mark& mark) const {
    return has_lines && !mark.is_null() ? fmt::format("{}, line {}", source, mark.line + 1) : source;
  }

  void spend(const YAML::Node& node, const YAML::Mark& mark) {
    budget -= 1 + static_cast<long>(node.IsScalar() ? node.Scalar().size() / 100 : 0);
    if (budget < 0) fail("{}: the config is too large, with its aliases written out", place(mark));
  }

  void add(const YAML::Node& node, const std::string& key, const YAML::Mark& mark) {
    spend(node, mark);
    if (key.size() > 500) fail("{}: the config is too deeply nested", place(mark));
    if (!seen.insert(key).second && !node.IsMap()) fail("{}: the key \"{}\" is given twice", place(mark), key);
    Entry entry{.place = place(mark), .base = base, .order = settings.entries_.size()};
    if (node.IsMap()) entry.value = entry.typed = Json::object();
    if (node.IsScalar()) std::tie(entry.value, entry.typed) = std::pair(node.Scalar(), typed_scalar(node));
    if (node.IsSequence()) {
      entry.value = entry.typed = Json::array();
      for (const YAML::Node& item : node) {
        const bool is_choice_of_none = item.IsNull() && key.starts_with("space.variables.");
        if (!item.IsScalar() && !is_choice_of_none)
          fail("{}: the items of \"{}\" must be plain values", place(item.Mark()), key);
        spend(item, mark);
        entry.value.push_back(item.Scalar());
        entry.typed.push_back(typed_scalar(item));
      }
    }
    if (!key.empty()) replace(key, std::move(entry));
    if (!node.IsMap()) return;
    for (const auto& item : node) {
      // YAML takes {a:b} for one key with no value.
      if (const std::string& name = item.first.Scalar(); item.second.IsNull() && name.find(':') != std::string::npos)
        fail("{}: {} needs a space after its colon, as in {{{}}}", place(item.first.Mark()), excerpt(name),
             std::string(name).insert(name.find(':') + 1, " "));
      add(item.second, (key.empty() ? "" : key + '.') + item.first.Scalar(), item.first.Mark());
    }
  }

  /// A map merges into one that is there. Anything else replaces what stood at, above or below its key.
  void replace(const std::string& key, Entry entry) const {
    auto& entries = settings.entries_;
    if (!entry.value.is_object()) entries.erase(entries.lower_bound(key + '.'), entries.lower_bound(key + '/'));
    for (auto dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1)) {
      Entry& parent = entries[key.substr(0, dot)];
      if (!parent.value.is_object()) parent = {Json::object(), Json::object(), entry.place, base, entry.order};
    }
    entries[key] = std::move(entry);
  }
};

Settings::Settings(const ConfigSources& sources) : file_(sources.file.string()) {
  const auto& [file, overrides, values] = sources;
  if (!file.empty()) Loader{*this, file_, true, file.parent_path()}.load(read_text(file, limits::record_bytes), "");
  for (const std::string& text : overrides) {
    const auto equals = text.find('=');
    if (equals == std::string::npos || equals == 0) fail("{} {}: expected KEY=VALUE", option_name("set"), text);
    Loader{*this, option_name("set") + ' ' + text, false}.load(text.substr(equals + 1),
                                                               std::string(trim(text.substr(0, equals))));
  }
  for (const auto& [key, value] : values.items())
    Loader{*this, option_name("set") + ' ' + key, false}.add(to_node(value), key, YAML::Mark::null_mark());
}

const Settings::Entry* Settings::take(const std::string& key) {
  known_.insert(key);
  const auto entry = entries_.find(key);
  return entry == entries_.end() || entry->second.value.is_null() ? nullptr : &entry->second;
}

std::optional<std::string> Settings::scalar(const std::string& key) {
  const Entry* entry = take(key);
  if (entry == nullptr) return std::nullopt;
  if (entry->value.is_string()) return entry->value.get<std::string>();
  reject(key, "must be a single value, not a list or map");
  return std::nullopt;
}

std::optional<double> Settings::number(const std::string& key, Bounds bounds, bool whole) {
  const auto text = scalar(key);
  if (!text) return std::nullopt;
  const auto value = parse_number(*text);
  if (value && *value >= bounds.least && *value <= bounds.most && (!whole || parse_integer(*text))) return value;
  reject(key, fmt::format("must be a {}number from {:g} to {:g}, not {}", whole ? "whole " : "", bounds.least,
                          bounds.most, excerpt(*text)));
  return std::nullopt;
}

void Settings::read(const std::string& key, bool& value) {
  const auto text = scalar(key);
  if (text && !YAML::convert<bool>::decode(YAML::Node(*text), value))
    reject(key, "must be true or false, not " + excerpt(*text));
  record(key, value);
}

void Settings::read(const std::string& key, int& value, Bounds bounds) {
  value = static_cast<int>(number(key, bounds, true).value_or(value));
  record(key, value);
}

void Settings::read(const std::string& key, std::uint64_t& value) {
  value = static_cast<std::uint64_t>(number(key, {0, 1e15}, true).value_or(value));
  record(key, value);
}

void Settings::read(const std::string& key, double& value, Bounds bounds) {
  value = number(key, bounds, false).value_or(value);
  record(key, value);
}

void Settings::read(const std::string& key, std::string& value) {
  value = scalar(key).value_or(value);
  record(key, value);
}

void Settings::read(const std::string& key, Strings& value) {
  if (const Entry* entry = take(key); entry != nullptr && entry->value.is_array()) {
    value = entry->value.get<Strings>();
  } else if (const auto one = scalar(key)) {
    value = {*one};
  }
  record(key, value);
}

void Settings::read(const std::string& key, Paths& value) {
  Strings names;
  read(key, names);
  for (std::string& name : names) {
    for (const auto& [prefix, variable] : {std::pair("~", "HOME"), {"$ARCHCAST_DATA", "ARCHCAST_DATA"}}) {
      if (name != prefix && !name.starts_with(prefix + std::string("/"))) continue;
      const char* folder = std::getenv(variable);
      if (folder == nullptr || *folder == 0) {
        reject(key, fmt::format("is {}, but {} is not set. Name your own data with {} {}=PATH, or get the public "
                                "data as datasets/README.md says",
                                name, variable, option_name("set"), key));
      } else {
        name.replace(0, std::string_view(prefix).size(), std::filesystem::absolute(folder).string());
      }
    }
    const Path path = find_shipped(entries_.at(key).base / name);
    std::error_code ignored;
    name = std::filesystem::absolute(path.empty() ? "." : path, ignored).lexically_normal().string();
    value.push_back(std::filesystem::exists(path.lexically_normal(), ignored) ? path.lexically_normal() : path);
  }
  record(key, names);
}

std::size_t Settings::read_choice(const std::string& key, std::size_t value, std::span<const std::string_view> names) {
  const Strings choices(names.begin(), names.end());
  if (const auto text = scalar(key)) {
    const auto chosen = position(choices, lower(*text));
    if (!chosen) reject(key, fmt::format("must be {}, not {}", listing(choices), excerpt(*text)));
    value = chosen.value_or(value);
  }
  record(key, choices[value]);
  return value;
}

Json Settings::read_tree(const std::string& key) {
  const Entry* entry = take(key);
  if (entry == nullptr) return {};
  Json tree = entry->typed;
  if (!tree.is_object()) record(key, tree);
  for (const std::string& name : members(key)) tree[name] = read_tree(fmt::format("{}.{}", key, name));
  return tree;
}

Strings Settings::members(const std::string& key, bool with_dots) {
  known_.insert(key + ".NAME");
  Strings names;
  // "/" is the character after ".".
  for (const auto& [name, entry] :
       std::ranges::subrange(entries_.lower_bound(key + '.'), entries_.lower_bound(key + '/'))) {
    if (with_dots || name.find('.', key.size() + 1) == std::string::npos) names.push_back(name);
  }
  std::ranges::stable_sort(names, {}, [&](const std::string& name) { return entries_.at(name).order; });
  for (std::string& name : names) name.erase(0, key.size() + 1);
  return names;
}

void Settings::reject(const std::string& key, const std::string& why) {
  const auto entry = entries_.find(key);
  mistakes_.push_back(fmt::format("{}: \"{}\" {}", entry == entries_.end() ? file_ : entry->second.place, key, why));
}

void Settings::finish(bool whole) {
  std::set<std::string> sections;
  for (const std::string& key : known_) {
    for (auto dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1))
      sections.insert(key.substr(0, dot));
  }
  Strings candidates(sections.begin(), sections.end());
  candidates.insert(candidates.end(), known_.begin(), known_.end());
  Strings unknown;
  for (const auto& [key, entry] : entries_) {
    if (!whole || known_.contains(key)) continue;
    if (sections.contains(key)) {
      if (!entry.value.is_null() && !entry.value.is_object()) reject(key, "must be a map of keys");
      continue;
    }
    const std::string parent = key.substr(0, key.rfind('.'));
    if (parent != key && !sections.contains(parent)) continue;  // its section has been named already
    std::string hint = did_you_mean(key, candidates);
    const auto moved = std::ranges::find_if(
        known_, [&](const std::string& name) { return ('.' + name).ends_with('.' + key.substr(key.rfind('.') + 1)); });
    if (hint.empty() && moved != known_.end()) hint = did_you_mean(*moved, {*moved});
    unknown.push_back(fmt::format("{}: unknown key \"{}\"{}", entry.place, key, hint));
  }
  unknown.insert(unknown.end(), mistakes_.begin(), mistakes_.end());
  if (!unknown.empty()) throw UserError(join(unknown, "\nerror: "));
}

std::string Settings::resolved() const {
  Json tree;
  for (const auto& [key, value] : values_.items()) {
    Json* node = &tree;
    for (const auto part : split(key, '.')) node = &(*node)[std::string(part)];
    *node = value;
  }
  YAML::Emitter out;
  emit(out, tree);
  return std::string(out.c_str()) + '\n';
}

}  // namespace archcast::io
