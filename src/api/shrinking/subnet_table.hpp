#pragma once

#include "api/shrinking/subnet.hpp"
#include "data/frame.hpp"
#include "space/space.hpp"

namespace archcast::api {

/// Subnets as the rows of a table. docs/formats.md has the columns.
class SubnetTable {
 public:
  SubnetTable(space::SpacePtr space, const graph::edit::Structure& structure)
      : space_(std::move(space)), structure_(structure) {}

  /// Each has its variables, and then its values. One with an interval has LABEL_low and LABEL_high too, which a
  /// prediction's columns do not replace.
  data::Frame of(const Subnets& subnets) const;
  /// The log of a search, which says besides how each subnet was measured.
  void write_log(const Path& file, const Subnets& subnets) const;
  /// Empty if there is no such file.
  Subnets read_log(const Path& file) const;

 private:
  space::SpacePtr space_;
  const graph::edit::Structure& structure_;
};

}  // namespace archcast::api
