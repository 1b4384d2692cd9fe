#pragma once

// Turns a table into a Dataset, and back.

#include <span>
#include <vector>

#include "core/runner.hpp"
#include "data/context.hpp"
#include "data/dataset.hpp"
#include "data/frame.hpp"
#include "data/label_spec.hpp"
#include "space/space.hpp"
#include "space/variable.hpp"

namespace archcast::data {

/// The columns of a label table that say what was measured.
const Strings& subject_columns();

/// Parses those columns, and reads any files that they name. A number that no column or dict states is left `unstated`.
std::vector<Subject> parse_subjects(const Frame& table, const space::Space& space, const Runner& runner = {});

/// Throws a UserError if a column gives a row that `counts` another width multiplier than the space's.
void check_widths(const Frame& table, const space::Space& space, const std::function<bool(std::size_t row)>& counts);

/// `unmeasured` for a blank. Throws a UserError for anything else that is no possible measurement.
double parse_label_cell(const Frame& table, std::size_t row, std::size_t column, const LabelSpec& label);

/// Whichever of accuracy and latency have been measured.
std::vector<LabelSpec> measured_labels(const Frame& table);

/// Whether some rows of a label may name its task or hardware while others do not. That is usually a mistake.
enum class BlankContexts : std::uint8_t { refused, allowed };

/// Checks every cell. With no `wanted`, it takes whichever of accuracy and latency have been measured. Numbers may be
/// left `unstated`, and every row is in the training part.
Dataset parse_dataset(const Frame& table, space::SpacePtr space, std::vector<LabelSpec> wanted, const Runner& runner,
                      BlankContexts blanks = BlankContexts::refused);

/// The table that `dataset` was parsed from, with keys for headers, canonical strings for architectures, and plain
/// numbers for labels.
Frame canonical_table(Frame table, const Dataset& dataset);

/// A table with the space's headers. The paths of files start from `out`, where it is to be written.
Frame architecture_table(const space::Space& space, std::span<const space::Architecture> architectures,
                         const Path& out = {});

/// Adds the column `space` if the architectures' strings would otherwise be taken for those of another width.
void name_space(Frame& table, const space::Space& space);

/// Joins rows that agree in their conditions and in the `identity` columns. Other numbers are averaged, other text is
/// kept where it agrees, and a `repeats` column counts the rows. A table with no repeats is returned as it is.
Frame pool_repeats(const Frame& table, const Strings& identity);

}  // namespace archcast::data
