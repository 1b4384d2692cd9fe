#include "cli/commands/init.hpp"

#include <algorithm>
#include <set>

#include "cli/console.hpp"
#include "core/error.hpp"
#include "core/version.hpp"
#include "data/dataset.hpp"
#include "data/label_table.hpp"
#include "io/sources.hpp"
#include "space/registry.hpp"

namespace archcast::cli {
namespace {

/// JSON's strings are YAML's too.
std::string yaml(const std::string& text) { return dump(text, -1); }

/// A chain of the choices that the rows use, if they look like one.
std::string describe_space(const data::Database& database) {
  const Strings& archs = database.labels.cells(database.labels.require("arch"));
  if (archs.front().find('|') == std::string::npos || archs.front().find('~') != std::string::npos)
    return (database.space ? *database.space : space::guess_space(archs.front())).name +
           " # of ofa-mbv3, ofa-mbv3-w1.2 and nb201";
  std::set<std::string> choices;
  for (const std::string& arch : archs) {
    for (const auto choice : split(arch, '|')) choices.insert(yaml(std::string(trim(choice))));
  }
  return fmt::format("{{kind: chain, positions: {}, choices: [{}]}} # add any that the table lacks",
                     split(archs.front(), '|').size(), join({choices.begin(), choices.end()}, ", "));
}

std::string describe_labels(const data::Table& table) {
  Strings known;
  Strings others;
  for (const std::string& key : table.keys()) {
    const bool numbers = std::ranges::any_of(table.cells(table.require(key)), [](const std::string& cell) {
      return parse_number(replace_all(cell, "%", "")).has_value();
    });
    if (numbers && !position(data::subject_columns(), key))
      (key == data::accuracy_label || key == data::latency_label ? known : others).push_back(yaml(key));
  }
  if (known.empty() && others.empty())
    fail("{}: it has no column of numbers to learn; its columns are {}", table.name(), listing(table.headers(), "and"));
  if (known.empty())
    return fmt::format("  labels: [{}] # its columns of numbers; keep those that are to be predicted\n",
                       join(others, ", "));
  return fmt::format("  labels: [{}]{}\n", join(known, ", "),
                     others.empty() ? "" : " # any of these can be added: " + join(others, ", "));
}

}  // namespace

Outcome init_config(const InitOptions& options) {
  namespace fs = std::filesystem;
  if (fs::exists(options.out)) fail("{}: it exists already; name another file with -o", options.out.string());
  const data::Database database = io::read_sources({options.table});
  if (data::row_count(database) == 0) fail("{}: it has no rows", options.table.string());
  const std::string path = yaml(fs::proximate(options.table, fs::absolute(options.out).parent_path()).string());
  std::string text =
      "# Made by `archcast init`. Paths are relative to this file. docs/config.md lists every key.\nseed: 0\n";
  if (database.labels.empty()) {
    text += fmt::format(
        "\ndata:\n  layers: {}\n  networks: # a table of network, hardware and latency_ms, if whole networks were "
        "timed too\n",
        path);
  } else {
    text += fmt::format(
        "space: {}\nmodels: [predictor] # add score, to generate and to search by diffusion\n\ndata:\n  table: {}\n{}",
        describe_space(database), path, describe_labels(database.labels));
    if (database.labels.find("classes") || database.labels.find("task"))
      text += "  tasks: # features from `data embed`, to predict for tasks that have no rows\n";
  }
  text += "\nsplit:\n  test: 0.2 # the share that is held out. A split column in the table takes its place\n";
  write_file(options.out, text);
  return {fmt::format("Wrote {0}. Look it over, and then:\n  {1} train {0}\n", options.out.string(), program_name()),
          {{"out", options.out.string()}}};
}

}  // namespace archcast::cli
