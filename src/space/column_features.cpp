#include "space/column_features.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <set>
#include <utility>

namespace archcast::space {
namespace {

/// A variable, or one part of its choices. Its numbers are positions among the quantities.
struct Member {
  std::string index;  ///< The number in its name, by which members of different families belong together.
  std::map<std::string, int> indicators;  ///< For each value, 1 if it has that value.
  /// If its values are ordered: their place from -1 to 1, and a positive size. Both are 0 where it is blank.
  std::optional<int> level, size;
  std::optional<int> in_use;  ///< Only if it may be blank.
};

struct Family {
  std::string stem;
  std::vector<Member> members;

  bool ordered() const { return members.front().level.has_value(); }
};

/// [part][choice]. Choices are split only if they all have as many parts, and those parts recur.
std::vector<Strings> parts_of(const Strings& choices) {
  for (const char separator : {'-', '_', ' ', '/', ','}) {
    std::vector<Strings> parts(split(choices.front(), separator).size());
    const auto fits = [&](const std::string& choice) { return split(choice, separator).size() == parts.size(); };
    if (parts.size() < 2 || choices.size() < 4 || !as_numbers(choices).empty() || !std::ranges::all_of(choices, fits))
      continue;
    for (const std::string& choice : choices) {
      const auto pieces = split(choice, separator);
      for (std::size_t part = 0; part < parts.size(); ++part) parts[part].emplace_back(pieces[part]);
    }
    const auto recurs = [](const Strings& values) {
      return std::set(values.begin(), values.end()).size() < values.size();
    };
    if (std::ranges::all_of(parts, recurs)) return parts;
  }
  return {choices};
}

/// Turns variables into quantities, and sorts them into families.
class FamilyFinder {
 public:
  FamilyFinder(const std::vector<ColumnVariable>& variables, Polynomials& quantities) : quantities_(quantities) {
    const int width = std::ranges::max_element(variables, {}, &ColumnVariable::levels)->levels();
    int next_number = static_cast<int>(variables.size()) * width;
    for (int node = 0; node < variables.size(); ++node) {
      const ColumnVariable& variable = variables[node];
      first_input_ = node * width;
      if (variable.range) {
        add(variable, 0, of_range(variable, next_number++));
        continue;
      }
      const std::vector<Strings> parts = parts_of(variable.choice_keys());
      for (std::size_t part = 0; part < parts.size(); ++part)
        add(variable, part, of_choices(parts[part], parts.size() > 1 || variable.ordered()));
    }
  }

  std::vector<Family> families;

 private:
  /// Adds the quantity that is `values[choice]` for the current variable's choice.
  int lookup(const std::vector<double>& values) {
    for (int choice = 0; choice < values.size(); ++choice) {
      if (values[choice] != 0)
        quantities_.terms.push_back({quantities_.outputs, static_cast<float>(values[choice]), {first_input_ + choice}});
    }
    return quantities_.outputs++;
  }

  Member of_range(const ColumnVariable& variable, int input) {
    // The size is in proportion to the number if that is positive and its scale linear. Otherwise it is from 0.5 to 1.
    const NumberVariable& range = *variable.range;
    const double least_size = range.least > 0 && !range.logarithmic ? range.least / range.most : 0.5;
    Member member{.level = lookup({}), .size = lookup(std::vector(variable.levels(), (1 + least_size) / 2))};
    quantities_.terms.push_back({*member.level, 1, {input}});
    quantities_.terms.push_back({*member.size, static_cast<float>((1 - least_size) / 2), {input}});
    return member;
  }

  /// `values` has the member's value for each of the variable's choices.
  Member of_choices(const Strings& values, bool may_be_ordered) {
    Member member;
    std::map<std::string, std::vector<int>> choices_with;
    for (int choice = 0; choice < values.size(); ++choice) choices_with[values[choice]].push_back(choice);
    for (const auto& [value, choices] : choices_with) {
      for (const int choice : choices) quantities_.terms.push_back({quantities_.outputs, 1, {first_input_ + choice}});
      member.indicators[value] = quantities_.outputs++;
    }
    std::vector<double> levels = as_numbers(values);

    if (!may_be_ordered || levels.empty() || std::ranges::min(levels) == std::ranges::max(levels)) return member;
    const auto [least, most] = std::ranges::minmax(levels);
    std::vector<double> sizes;
    for (double& level : levels) {
      const double number = level;
      level = ColumnFeatures::level({.logarithmic = least > 0, .least = least, .most = most}, number);
      sizes.push_back(least > 0 ? number / most : (level + 3) / 4);
    }
    member.level = lookup(levels);
    member.size = lookup(sizes);
    return member;
  }

  void add(const ColumnVariable& variable, std::size_t part, Member member) {
    std::string stem = std::to_string(part) + ' ';
    for (const char letter : variable.name) {
      const bool digit = letter >= '0' && letter <= '9';
      if (digit) member.index += letter;
      if (!digit || stem.back() != '#') stem += digit ? '#' : letter;
    }
    if (part == 0 && (variable.optional || !variable.conditions.empty()))
      member.in_use = lookup(std::vector(variable.levels(), 1.0));

    const auto family = std::ranges::find_if(
        families, [&](const Family& one) { return one.stem == stem && one.ordered() == member.level.has_value(); });
    (family == families.end() ? families.emplace_back(Family{stem}) : *family).members.push_back(std::move(member));
  }

  Polynomials& quantities_;
  int first_input_ = 0;  ///< Where the current variable's row of the node matrix starts.
};

/// Adds the features of the families, group by group.
class GroupWriter {
 public:
  GroupWriter(const std::vector<Family>& families, ColumnFeatures& out) : families_(families), out_(out) {
    for (const Family& family : families) {
      if (family.ordered() && family.members.size() > 1) series_.push_back(&family);
    }
    add_members();
    add_sums();
    out.first_logarithm = out.features.outputs;
    add_products();
  }

 private:
  using Terms = std::vector<Polynomials::Term>;

  void add_feature(Terms terms) {
    if (terms.empty()) return;
    for (Polynomials::Term& term : terms) term.output = out_.features.outputs;
    std::ranges::move(terms, std::back_inserter(out_.features.terms));
    ++out_.features.outputs;
  }
  void add_quantity(std::optional<int> quantity) {
    if (quantity) add_feature({{.factors = {*quantity}}});
  }
  /// Makes a group of the features that were added since the last one.
  void end_group(const std::string& name, bool binary = false) {
    const int size = out_.features.outputs - std::exchange(grouped_, out_.features.outputs);
    if (size > 0) out_.groups.push_back({name, size, binary});
  }

  /// How many members have each value.
  void add_counts(const Family& family) {
    std::map<std::string, Terms> counts;
    for (const Member& member : family.members) {
      for (const auto& [value, quantity] : member.indicators) counts[value].push_back({.factors = {quantity}});
    }
    for (const auto& [value, terms] : counts) add_feature(terms);
  }

  void add_members() {
    for (const Family& family : families_) {
      for (const Member& member : family.members) {
        add_quantity(member.level);
        for (const auto& [value, quantity] : family.ordered() ? std::map<std::string, int>() : member.indicators)
          add_quantity(quantity);
      }
      end_group(family.stem, !family.ordered());
      if (!family.ordered() && family.members.size() > 1) add_counts(family);
      end_group("counts of " + family.stem);
    }
    for (const Family& family : families_) {
      for (const Member& member : family.members) add_quantity(member.in_use);
    }
    end_group("in use", true);
  }

  void add_sums() {
    for (const bool trend : {false, true}) {
      for (const Family* family : series_) {
        Terms terms;
        const auto last = static_cast<float>(family->members.size() - 1);
        // A trend weighs the members from -1 for the first to 1 for the last.
        for (const Member& member : family->members)
          terms.push_back({.weight = trend ? (2 * terms.size() / last) - 1 : 1, .factors = {*member.level}});
        add_feature(terms);
      }
      end_group(trend ? "trends" : "sums");
    }
    // Numbers may be mere codes, or have their best value in the middle.
    constexpr std::size_t most_counted = 8;
    for (const Family* family : series_) {
      const std::size_t values = family->members.front().indicators.size();
      if (values > 2 && values <= most_counted) add_counts(*family);
    }
    end_group("counts");
  }

  /// Adds the sum, over the indices that all these families have, of the product of their members' sizes.
  void add_product(const std::vector<const Family*>& families) {
    Terms terms;
    for (const Member& first : families.front()->members) {
      Polynomials::Term term{.factors = {*first.size}};
      for (const Family* family : std::span(families).subspan(1)) {
        const auto other = std::ranges::find(family->members, first.index, &Member::index);
        if (other != family->members.end()) term.factors.push_back(*other->size);
      }
      if (term.factors.size() == families.size()) terms.push_back(std::move(term));
    }
    add_feature(terms);
  }

  /// A network's cost is a sum over its blocks of products such as depth × width, so those are features.
  void add_products() {
    constexpr std::size_t most_for_pairs = 12;
    constexpr std::size_t most_for_triples = 6;
    const std::size_t count = series_.size();
    for (std::size_t a = 0; a < count; ++a) {
      add_product({series_[a]});
      for (std::size_t b = 0; b < a && count <= most_for_pairs; ++b) {
        add_product({series_[a], series_[b]});
        for (std::size_t c = 0; c < b && count <= most_for_triples; ++c)
          add_product({series_[a], series_[b], series_[c]});
      }
    }
    end_group("products");
  }

  const std::vector<Family>& families_;
  std::vector<const Family*> series_;  ///< The ordered families that have several members.
  ColumnFeatures& out_;
  int grouped_ = 0;
};

}  // namespace

std::vector<float> Polynomials::apply(std::span<const float> inputs) const {
  std::vector<float> sums(outputs);
  for (const Term& term : terms) {
    float product = term.weight;
    for (const int factor : term.factors) product *= inputs[factor];
    sums[term.output] += product;
  }
  return sums;
}

ColumnFeatures::ColumnFeatures(const std::vector<ColumnVariable>& variables) {
  const GroupWriter writer(FamilyFinder(variables, quantities).families, *this);
}

std::vector<float> ColumnFeatures::compute(std::span<const float> inputs) const {
  std::vector<float> values = features.apply(quantities.apply(inputs));
  for (float& value : std::span(values).subspan(first_logarithm)) value = std::log(value + least_sum);
  return values;
}

double ColumnFeatures::level(const NumberVariable& range, double number) {
  const auto scaled = [&](double value) { return range.logarithmic ? std::log(value) : value; };
  return (2 * (scaled(number) - scaled(range.least)) / (scaled(range.most) - scaled(range.least))) - 1;
}

}  // namespace archcast::space
