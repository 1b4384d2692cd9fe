#include "space/chain/chain.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "space/features.hpp"

namespace archcast::space {
namespace {

class Chain final : public Space {
 public:
  explicit Chain(const SpaceSpec& spec)
      : Space(spec, {.operations = spec.choices,
                     .nodes = spec.positions,
                     .choices = std::vector<Choices>(spec.positions, op_range(0, spec.choices.size())),
                     .shared_arcs = chain_arcs(spec.positions)}) {
    for (const std::string& choice : spec.choices) lowered_.push_back(lower(choice));
  }

  Architecture parse(std::string_view text) const override {
    const auto tokens = split(text, '|');
    if (tokens.size() != nodes())
      fail("{} has {} joined by \"|\", and this chain has {} positions", excerpt(text),
           count_of(tokens.size(), "choice"), nodes());
    Architecture result;
    for (const auto token : tokens) {
      auto op = position(spec().choices, trim(token));
      if (!op && std::ranges::count(lowered_, lower(trim(token))) == 1) op = position(lowered_, lower(trim(token)));
      if (!op)
        fail("{} at position {} is not in this chain ({})", excerpt(token), result.choices.size() + 1,
             listing(spec().choices));
      result.choices.push_back(*op);
    }
    return result;
  }

  std::string format(const Choices& ops) const override {
    Strings names;
    for (const auto op : ops) names.push_back(spec().choices[op]);
    return join(names, "|");
  }

  std::string script_parser() const override {
    return R"(
    tokens = [token.strip() for token in text.split("|")]
    if len(tokens) != self.node_count:
        raise AssertionError("expected " + str(self.node_count) + " choices joined by |, but got: " + text)
    for token in tokens:
        if token not in self.operations:
            raise AssertionError("the token " + token + " is not a choice, in: " + text)
    return [self.operations.index(token) for token in tokens]
)";
  }

  /// How often each choice occurs, in all and in each quarter of the chain: cost often depends on how early a block is.
  FeatureTables feature_tables() const override {
    const auto counts = [&](const char* name, int parts) {
      return tally(*this, name, parts * operations(), [&](int node, int op, int column) {
        return column == (node * parts / nodes() * operations()) + op;
      });
    };
    return {{counts("counts", 1), counts("counts by part", std::min(4, nodes()))}};
  }

 private:
  Strings lowered_;
};

}  // namespace

SpacePtr make_chain(const SpaceSpec& spec) {
  if (spec.positions < 1 || spec.choices.size() < 2 || spec.positions > 256 ||
      spec.positions * spec.choices.size() > 4096) {
    fail("a chain needs 1 to 256 positions and two choices or more, and positions times choices can be 4096 at most");
  }
  for (const std::string& choice : spec.choices) {
    if (trim(choice) != choice || choice.empty() || choice.find('|') != std::string::npos ||
        std::ranges::count(spec.choices, choice) > 1) {
      fail("the choice {} is blank or repeated, holds \"|\", or starts or ends with a space", excerpt(choice));
    }
  }
  return std::make_shared<Chain>(spec);
}

}  // namespace archcast::space
