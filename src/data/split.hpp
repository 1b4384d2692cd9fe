#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/runner.hpp"
#include "core/statistics.hpp"
#include "data/frame.hpp"

namespace archcast::data {

struct Dataset;

enum class Part : std::uint8_t { train, valid, test, unused };
inline constexpr std::array<std::string_view, 4> part_names{"train", "valid", "test", "unused"};

/// Sizes below 1 are shares, and the others count groups: architectures, or the values of the column.
struct SplitOptions {
  std::string by = "auto";  ///< auto, table, row, class, or the name of a column
  double test = 0.2;
  double train = 0;           ///< If not 0, so many are learned from, validation included, and all others are held out.
  double valid = 0.15;        ///< Of those learned from.
  Strings held_out;           ///< The column's values to hold out, instead of a random choice.
  bool unseen_archs = false;  ///< Architectures are held out too, and a test row needs both to be.
};

struct Split {
  std::string by;
  std::vector<Part> parts;

  Indices rows(Part part) const;
  /// The rows of training and of validation.
  Indices learned() const;
};

/// Assigns whole groups to parts. The result depends on the groups' names and the seed, not on the order of the rows.
/// `fixed` gives parts that are already settled: then only validation groups are drawn, if it has none.
std::vector<Part> split_groups(const Strings& groups, const Strings& valid_groups, const SplitOptions& options,
                               std::uint64_t seed, std::vector<Part> fixed = {});

/// Splits the subjects of a dataset. `table` is the one that it was parsed from, whose columns may give the groups or
/// the parts. It may be empty.
Split split_subjects(const Dataset& dataset, const Frame& table, const SplitOptions& options, std::uint64_t seed,
                     const Runner& runner);

/// A cell of a `split` column, and the whole column.
Part parse_part(const std::string& text);
std::vector<Part> parse_parts(const Frame& table);
void set_parts(Frame& table, const std::vector<Part>& parts);

}  // namespace archcast::data
