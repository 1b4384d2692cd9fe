#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.hpp"
#include "space/ofa/resnet.hpp"
#include "space/settings.hpp"

namespace archcast::space::resnet {
namespace {

constexpr std::size_t block_count = node_count - stem_nodes - stages;

/// As in OFA's own code, one number stands for a whole list. A null, which may stand for a skipped block, reads as 0.
std::vector<double> list_in(const Json& dict, const std::string& key, std::size_t size) {
  if (!dict.contains(key) || dict[key].is_null()) fail(R"(the dict has no "{}"; ofa-resnet50 needs d, e and w)", key);
  if (dict[key].is_number()) return std::vector(size, dict[key].get<double>());
  std::vector<double> values;
  for (const Json& item : dict[key]) values.push_back(item.is_null() ? 0 : number_in(item, "each of " + key));
  if (values.size() != size) fail(R"("{}" has {} entries, and ofa-resnet50 needs {})", key, values.size(), size);
  return values;
}

Json dict_of_string(std::string_view text) {
  Json dict = Json::object();
  for (const std::string_view part : split(text, '_')) {
    if (part.empty() || !position({"d", "e", "w"}, part.substr(0, 1)))
      fail(
          "{} is not in ofa-resnet50, which takes a dict of d, e and w, or a string such as "
          "d0-0-1-2-0_e0.2-…_w0-1-2-2-1-0",
          excerpt(text));
    dict[std::string(part.substr(0, 1))] = split(part.substr(1), '-');
  }
  return dict;
}

/// One of 0, 1 and 2.
int index_in(const std::vector<double>& list, std::size_t at, const char* key) {
  if (list[at] != 0 && list[at] != 1 && list[at] != 2)
    fail(R"(entry {} of "{}" is {}, and ofa-resnet50 takes 0, 1 or 2)", at + 1, key, list[at]);
  return static_cast<int>(list[at]);
}

}  // namespace

Subnet Subnet::of(const Choices& choices) {
  const auto width_at = [&](int node) { return static_cast<double>(choices[node] - first_width); };
  Subnet subnet{.d = {choices[stem_residual_node] == empty_node ? 0.0 : most_depth},
                .w = {width_at(stem_width_node), width_at(stem_end_node)}};
  for (int stage = 0; stage < stages; ++stage) {
    subnet.w.push_back(width_at(width_node(stage)));
    subnet.d.push_back(most_depth);
    for (int node = width_node(stage) + 1; node < width_node(stage + 1); ++node) {
      subnet.e.push_back(choices[node] == empty_node ? 0 : expansions[choices[node]]);
      if (choices[node] == empty_node) --subnet.d.back();
    }
  }
  return subnet;
}

Choices Subnet::choices() const {
  Choices result(node_count, empty_node);
  result[stem_width_node] = first_width + index_in(w, 0, "w");
  result[stem_end_node] = first_width + index_in(w, 1, "w");
  if (index_in(d, 0, "d") == most_depth) result[stem_residual_node] = stem_residual;
  for (int stage = 0; stage < stages; ++stage) {
    result[width_node(stage)] = first_width + index_in(w, stage + 2, "w");
    for (int block = 0; block < base_blocks[stage] + index_in(d, stage + 1, "d"); ++block) {
      const int node = width_node(stage) + 1 + block;
      const int entry = node - stem_nodes - stage - 1;
      const auto* const found = std::ranges::find(expansions, e[entry]);
      if (found == expansions.end())
        fail(R"(entry {} of "e" is {}, and ofa-resnet50 takes {})", entry + 1, e[entry], fmt::join(expansions, ", "));
      result[node] = static_cast<std::int16_t>(found - expansions.begin());
    }
  }
  return result;
}

Architecture parse(std::string_view text) {
  const std::string plain = lower(trim(text));
  const Json dict = plain.starts_with('{') ? parse_literal(plain) : dict_of_string(plain);
  const Subnet subnet{list_in(dict, "d", 1 + stages), list_in(dict, "e", block_count), list_in(dict, "w", 2 + stages)};
  Architecture result{subnet.choices(), {unstated}};
  for (const auto& [key, value] : dict.items()) {
    if (!names_resolution(key) || value.is_null()) continue;
    for (const double side : numbers_in(value, key)) {
      if (result.numbers.front() != unstated && result.numbers.front() != side)
        fail("the dict gives the resolution as both {} and {}", result.numbers.front(), side);
      result.numbers.front() = side;
    }
  }
  return result;
}

std::string format(const Choices& choices) {
  const Subnet subnet = Subnet::of(choices);
  return fmt::format("d{}_e{}_w{}", fmt::join(subnet.d, "-"), fmt::join(subnet.e, "-"), fmt::join(subnet.w, "-"));
}

std::string format_dict(const Architecture& architecture) {
  Subnet subnet = Subnet::of(architecture.choices);
  std::ranges::replace(subnet.e, 0, expansions.front());
  return fmt::format(R"({{"d":[{}],"e":[{}],"w":[{}],"r":[{}]}})", fmt::join(subnet.d, ","), fmt::join(subnet.e, ","),
                     fmt::join(subnet.w, ","), architecture.numbers.front());
}

}  // namespace archcast::space::resnet
