#pragma once

// Made-up OFA tables whose truth a test knows, and short ways to train on them and predict.

#include <functional>

#include "io/csv.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {

/// A sampled OFA subnet.
struct Subnet {
  std::string arch;
  int resolution;
  double macs;  ///< In units of 100 million.
};

/// With a `resolution` of 0, each has its own.
inline std::vector<Subnet> subnets(int count, std::uint64_t seed, int resolution = 224) {
  const space::SpacePtr space = space::make_space({});
  Rng rng(seed);
  std::vector<Subnet> result;
  for (int index = 0; index < count; ++index) {
    space::Architecture one = space->sample(rng);
    if (resolution != 0) one.numbers = {1.0 * resolution};
    result.push_back(
        {space->format(one.choices), space->resolution(one.numbers), space->build_graph(one).macs() / 1e8});
  }
  return result;
}

/// CSV with the columns `arch` and `resolution`, and then those of `headers`, whose cells `cells` gives.
inline std::string csv_of(const std::vector<Subnet>& rows, const std::string& headers,
                          const std::function<std::string(const Subnet&)>& cells) {
  std::string text = "arch,resolution," + headers + '\n';
  for (const Subnet& row : rows) text += fmt::format("{},{},{}\n", row.arch, row.resolution, cells(row));
  return text;
}

/// The arguments that train on `csv` into the folder `name`.
inline Strings training_on(const Scratch& scratch, const std::string& name, const std::string& csv,
                           const Strings& settings = {}) {
  Strings arguments{"train", scratch.write(name + ".yaml", "data: {table: " + name + ".csv}\n"), "--out",
                    scratch / name};
  scratch.write(name + ".csv", csv);
  for (const std::string& setting : settings) arguments.insert(arguments.end(), {"--set", setting});
  return arguments;
}

/// The table that a command writes to standard output.
inline data::Frame table_from(Strings arguments) {
  arguments.insert(arguments.end(), {"-o", "-"});
  return io::parse_csv(succeed(arguments).out, "output", {"arch", "block", "layer"});
}

/// The share of the rows whose label lies within its interval.
inline double coverage_of(const data::Frame& table, const std::string& label) {
  const auto truth = numbers(table, label);
  const auto low = numbers(table, label + "_lo");
  const auto high = numbers(table, label + "_hi");
  double covered = 0;
  for (std::size_t row = 0; row < truth.size(); ++row)
    covered += low[row] <= truth[row] && truth[row] <= high[row] ? 1 : 0;
  return covered / truth.size();
}

}  // namespace archcast
