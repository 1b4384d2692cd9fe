#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "core/json.hpp"
#include "space/ofa/ofa.hpp"

namespace archcast::space::ofa {
namespace {

class Parser {
 public:
  explicit Parser(const Space& space) : space_(space), slots_(space.nodes()), stages_(space.shape().stages) {}

  Architecture from_tokens(std::string_view text) const {
    const auto tokens = split(text, '_');
    if (tokens.size() != slots_) {
      fail("{} is not in {}, which takes {} tokens d-k-e joined by \"_\" (this has {}) or a dict of ks, e and d",
           excerpt(text), space_.name(), slots_, tokens.size());
    }
    Architecture result{Choices(slots_, empty_node), {unstated}};
    long depth = 0;
    for (int slot = 0; slot < slots_; ++slot) {
      const auto [d, k, e] = numbers(tokens[slot], slot);
      const int stage = slot / stage_slots;
      if (slot % stage_slots == 0) depth = checked_depth(d, stage);
      if (slot % stage_slots >= depth) {
        if (d == 0 && k == 0 && e == 0) continue;
        fail("slot {} lies past the depth {} of stage {}, so it must be 0-0-0", slot + 1, depth, stage + 1);
      }
      if (d != depth) fail("slot {} says depth {}, but stage {} has depth {}", slot + 1, d, stage + 1, depth);
      result.choices[slot] = operation(k, e, slot);
    }
    return result;
  }

  Architecture from_dict(const Json& dict) const {
    auto ks = list(dict, "ks");
    auto e = list(dict, "e");
    auto d = list(dict, "d");
    // As in OFA's own code, one number stands for all stages or slots.
    if (dict["d"].is_number()) d.assign(stages_, d.front());
    if (dict["ks"].is_number()) ks.assign(dict["e"].is_number() ? slots_ : e.size(), ks.front());
    if (dict["e"].is_number()) e.assign(ks.size(), e.front());
    // OFA holds the depth of a stage of one slot to 1, whatever the dict says of it.
    if (stages_ > stages && (d.size() == stages || d.size() == stages_)) {
      d.resize(stages);
      d.push_back(1);
    }
    if (d.size() != stages_) fail("\"d\" has {} entries, and {} has {} stages", d.size(), space_.name(), stages_);
    for (int stage = 0; stage < stages_; ++stage) checked_depth(d[stage], stage);
    const long used = std::reduce(d.begin(), d.end());
    if (ks.size() != e.size() || (ks.size() != slots_ && ks.size() != used)) {
      fail(R"("ks" and "e" have {} and {} entries; both need {}, or {} for the used slots alone)", ks.size(), e.size(),
           slots_, used);
    }
    Architecture result{Choices(slots_, empty_node), {unstated}};
    for (int slot = 0, next = 0; slot < slots_; ++slot) {
      if (slot % stage_slots >= d[slot / stage_slots]) continue;
      const int entry = ks.size() == slots_ ? slot : next++;
      result.choices[slot] = operation(ks[entry], e[entry], slot);
    }
    for (const auto& [key, value] : dict.items()) {
      if (!value.is_null()) read_other_key(dict, key, result.numbers.front());
    }
    return result;
  }

 private:
  /// Takes a resolution, and checks a width. A key that may be one of those is never passed over.
  void read_other_key(const Json& dict, const std::string& key, double& resolution) const {
    const std::string name = replace_all(replace_all(key, "-", "_"), " ", "_");
    if (names_resolution(name)) {
      const auto sides = list(dict, key);
      if (sides.empty() || sides.front() <= 0 || std::ranges::count(sides, sides.front()) != sides.size())
        fail("\"{}\" must be one positive number", key);
      if (resolution != unstated && resolution != sides.front())
        fail("\"{}\" is {}, but another key gives the resolution as {}", key, sides.front(), resolution);
      resolution = static_cast<double>(sides.front());
    } else if (names_width(name)) {
      // OFA's "wid" is a position in a list of widths, and each of its supernets has only one.
      for (const Json& width : dict[key]) {
        if (!width.is_number()) fail("\"{}\" must be a number", key);
        if (name != "wid" || width != 0)
          with_place([&] { return fmt::format("the key \"{}\"", key); }, [&] { space_.check_width(width); });
      }
    } else if (std::ranges::any_of(
                   split(name, '_'),
                   [](auto word) { return position({"size", "res", "resolution", "width"}, word).has_value(); }) &&
               name != "batch_size") {
      fail(R"(the key {} may be a resolution or a width; call it "r" or "w" if so, and otherwise take it out)",
           excerpt(key));
    }
  }

  static std::array<long, 3> numbers(std::string_view token, int slot) {
    if (token.size() == 5 && token[1] == '-' && token[3] == '-' &&
        std::ranges::all_of(token, [](char c) { return c == '-' || (c >= '0' && c <= '9'); })) {
      return {token[0] - '0', token[2] - '0', token[4] - '0'};
    }
    const auto parts = split(token, '-');
    std::array<long, 3> result{};
    for (std::size_t i = 0; i < result.size(); ++i) {
      const auto value = parts.size() == result.size() ? parse_integer(parts[i]) : std::nullopt;
      if (!value) fail("{} in slot {} is not depth-kernel-expansion, such as 2-3-4", excerpt(token), slot + 1);
      result[i] = *value;
    }
    return result;
  }

  /// A null, which may stand in a skipped slot, reads as 0.
  static std::vector<long> list(const Json& dict, const std::string& key) {
    if (!dict.contains(key)) fail("the dict has no \"{}\"; it needs ks, e and d", key);
    if (dict[key].is_null())
      fail("\"{}\" is None, so the {} must be stated; write those that your supernet is fixed to", key,
           key == "ks" ? "kernels" : (key == "e" ? "expansions" : "depths"));
    std::vector<long> values;
    for (const Json& item : dict[key]) {
      const double value = item.is_number() ? item.get<double>() : (item.is_null() ? 0 : 0.5);
      if (value != std::floor(value) || std::abs(value) > 1e6) {
        fail("\"{}\" holds {}, which is not a whole number in range", key, excerpt(dump(item, -1)));
      }
      values.push_back(static_cast<long>(value));
    }
    return values;
  }

  int choice(const char* what, long value, const std::array<int, 3>& allowed, const char* part, int index) const {
    const auto* const found = std::ranges::find(allowed, value);
    if (found != allowed.end()) return static_cast<int>(found - allowed.begin());
    fail("{} {} in {} {} is not in {} ({}, {} or {})", what, value, part, index + 1, space_.name(), allowed[0],
         allowed[1], allowed[2]);
  }

  long checked_depth(long depth, int stage) const {
    if (stage < stages) return depths[choice("depth", depth, depths, "stage", stage)];
    if (depth != 1) fail("the last stage of {} has depth 1, not {}", space_.name(), depth);
    return depth;
  }

  std::int16_t operation(long kernel, long expansion, int slot) const {
    const int row = choice("kernel", kernel, kernels, "slot", slot);
    return (3 * row) + choice("expansion", expansion, expansions, "slot", slot);
  }

  const Space& space_;
  int slots_;
  int stages_;
};

}  // namespace

Architecture parse(std::string_view text, const Space& space) {
  text = trim(text);
  const Parser parser(space);
  return text.starts_with('{') ? parser.from_dict(parse_literal(lower(text))) : parser.from_tokens(text);
}

std::string format_dict(const Architecture& architecture) {
  Json dict;
  for (const int op : architecture.choices) {
    dict["ks"].push_back(kernel_of(std::max(op, 0)));
    dict["e"].push_back(expansion_of(std::max(op, 0)));
  }
  for (int stage = 0; stage * stage_slots < architecture.choices.size(); ++stage)
    dict["d"].push_back(depth_of(architecture.choices, stage));
  dict["r"] = Json::array({static_cast<int>(architecture.numbers.front())});
  return dump(dict, -1);
}

}  // namespace archcast::space::ofa
