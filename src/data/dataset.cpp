#include "data/dataset.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <set>

#include "core/error.hpp"

namespace archcast::data {
namespace {

/// Keeps equal architectures in order. Their first choices are packed into a number, which settles most comparisons
/// without a look at the subjects: in a large table each such look misses the cache.
Indices sort_by_architecture(const std::vector<Subject>& subjects, Indices rows) {
  unsigned most = 1;
  for (const std::size_t row : rows) {
    for (const int choice : subjects[row].architecture.choices) most = std::max<unsigned>(most, choice + 1);
  }
  const int bits = std::bit_width(most);

  std::vector<std::pair<std::uint64_t, std::size_t>> keyed;
  for (const std::size_t row : rows) {
    std::uint64_t key = 0;
    for (const int choice : subjects[row].architecture.choices | std::views::take(64 / bits))
      key = (key << bits) + (choice + 1);
    keyed.emplace_back(key, row);
  }
  std::ranges::stable_sort(keyed, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : subjects[a.second].architecture < subjects[b.second].architecture;
  });
  std::ranges::copy(keyed | std::views::values, rows.begin());
  return rows;
}

}  // namespace

std::optional<std::size_t> Dataset::find_label(const std::string& label) const {
  const auto found = std::ranges::find(labels, label, &LabelSpec::name);
  if (found == labels.end()) return std::nullopt;
  return found - labels.begin();
}

Strings Dataset::feature_columns() const {
  Strings columns = features;
  columns.insert(columns.end(), task_features.begin(), task_features.end());
  return columns;
}

Indices Dataset::all_rows() const { return first_indices(subjects.size()); }

std::map<std::string, std::vector<Observation>> Dataset::observations(std::size_t label, const Indices& rows) const {
  std::map<std::string, Indices> measured;
  for (const std::size_t row : rows) {
    if (!std::isnan(values[label][row])) measured[subjects[row].context.name(labels[label].per)].push_back(row);
  }

  std::map<std::string, std::vector<Observation>> result;
  for (const auto& [context, own] : measured) {
    auto& means = result[context];
    for (const std::size_t row : sort_by_architecture(subjects, own)) {
      if (means.empty() || subjects[means.back().row].architecture != subjects[row].architecture) {
        means.push_back({row, values[label][row]});
        continue;
      }
      if (means.back().repeats.empty()) means.back().repeats.push_back(means.back().value);
      means.back().repeats.push_back(values[label][row]);
    }
    for (Observation& observation : means) {
      if (!observation.repeats.empty()) observation.value = mean(observation.repeats);
    }
  }
  return result;
}

void Dataset::check_contexts(std::size_t label) const {
  const Per per = labels[label].per;
  std::optional<std::size_t> blank;
  bool named = false;
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    if (std::isnan(values[label][row])) continue;
    if (!subjects[row].context.name(per).empty()) {
      named = true;
    } else if (!blank) {
      blank = row;
    }
  }
  if (named && blank)
    fail("{}: this {} has no {}, though other rows name theirs", place(*blank), labels[label].name, noun_of(per));
}

std::string split_identity(const space::Space& space, const space::Architecture& architecture) {
  const auto bytes_of = [](const auto& values) {
    return std::string(reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes());
  };
  space::Numbers numbers = architecture.numbers;
  if (const auto resolution = space.resolution_index()) numbers.erase(numbers.begin() + *resolution);
  return bytes_of(architecture.choices) + bytes_of(numbers);
}

space::Numbers usual_numbers(const std::vector<Subject>& subjects, const space::Space& space) {
  space::Numbers usual = space.usual_numbers();
  for (std::size_t variable = 0; variable < usual.size(); ++variable) {
    std::set<double> stated;
    for (const Subject& subject : subjects) stated.insert(subject.architecture.numbers[variable]);
    stated.erase(space::unstated);
    if (stated.size() == 1) usual[variable] = *stated.begin();
  }
  return usual;
}

void fill_unstated(std::vector<Subject>& subjects, const space::Numbers& usual) {
  for (Subject& subject : subjects) {
    space::Numbers& numbers = subject.architecture.numbers;
    for (std::size_t variable = 0; variable < numbers.size(); ++variable) {
      if (numbers[variable] == space::unstated) numbers[variable] = usual[variable];
    }
  }
}

}  // namespace archcast::data
