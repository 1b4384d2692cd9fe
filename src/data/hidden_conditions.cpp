#include "data/hidden_conditions.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "data/conditions.hpp"
#include "data/label_table.hpp"
#include "data/repeats.hpp"

namespace archcast::data {
namespace {

bool has_any_word(const std::string& key, const Strings& words) {
  return std::ranges::any_of(split(key, '_'), [&](std::string_view word) { return position(words, word).has_value(); });
}

/// Whether a column's name says that it holds hardware, a task, or how a network was trained.
bool sounds_like_a_context(const std::string& key) {
  return !key.starts_with(ignored_prefix) && !key.starts_with("original_") &&
         (position({"device_id", "device_name", "gpu_name", "gpu_type", "dataset_name"}, key) ||
          position({"device", "gpu", "board", "platform", "machine", "processor", "dataset", "epochs"}, key));
}

/// Whether a column's name says that it identifies a repeat, remarks on it, or is another result of it.
bool cannot_be_a_condition(const std::string& key) {
  static const Strings words{
      "seed",   "run",   "trial",   "repeat",   "repeats",  "rep",     "fold",        "id",        "uid",
      "uuid",   "index", "idx",     "date",     "datetime", "day",     "time",        "timestamp", "created",
      "note",   "notes", "comment", "comments", "remark",   "remarks", "description", "user",      "author",
      "source", "file",  "path",    "url",      "passes",   "spread",  "std",         "stdev",     "var",
      "loss",   "error", "acc",     "accuracy", "top",      "top1",    "top5",        "latency",   "duration",
      "half1",  "half2", "ms",      "us",       "mj",       "mb",      "ignored",     "original"};
  return has_any_word(key, words) && !sounds_like_a_context(key);
}

/// The first measured row whose cell differs from that of an earlier one in its context.
std::optional<std::size_t> first_other_value(const Strings& cells, const Dataset& dataset, std::size_t label) {
  std::map<std::string, std::string_view> first_cells;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (cells[row].empty() || std::isnan(dataset.values[label][row])) continue;
    const std::string& context = dataset.subjects[row].context.name(dataset.labels[label].per);
    if (first_cells.try_emplace(context, cells[row]).first->second != cells[row]) return row;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_hidden_condition(const Frame& table, const Dataset& dataset) {
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    const LabelSpec& spec = dataset.labels[label];
    std::optional<Repeats> repeats;
    for (std::size_t column = 0; column < table.keys().size(); ++column) {
      const std::string& key = table.keys()[column];
      const bool is_context = key == "hardware" || key == "task";
      if ((position(subject_columns(), key) && !is_context) || dataset.find_label(key) || cannot_be_a_condition(key) ||
          position(dataset.feature_columns(), key))
        continue;
      if (!repeats) repeats.emplace(dataset, label);
      const auto pair = repeats->differ_with(table.texts(column));
      if (!pair) continue;
      const std::string noun = noun_of(spec.per == Per::none ? Per::hardware : spec.per);
      return fmt::format(
          "{0}: one architecture has the {1} {2:g} here and {3:g} in {4}, and the column {5} tells those rows apart. "
          "To keep "
          "them apart, give {6} {7}={8} (in a config, data.columns: {{{7}: {8}}}). To average them, give {9} {8} "
          "(data.ignore: [{8}])",
          table.place(pair->first), spec.name, dataset.values[label][pair->first], dataset.values[label][pair->second],
          table.place(pair->second), excerpt(table.headers()[column]), option_name("column"), noun, key,
          option_name("ignore"));
    }
  }
  return std::nullopt;
}

void warn_of_pooling(const Frame& table, const Dataset& dataset, const Runner& runner) {
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    const LabelSpec& spec = dataset.labels[label];
    if (const auto pair = Repeats(dataset, label).disagreement()) {
      runner.warn(
          "{}: most repeats of {} disagree widely, such as {:g} here and {:g} in {}, and are averaged. If their "
          "hardware, task or conditions differed, add a column that says so",
          table.place(pair->first), spec.name, dataset.values[label][pair->first], dataset.values[label][pair->second],
          table.place(pair->second));
    }
    for (std::size_t column = 0; column < table.keys().size(); ++column) {
      const std::string& key = table.keys()[column];
      const bool of_training = key.starts_with("dataset") || key == "epochs";
      if (!sounds_like_a_context(key) || (spec.per != Per::none && of_training != (spec.per == Per::task))) continue;
      if (const auto row = first_other_value(table.texts(column), dataset, label)) {
        runner.warn(
            "{0}: rows with several values here are pooled for {1}. To keep them apart, give {2} {3}={4} (in a config, "
            "data.columns: {{{3}: {4}}})",
            table.place(*row, column), spec.name, option_name("column"), of_training ? "task" : "hardware", key);
      }
    }
  }
}

}  // namespace archcast::data
