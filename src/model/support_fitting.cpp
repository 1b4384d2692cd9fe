#include "model/support_fitting.hpp"

#include "space/graph_features.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "core/statistics.hpp"

namespace archcast::model {
namespace {

// How fast intervals grow, in deviations of the label. They were chosen on the panel's development half.
/// For each deviation that a quantity lies beyond its range.
constexpr double growth_per_deviation = 0.5;
/// For each choice that no row had.
constexpr double growth_per_choice = 0.5;
/// The least growth for a cost, as a share of unseen_effect().
constexpr double least_share_of_unseen = 0.2;
/// An adapted output follows its sources' predictions, so it errs less beyond its own few rows.
constexpr double adapted_share = 0.3;

double deviation_of(Values values) { return std::sqrt(gp::variance_of(gp::as_vector(values))); }

/// The deviation that the middle 80% of the labels would have as part of a normal distribution. A diverged run cannot
/// decide it.
double deviation_of_labels(std::vector<double> labels, bool logarithmic) {
  if (logarithmic) std::ranges::transform(labels, labels.begin(), [](double value) { return std::log(value); });
  double deviation = (quantile(labels, 0.9) - quantile(labels, 0.1)) / (2 * gp::normal_quantile(0.9));
  // Nor can many: it is at most ten times what the quarter at either end spans.
  for (const double end : {0.0, 1.0}) {
    const double span = std::abs(quantile(labels, end) - quantile(labels, std::lerp(0.25, 0.75, end)));
    if (span > 0) deviation = std::min(deviation, 10 * span);
  }
  return deviation > 0 ? deviation : deviation_of(labels);
}

/// It has only what follows from the label.
Support support_of_label(const data::LabelSpec& label, const std::vector<double>& labels) {
  const data::LabelSpec bounded = label.bounded_for(labels);
  return {.logarithmic = bounded.least == 0 && std::isinf(bounded.most) && std::ranges::count(labels, 0.0) == 0,
          .least = std::max(bounded.least, -gp::Warp::unbounded),
          .most = std::min(bounded.most, gp::Warp::unbounded)};
}

/// The growth for a variable whose effect was never seen, for each factor of e. It allows for a cost that goes with the
/// image's area, and for the 8 points of accuracy that lie between 128 and 224 pixels on ImageNet.
double unseen_effect(const Support& support, double label_deviation) {
  if (support.logarithmic) return 2;
  const bool has_bounds = support.least > -gp::Warp::unbounded && support.most < gp::Warp::unbounded;
  return has_bounds ? 0.15 * (support.most - support.least) : 8 * label_deviation;
}

/// A range with no margin yet.
Range range_over(Range range, const std::vector<double>& values, double label_deviation) {
  range.least = range.seen_least = std::ranges::min(values);
  range.most = range.seen_most = std::ranges::max(values);
  if (range.most > range.least) range.growth = growth_per_deviation * label_deviation / deviation_of(values);
  return range;
}

/// For a variable that the user set, such as resolution. An extreme that three rows share is probably a deliberate
/// limit, so it gets no margin.
Range chosen_range(Range about, const std::vector<double>& values, const Support& support, double label_deviation) {
  Range range = range_over(std::move(about), values, label_deviation);
  if (range.least == range.most) range.growth = unseen_effect(support, label_deviation);
  const double margin = (range.most - range.least) * 4 / values.size();
  if (std::ranges::count(values, range.seen_least) < 3) range.least -= margin;
  if (std::ranges::count(values, range.seen_most) < 3) range.most += margin;
  return range;
}

Range number_range(const space::Space& space, std::size_t variable) {
  const space::NumberVariable& about = space.numbers()[variable];
  return {Range::Of::number, static_cast<std::int64_t>((space.nodes() * space.operations()) + variable), about.name,
          about.logarithmic};
}

/// A choice that no row has is outside only if the chance of that is below this.
constexpr double surprising = 1e-4;
/// With so many rows, what never varied is taken to have been held fixed.
constexpr std::size_t enough_rows = 25;

/// An upper bound on the chance that `draws` uniform draws from `choices` options hit at most `seen` distinct ones.
double chance_of_seeing_only(double seen, double choices, double draws) {
  const double log_subsets = std::lgamma(choices + 1) - std::lgamma(seen + 1) - std::lgamma(choices - seen + 1);
  return seen == 0 ? 1 : std::exp(log_subsets + (draws * std::log(seen / choices)));
}

class SupportFitter {
 public:
  SupportFitter(const data::LabelSpec& label, const SeenRows& rows, const StructureFeatures& structure)
      : support(support_of_label(label, rows.labels)),
        rows_(rows.architectures),
        structure_(structure),
        space_(structure.space()),
        label_deviation_(deviation_of_labels(rows.labels, support.logarithmic)),
        depends_on_sizes_(label.per == data::Per::hardware) {
    if (!space_.columns().empty()) {
      add_columns(space_);
    } else if (!space_.shape().graph_counts.empty()) {
      add_graph_counts();
    } else {
      for (std::size_t variable = 0; variable < space_.numbers().size(); ++variable) add_number(variable);
      add_choices();
    }
    if (!structure.tables().sums.empty()) {
      add_sums(structure.tables().sums.front());
    } else if (!space_.shape().graph_costs.empty()) {
      add_graph_costs();
    } else if (structure.of_graphs()) {
      add_live_costs();
    }
    add_known_features();
  }

  Support support;

 private:
  void add_number(std::size_t variable) {
    const Range about = number_range(space_, variable);
    std::set<double> distinct;
    std::vector<double> values;
    for (const space::Architecture* row : rows_) {
      distinct.insert(row->numbers[variable]);
      values.push_back(about.logarithmic ? std::log(row->numbers[variable]) : row->numbers[variable]);
    }
    support.numbers.emplace_back(distinct.begin(), distinct.end());
    support.ranges.push_back(chosen_range(about, values, support, label_deviation_));
  }

  /// Few rows miss some choices by chance, and the features carry what is learned over to those. So a choice counts as
  /// outside only if chance cannot explain its absence, at its position or at all positions together.
  void add_choices() {
    std::vector<std::map<std::int16_t, std::size_t>> counts(space_.shape().choices.size());
    for (const space::Architecture* row : rows_) {
      for (std::size_t position = 0; position < counts.size(); ++position) ++counts[position][row->choices[position]];
    }
    for (const auto& seen : counts) {
      const auto choices = seen | std::views::keys;
      support.choices.emplace_back(choices.begin(), choices.end());
    }

    std::set<std::int16_t> anywhere;
    std::vector<double> uses;
    for (int node = 0; node < space_.nodes(); ++node) {
      const auto empty = counts[node].extract(space::empty_node);
      uses.push_back(rows_.size() - (empty ? empty.mapped() : 0));
      for (const auto& entry : counts[node]) anywhere.insert(entry.first);
    }
    const bool some_never_used =
        chance_of_seeing_only(anywhere.size(), space_.operations(), std::reduce(uses.begin(), uses.end())) < surprising;
    for (int node = 0; node < space_.nodes(); ++node) {
      space::Choices possible = space_.shape().choices[node];
      if (std::erase(possible, space::empty_node) > 0)
        add_use_of_node(node, uses[node], fmt::format("position {}", node + 1));
      const bool narrowed = chance_of_seeing_only(counts[node].size(), possible.size(), uses[node]) < surprising;
      for (const std::int16_t choice : possible) {
        if (counts[node].contains(choice) || !(narrowed || (some_never_used && !anywhere.contains(choice)))) continue;
        support.ranges.push_back({.of = Range::Of::choice,
                                  .column = (node * space_.operations()) + choice,
                                  .name = fmt::format("{} at position {}", space_.shape().operations[choice], node + 1),
                                  .growth = growth_per_choice * label_deviation_});
      }
    }
  }

  /// For a node that may be empty, but always or never was.
  void add_use_of_node(int node, double uses, const std::string& name) {
    if (rows_.size() < enough_rows || (uses > 0 && uses < rows_.size())) return;
    const double empty = uses == 0 ? 1 : 0;
    support.ranges.push_back({Range::Of::empty_node, node, name + (uses == 0 ? " in use" : " skipped"), false, empty,
                              empty, empty, empty, growth_per_choice * label_deviation_});
  }

  void add_columns(const space::Space& space) {
    for (int node = 0; node < space.nodes(); ++node) {
      const space::ColumnVariable& column = space.columns()[node];
      const std::size_t number = support.numbers.size();
      std::set<std::int16_t> seen;
      std::vector<double> values;  // For each row in which the variable is not blank.
      for (const space::Architecture* row : rows_) {
        seen.insert(row->choices[node]);
        if (row->choices[node] != space::empty_node) values.push_back(column.range ? row->numbers[number] : 0);
      }
      const space::Choices& possible = space.shape().choices[node];
      if (possible.front() == space::empty_node) add_use_of_node(node, values.size(), column.name);
      support.choices.push_back(column.range ? possible : space::Choices(seen.begin(), seen.end()));
      if (column.range) {
        add_range_column(node, std::move(values));
        continue;
      }
      seen.erase(space::empty_node);
      if (chance_of_seeing_only(seen.size(), column.levels(), values.size()) >= surprising) continue;
      const std::vector<double> sizes =
          column.ordered() ? space::as_numbers(column.choice_keys()) : std::vector<double>();
      for (std::int16_t choice = 0; choice < static_cast<std::int16_t>(column.levels()); ++choice) {
        if (seen.contains(choice)) continue;
        support.ranges.push_back({.of = Range::Of::choice,
                                  .column = (node * space.operations()) + choice,
                                  .name = column.name + ' ' + column.choices[choice].text(),
                                  .growth = growth_of_choice(sizes, seen, choice)});
      }
    }
  }

  /// For a choice that no row made. Where the choices are sizes and every row had the same, nothing shows the size's
  /// effect. `sizes` is empty unless they are numbers.
  double growth_of_choice(const std::vector<double>& sizes, const std::set<std::int16_t>& seen,
                          std::int16_t choice) const {
    const double usual = growth_per_choice * label_deviation_;
    if (seen.size() != 1 || sizes.empty() || std::ranges::min(sizes) <= 0) return usual;
    const double distance = std::abs(std::log(sizes[choice] / sizes[*seen.begin()]));
    return std::max(usual, distance * unseen_effect(support, label_deviation_));
  }

  /// Nearly every row has a value of its own, so only the extremes are kept.
  void add_range_column(int node, std::vector<double> values) {
    const space::NumberVariable& variable = space_.numbers()[support.numbers.size()];
    Range about = number_range(space_, support.numbers.size());
    if (values.empty()) values = {variable.least, variable.most};
    support.numbers.push_back({std::ranges::min(values), std::ranges::max(values)});
    if (space_.columns()[node].is_size && !depends_on_sizes_) return;
    about.only_with_node = node;
    if (about.logarithmic) std::ranges::transform(values, values.begin(), [](double value) { return std::log(value); });
    support.ranges.push_back(chosen_range(std::move(about), values, support, label_deviation_));
  }

  /// Where nodes have no fixed positions, the counts of their kinds take the place of their choices.
  void add_graph_counts() {
    const Strings& names = space_.shape().graph_counts;
    const gp::FeatureMatrix features = sample_features();
    for (std::size_t at = 0; at < names.size(); ++at) {
      const std::int64_t column = structure_.first_graph_column() + at;
      Range range = range_over({Range::Of::feature, column, names[at]},
                               gp::as_values(features.col(column).cast<double>()), label_deviation_);
      const bool fixed = range.least == range.most;
      if (fixed) range.growth = growth_per_choice * label_deviation_;
      const double margin = fixed && rows_.size() >= enough_rows ? 0 : 1.5;  // Counts move in whole steps.
      range.least -= margin;
      range.most += margin;
      support.ranges.push_back(std::move(range));
    }
  }

  /// A feature in another unit lies far beyond the range that was learned from.
  void add_known_features() {
    const std::vector<KnownFeature>& known = structure_.known();
    for (std::size_t at = 0; at < known.size(); ++at) {
      std::vector<double> values;
      for (const space::Architecture* row : rows_) values.push_back(known[at].scaled(*row));
      const std::int64_t column = structure_.width() - std::ssize(known) + at;
      Range range =
          range_over({Range::Of::feature, column, "the scaled rank of " + known[at].name}, values, label_deviation_);
      // Where one outer piece takes up much of the range, the tail is long, and further rows go far beyond it.
      const std::vector<double>& knots = known[at].knots;
      const auto margin = [&](double outer_piece) {
        const bool long_tail = outer_piece > (knots.back() - knots.front()) / 2;
        return (long_tail ? 3 : 0.35) + (2.0 / values.size());
      };
      range.least -= margin(knots[1] - knots.front());
      range.most += margin(knots.back() - knots[knots.size() - 2]);
      support.ranges.push_back(std::move(range));
    }
  }

  /// The structure features of evenly spaced rows.
  gp::FeatureMatrix sample_features() const {
    constexpr std::size_t most_rows = 20'000;
    std::vector<space::Architecture> sample;
    for (std::size_t row = 0; row < rows_.size(); row += 1 + (rows_.size() / most_rows)) sample.push_back(*rows_[row]);
    return structure_.compute(sample);
  }

  /// A space's first table sums over the whole network: its costs, or how often it makes each choice.
  void add_sums(const space::SumTable& table) {
    const gp::FeatureMatrix features = sample_features();
    const std::int64_t first = std::ranges::find(structure_.blocks(), table.name, &gp::FeatureBlock::name)->first;
    const bool of_costs = table.name == space::costs_table_name;
    for (int column = 0; column < table.columns; ++column) {
      const bool of_choice = !of_costs && table.columns == space_.operations();
      const std::string name =
          of_costs ? std::string(space::cost::names[column])
                   : fmt::format("the {} of {}", table.name,
                                 of_choice ? space_.shape().operations[column] : std::to_string(column));
      add_sum({Range::Of::feature, first + column, name, table.logarithm}, features, of_costs);
    }
  }

  void add_live_costs() {
    const gp::FeatureMatrix features = sample_features();
    std::int64_t column = structure_.first_column_of_any_graph();
    for (const char* name : space::graph_cost_names)
      add_sum({Range::Of::feature, column++, name, true}, features, true);
  }

  void add_sum(const Range& about, const gp::FeatureMatrix& features, bool is_cost) {
    Range range = range_over(about, gp::as_values(features.col(about.column).cast<double>()), label_deviation_);
    if (range.most - range.least < Range::tolerance) return;
    // A label that has levelled off within the range says too little of how it falls away beyond.
    if (is_cost)
      range.growth = std::max(range.growth, least_share_of_unseen * unseen_effect(support, label_deviation_));
    // A sum of many choices has thin tails, so its extremes go on growing with the number of rows.
    const auto count = static_cast<double>(features.rows());
    const double margin = (range.most - range.least) * ((0.5 / std::sqrt(count)) + (4 / count));
    const double least_margin = about.logarithmic ? 0 : 1.5;  // Counts move in whole steps.
    range.least -= std::max(margin, least_margin);
    range.most += std::max(margin, least_margin);
    support.ranges.push_back(std::move(range));
  }

  void add_graph_costs() {
    const Strings& names = space_.shape().graph_costs;
    const gp::FeatureMatrix features = sample_features();
    for (int column = 0; column < names.size(); ++column)
      support.ranges.push_back(chosen_range({Range::Of::feature, column, names[column], true},
                                            gp::as_values(features.col(column).cast<double>()), support,
                                            label_deviation_));
  }

  const std::vector<const space::Architecture*>& rows_;
  const StructureFeatures& structure_;
  const space::Space& space_;
  double label_deviation_;
  bool depends_on_sizes_;  ///< A label such as an accuracy is the same at any batch.
};

}  // namespace

Support fit_support(const data::LabelSpec& label, const SeenRows& rows, const StructureFeatures& structure) {
  return SupportFitter(label, rows, structure).support;
}

Support fit_adapted_support(const data::LabelSpec& label, const SeenRows& rows, const StructureFeatures& structure,
                            const Support& source) {
  Support support = fit_support(label, rows, structure);
  for (Range& range : support.ranges) range.growth *= adapted_share;
  // A few rows miss most choices by chance, and the source speaks for those.
  if (source.choices.empty()) support.choices.clear();
  for (std::size_t position = 0; position < source.choices.size(); ++position) {
    space::Choices either;
    std::ranges::set_union(source.choices[position], support.choices[position], std::back_inserter(either));
    support.choices[position] = std::move(either);
  }
  for (std::size_t variable = 0; variable < source.numbers.size(); ++variable) {
    std::set<double> values(source.numbers[variable].begin(), source.numbers[variable].end());
    values.insert(support.numbers[variable].begin(), support.numbers[variable].end());
    support.numbers[variable].assign(values.begin(), values.end());
  }
  const std::vector<Range> own = support.ranges;
  for (Range range : source.ranges) {
    if (range.of == Range::Of::task || source.logarithmic != support.logarithmic) continue;
    if (label.is_accuracy()) range.growth *= support.most / source.most;  // One may be in fractions.
    // Where the rows go beyond the source, they speak for themselves.
    const auto same = std::ranges::find_if(
        own, [&](const Range& other) { return other.of == range.of && other.column == range.column; });
    if (same != own.end() && (same->seen_least < range.least || same->seen_most > range.most)) {
      range.least = std::min(range.least, same->least);
      range.most = std::max(range.most, same->most);
      range.seen_least = std::min(range.seen_least, same->seen_least);
      range.seen_most = std::max(range.seen_most, same->seen_most);
    }
    support.ranges.push_back(std::move(range));
  }
  return support;
}

Range fit_class_range(const Support& support, const SeenRows& rows, std::vector<double> class_counts,
                      std::int64_t column) {
  for (double& count : class_counts) count = std::log(count);
  return chosen_range({Range::Of::task, column, "the class count", true}, class_counts, support,
                      deviation_of_labels(rows.labels, support.logarithmic));
}

void add_description_ranges(Support& support, const std::vector<double>& labels, const TaskFeatures& features,
                            const std::vector<TaskCode>& codes) {
  const double deviation = deviation_of_labels(labels, support.logarithmic);
  std::int64_t column = std::ssize(codes.front()) - std::ssize(features.columns);
  for (const auto& [name, logarithmic] : features.columns) {
    std::vector<double> values;
    for (const TaskCode& code : codes) values.push_back(code[column]);
    Range range = chosen_range({Range::Of::task, column++, name, logarithmic}, values, support, deviation);
    // A number beyond those of the known tasks counts as the nearest, so there is no margin.
    std::tie(range.least, range.most) = std::pair(range.seen_least, range.seen_most);
    support.ranges.push_back(std::move(range));
  }
}

Support support_of_numbers(const data::LabelSpec& label, const space::Space& space, const space::Grids& numbers,
                           double deviation) {
  Support support{.numbers = numbers, .logarithmic = label.transform == data::Transform::log};
  if (label.name == data::accuracy_label) std::tie(support.least, support.most) = std::pair(0, 100);
  for (std::size_t variable = 0; variable < numbers.size(); ++variable) {
    Range range = number_range(space, variable);
    const auto scaled = [&](double value) { return range.logarithmic ? std::log(value) : value; };
    range.least = range.seen_least = scaled(numbers[variable].front());
    range.most = range.seen_most = scaled(numbers[variable].back());
    range.growth = unseen_effect(support, deviation);
    support.ranges.push_back(std::move(range));
  }
  return support;
}

space::Numbers constant_numbers(const space::Grids& numbers) {
  space::Numbers constants;
  for (const auto& values : numbers) constants.push_back(values.size() == 1 ? values.front() : space::unstated);
  return constants;
}

}  // namespace archcast::model
