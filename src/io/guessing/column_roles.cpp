#include "io/guessing/column_roles.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <regex>
#include <set>
#include "core/error.hpp"
#include "data/conditions.hpp"
#include "data/trials.hpp"
#include "io/column_types.hpp"
#include "io/guessing/names.hpp"

namespace archcast::io {
namespace {

/// What a column's cells are like. Each fact goes by most of them, so that one odd cell changes none.
struct CellFacts {
  Strings texts;                ///< Of those that are not blank. A trial's NaN counts as a blank.
  std::vector<double> numbers;  ///< Empty unless most are numbers.
  std::size_t distinct = 0;
  std::size_t blank_when_complete = 0;
  std::size_t filled_when_failed = 0;

  CellFacts(const Cells& cells, const std::vector<data::TrialState>& states) {
    for (std::size_t row = 0; row < cells.size(); ++row) {
      if (cells[row].blank() || data::spells_non_finite(cells[row].text())) {
        blank_when_complete += states[row] == data::TrialState::complete ? 1 : 0;
        continue;
      }
      texts.push_back(cells[row].is_number() ? cells[row].literal() : folded(cells[row].text()));
      if (const auto number = number_or_percentage(cells[row])) numbers.push_back(*number);
      filled_when_failed += states[row] == data::TrialState::failed ? 1 : 0;
    }
    if (2 * numbers.size() <= texts.size()) numbers.clear();
    distinct = std::set(texts.begin(), texts.end()).size();
  }

  bool whole() const {
    return std::ranges::all_of(numbers, [](double value) { return value == std::floor(value); });
  }

  /// Too many values to have been picked from a list.
  bool continuous() const {
    constexpr std::size_t longest_list = 20;
    constexpr std::size_t fewest_to_tell = 8;
    return !numbers.empty() &&
           (distinct > longest_list || (3 * distinct > 2 * texts.size() && (!whole() || distinct >= fewest_to_tell)));
  }

  bool new_in_every_row() const { return distinct >= 8 && distinct + 1 >= texts.size(); }

  /// Such as a row's number, or the second at which it began.
  bool counts_up() const {
    constexpr double since_1970 = 1e9;
    std::size_t falls = 0;
    for (std::size_t at = 1; at < numbers.size(); ++at) falls += numbers[at] <= numbers[at - 1] ? 1 : 0;
    return new_in_every_row() && falls <= 1 && (whole() || numbers.front() > since_1970);
  }

  bool holds_dates() const {
    static const std::regex date(R"(^(\d{4}[-/]\d\d[-/]\d\d|\d\d?[./]\d\d?[./]\d{4}))");
    const auto first = std::span(texts).first(std::min<std::size_t>(texts.size(), 5));
    return 2 * std::ranges::count_if(
                   first, [](const std::string& text) { return std::regex_search(text.substr(0, 10), date); }) >
           std::ssize(first);
  }
};

class RoleGuesser {
 public:
  RoleGuesser(const data::Frame& table, const NamedRoles& named) : table_(table), states_(data::trial_states(table)) {
    for (const std::string& key : table.keys()) ++stems_[stem_of(key)];
    for (const std::string& label : named.labels) named_[table.require(label)] = Role::result;
    for (const std::string& variable : named.variables) named_[table.require(variable)] = Role::variable;
    const data::Frame::Column state = data::state_column(table);
    const auto meanings = column_meanings(table);
    for (std::size_t column = 0; column < meanings.size(); ++column) {
      if (column != state && !position({"task", "classes", "hardware", "split"}, table.keys()[column]))
        add(column, meanings[column]);
    }
    settle_undecided();
    for (ColumnRole& one : roles) {
      if (!named.labels.empty() && one.role != Role::variable && one.role != Role::record &&
          !named_.contains(one.column))
        std::tie(one.role, one.reason) = std::pair(Role::record, "it looks like another result");
    }
  }

  std::vector<ColumnRole> roles;

 private:
  void add(std::size_t column, const std::optional<ColumnMeaning>& meaning) {
    const std::string& key = table_.keys()[column];
    const CellFacts facts(table_.cells(column), states_);
    const bool is_renamed = key != data::column_key(table_.headers()[column]);
    ColumnRole& own = roles.emplace_back(
        ColumnRole{meaning.value_or(ColumnMeaning{.name = is_renamed ? key : table_.headers()[column]}), column});
    const auto leave_out = [&](const char* reason) {
      std::tie(own.role, own.reason) = std::pair(Role::record, reason);
    };
    // A blank is a value of its own, such as None, but one blank cell may be a slip.
    const bool may_be_none = facts.blank_when_complete > 1 && facts.texts.size() > 1;
    if (named_.contains(column)) {
      own.role = named_.at(column);
    } else if (key.starts_with(data::ignored_prefix)) {
      own.name = table_.headers()[column];
      leave_out("it is to be ignored");
    } else if (facts.distinct == 0 || (facts.distinct == 1 && !may_be_none)) {
      leave_out(facts.distinct == 0 ? "it is blank" : "it has only one value");
    } else if (meaning) {
      if (own.role == Role::record || (own.role != Role::variable && facts.numbers.empty()))
        leave_out("it is the tuner's own record");
      if (own.role == Role::variable && facts.numbers.empty() && facts.new_in_every_row())
        leave_out("it has a new value in every row");
    } else if (names_bookkeeping(key)) {
      leave_out("it names or records a run");
    } else if (facts.holds_dates()) {
      leave_out("it holds dates");
    } else if (const auto role = role_by_name(key, facts)) {
      own.role = *role;
    } else if (facts.numbers.empty() ? facts.new_in_every_row() : facts.counts_up()) {
      leave_out("it has a new value in every row");
    } else {
      own.role = Role::variable;
      if (!facts.numbers.empty())
        unnamed_.push_back(
            {roles.size() - 1, facts.continuous(), facts.filled_when_failed == 0 && facts.blank_when_complete == 0});
    }
    if (own.role == Role::variable && facts.filled_when_failed > 0) failed_trials_have_settings_ = true;
  }

  std::optional<Role> role_by_name(const std::string& key, const CellFacts& facts) const {
    if (facts.numbers.empty()) return std::nullopt;
    if (names_setting(key)) return Role::variable;
    if (names_spread(key)) return Role::side_result;
    if (names_result(key)) return Role::result;
    // Mathematics names its variables x, a, or x1 and x2. But fold1 and fold2 are repeats of a result.
    const std::string stem = stem_of(key);
    if (position({"fold#", "fold_#", "run#", "run_#", "seed#", "split#", "y#"}, stem)) return Role::result;
    const bool is_letter = key.size() == 1 && (key != "y" || (!named_.empty() && table_.find("x")));
    return is_letter || (stem != key && stems_.at(stem) > 1) ? std::optional(Role::variable) : std::nullopt;
  }

  /// Numbers that recur were picked from a list. Of the others, only the rest of the table can tell.
  void settle_undecided() {
    Indices undecided;
    for (const auto& [at, continuous, only_when_complete] : unnamed_) {
      if (only_when_complete && failed_trials_have_settings_) {
        roles[at].role = Role::result;
      } else if (continuous) {
        undecided.push_back(at);
      }
    }
    if (undecided.empty()) return;
    // A table needs one of each.
    const bool has_result = std::ranges::count(roles, Role::result, &ColumnRole::role) > 0;
    if (undecided.size() == 1 && !has_result) roles[undecided.front()].role = Role::result;
    if (undecided.size() == 1 && (!has_result || std::ranges::count(roles, Role::variable, &ColumnRole::role) == 1))
      return;

    Strings headers;
    for (const std::size_t at : undecided) headers.push_back(excerpt(table_.headers()[roles[at].column]));
    fail(
        "{}: nothing tells whether {} {} set or measured. Name each with {} if it was set before the trial, and "
        "otherwise with {} or {}",
        table_.name(), listing(headers, "and"), headers.size() > 1 ? "were" : "was", option_name("variables"),
        option_name("labels"), option_name("ignore"));
  }

  /// A column of numbers whose name says nothing.
  struct Unnamed {
    std::size_t role;  ///< Its position among the roles.
    bool continuous;
    bool only_when_complete;
  };

  const data::Frame& table_;
  std::vector<data::TrialState> states_;
  std::map<std::string, int> stems_;
  std::map<std::size_t, Role> named_;
  std::vector<Unnamed> unnamed_;
  bool failed_trials_have_settings_ = false;
};

}  // namespace

std::vector<ColumnRole> guess_roles(const data::Frame& table, const NamedRoles& named) {
  return RoleGuesser(table, named).roles;
}

}  // namespace archcast::io
