#include "space/transformer/keys.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "space/columns/column_space.hpp"
#include "space/settings.hpp"
#include "space/transformer/transformer.hpp"

namespace archcast::space {
namespace {

using Design = TransformerDesign;

constexpr int most_size = 1'000'000;

/// The keys that become a column if they list several values.
const std::map<std::string, std::int64_t Design::*> varying_numbers{{"head_size", &Design::head_size},
                                                                    {"kv_heads", &Design::kv_heads}};
const std::map<std::string, bool Design::*> varying_flags{{"bias", &Design::bias}, {"gated", &Design::gated}};

/// GPT-2's, BERT's or ViT's design.
Json defaults_of(Design::Family family) {
  Json defaults{{"mlp_ratio", 4}, {"head_size", 64}, {"kv_heads", 0},          {"gated", false},
                {"bias", true},   {"norm", "layer"}, {"positions", "learned"}, {"batch", 1}};
  if (family == Design::Family::vision) {
    defaults.update({{"head", "classes"}, {"classes", 1000}, {"image_size", 224}, {"patch_size", 16}});
  } else if (family == Design::Family::encoder) {
    defaults.update({{"head", "pooler"},
                     {"classes", 2},
                     {"vocabulary", 30'522},
                     {"context", 512},
                     {"tied", true},
                     {"token_types", 2},
                     {"tokens", 128}});
  } else {
    defaults.update({{"head", "tokens"},
                     {"classes", 2},
                     {"vocabulary", 50'257},
                     {"context", 1024},
                     {"tied", true},
                     {"tokens", 1024},
                     {"past_tokens", 0}});
  }
  return defaults;
}

template <typename Names>
std::size_t choice_in(const Json& value, const std::string& key, const Names& names) {
  const Strings known(names.begin(), names.end());
  const Strings given = texts_in(value, key);
  const auto found = position(known, lower(given.front()));
  if (!found || given.size() > 1) fail("{} must be {}, not {}", key, listing(known), excerpt(join(given, ", ")));
  return *found;
}

std::set<int> integers_in(const Json& value, const std::string& key, int least, int most) {
  std::set<int> numbers;
  for (const std::string& text : texts_in(value, key)) numbers.insert(integer_in(text, key, least, most));
  return numbers;
}

/// With the spellings that other tools have for some keys.
Json with_own_names(Json given) {
  for (const auto& [other, own] : {std::pair("resolution", "image_size"), {"patch", "patch_size"}}) {
    if (given.contains(other)) given[own] = Json(given[other]);
    given.erase(other);
  }
  // A number of positions says that they are learned.
  if (given.contains("positions") && parse_integer(texts_in(given["positions"], "positions").front()))
    given.update({{"context", given["positions"]}, {"positions", "learned"}});
  return given;
}

}  // namespace

TransformerKeys::TransformerKeys(const SpaceSpec& spec) : spec_{transformer_space} {
  for (const char* key : {"embed_dim", "layers", "heads"}) {
    if (!spec.settings.contains(key))
      fail(
          "the space transformer needs {}, as in {{kind: transformer, embed_dim: [256, 512], layers: [4, 6], heads: "
          "[4, 8]}}",
          key);
  }
  const Json stated = with_own_names(spec.settings);
  const std::size_t family = choice_in(stated.value("family", Json("decoder")), "family", Design::family_names);
  fixed_.family = static_cast<Design::Family>(family);
  Json given = defaults_of(fixed_.family);
  Strings known{"family", "embed_dim", "layers", "heads", "require", "variables"};
  for (const auto& entry : given.items()) known.push_back(entry.key());
  check_keys(stated, known, fmt::format("the family {}", Design::family_names[family]));
  given.update(stated);

  Json& own = spec_.settings = {{"family", Design::family_names[family]}};
  own["embed_dim"] = integers_in(given["embed_dim"], "embed_dim", 1, 100'000);
  own["layers"] = integers_in(given["layers"], "layers", 1, limits::transformer_layers);
  own["heads"] = integers_in(given["heads"], "heads", 1, 1024);
  std::set<double> ratios;
  for (const double ratio : numbers_in(given["mlp_ratio"], "mlp_ratio")) {
    if (ratio <= 0 || ratio > 1000) fail("mlp_ratio must be above 0 and at most 1000, not {}", ratio);
    ratios.insert(ratio);
  }
  const bool all_whole = std::ranges::all_of(ratios, [](double ratio) { return ratio == std::floor(ratio); });
  own["mlp_ratio"] = all_whole ? Json(std::set<int>(ratios.begin(), ratios.end())) : Json(ratios);
  read_design(given);
  if (given.contains("tokens") && !stated.contains("tokens") && !fixed_.rotary)
    given["tokens"] = std::min(given["tokens"].get<std::int64_t>(), fixed_.context);

  Json variables{{"embed_dim", own["embed_dim"]}, {"layers", own["layers"]}};
  most_layers_ = own["layers"].back();
  for (const char* family_of_layers : {"heads", "mlp_ratio"}) {
    for (std::size_t layer = 0; layer < most_layers_; ++layer) {
      Json& variable = variables[fmt::format("{}_{}", family_of_layers, layer)] = {{"choices", own[family_of_layers]}};
      for (const std::size_t depth : own["layers"]) {
        if (layer >= own["layers"].front() && depth > layer) variable["when"]["layers"].push_back(depth);
      }
    }
  }
  for (const auto& [key, value] : own.items()) {
    if ((varying_numbers.contains(key) || varying_flags.contains(key)) && value.size() > 1) variables[key] = value;
  }
  columns_ = read_variables(variables);
  add_sizes(given);

  Strings required = required_by(spec);
  const int shared = own["kv_heads"].front();
  const std::string even =
      own["kv_heads"].size() > 1 ? "kv_heads == 0 or heads % kv_heads == 0" : fmt::format("heads % {} == 0", shared);
  const auto is_uneven = [&](int heads) { return shared > 0 && heads % shared != 0; };
  if ((own["kv_heads"].size() > 1 || std::ranges::any_of(own["heads"], is_uneven)) && !position(required, even))
    required.push_back(even);
  if (!required.empty()) own["require"] = required;
}

void TransformerKeys::read_design(const Json& given) {
  Json& own = spec_.settings;
  for (const auto& [key, member] : varying_numbers) {
    own[key] = integers_in(given[key], key, key == "kv_heads" ? 0 : 1, 4096);
    fixed_.*member = own[key].front();
  }
  for (const auto& [key, member] : varying_flags) {
    std::set<bool> flags;
    for (const std::string& text : texts_in(given[key], key))
      flags.insert(text == "1" || (text != "0" && flag_in(text, key)));
    own[key] = flags;
    fixed_.*member = *flags.begin();
  }
  const auto choose = [&](const char* key, const auto& names) {
    const std::size_t chosen = choice_in(given[key], key, names);
    own[key] = names[chosen];
    return chosen;
  };
  fixed_.head = static_cast<Design::Head>(choose("head", Design::head_names));
  fixed_.rms_norm = choose("norm", std::array{"layer", "rms"}) == 1;
  fixed_.rotary = choose("positions", std::array{"learned", "rotary"}) == 1;
  if (given.contains("tied")) own["tied"] = fixed_.tied = flag_in(given["tied"], "tied");
  for (const auto& [key, member] : {std::pair("vocabulary", &Design::vocabulary),
                                    {"context", &Design::context},
                                    {"token_types", &Design::token_types},
                                    {"image_size", &Design::image_size},
                                    {"patch_size", &Design::patch_size},
                                    {"classes", &Design::classes}}) {
    if (given.contains(key))
      own[key] = fixed_.*member = integer_in(given[key], key, member == &Design::token_types ? 0 : 1, 10 * most_size);
  }

  const bool sees_images = fixed_.family == Design::Family::vision;
  if (sees_images && fixed_.head == Design::Head::tokens) fail("the family vision has no head of tokens");
  if (sees_images && (fixed_.patch_size > fixed_.image_size || fixed_.image_size > 1000 * fixed_.patch_size))
    fail("image_size must be from 1 to 1,000 times patch_size");
  if (fixed_.rotary && std::ranges::any_of(own["head_size"], [](int size) { return size % 2 != 0; }))
    fail("rotary positions need an even head_size");
}

void TransformerKeys::add_sizes(const Json& given) {
  for (const std::string key : {"batch", "tokens", "past_tokens"}) {
    if (!given.contains(key)) continue;
    const int least = key == "past_tokens" ? 0 : 1;
    const int most = key == "batch" ? 4096 : most_size;
    const std::set<int> sizes = integers_in(given[key], key, least, most);
    if (key == "tokens")
      Design{.family = fixed_.family, .rotary = fixed_.rotary, .context = fixed_.context, .tokens = *sizes.rbegin()}
          .check();
    spec_.settings[key] = sizes;
    columns_.push_back({.name = key,
                        .range = NumberVariable{.name = key,
                                                .integer = true,
                                                .logarithmic = least > 0,
                                                .least = static_cast<double>(least),
                                                .most = static_cast<double>(most),
                                                .grid = {sizes.begin(), sizes.end()},
                                                .usual = static_cast<double>(*sizes.begin())},
                        .is_size = true});
  }
}

TransformerDesign TransformerKeys::design_of(const Architecture& point) const {
  const auto value = [&](std::size_t variable) {
    return columns_[variable].choices[point.choices[variable]].as_double();
  };
  Design design = fixed_;
  design.embed_dim = std::llround(value(0));
  const auto layers = static_cast<std::size_t>(value(1));
  for (std::size_t layer = 0; layer < layers; ++layer)
    design.layers.push_back(
        {std::llround(value(2 + layer)), std::max(1LL, std::llround(value(0) * value(2 + most_layers_ + layer)))});
  for (std::size_t variable = 2 + (2 * most_layers_); !columns_[variable].is_size; ++variable) {
    const std::string& name = columns_[variable].name;
    if (varying_numbers.contains(name)) design.*varying_numbers.at(name) = std::llround(value(variable));
    if (varying_flags.contains(name)) design.*varying_flags.at(name) = value(variable) != 0;
  }
  constexpr std::array sizes{&Design::batch, &Design::tokens, &Design::past_tokens};
  for (std::size_t at = 0; at < point.numbers.size(); ++at) design.*sizes.at(at) = std::llround(point.numbers[at]);
  return design;
}

}  // namespace archcast::space
