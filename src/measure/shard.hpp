#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.hpp"

namespace archcast::measure {

/// One process's part of work that several share.
struct Shard {
  static constexpr long most = 100'000;

  std::size_t index = 0;
  std::size_t count = 1;

  static std::optional<Shard> parse(std::string_view index, std::string_view count);
  /// From a flag's "INDEX/COUNT", or if that is blank, from the variables that torchrun, MPI or srun set.
  static Shard choose(const std::string& flag);

  /// A run of neighbours, so that the shards in order hold the items in order.
  template <typename Item>
  std::vector<Item> of(const std::vector<Item>& items) const {
    return {items.begin() + (items.size() * index / count), items.begin() + (items.size() * (index + 1) / count)};
  }

  /// With several shards, labels.csv becomes labels.shard-0-of-2.csv.
  Path output(const Path& path) const;
};

/// Whether Shard::output() gave the file its name.
bool is_shard(const Path& file);

/// `files`, with the shards of each output in their order. Throws a UserError that names any missing one, unless
/// `partial` allows that.
Paths order_shards(const Paths& files, bool partial);

}  // namespace archcast::measure
