#pragma once

#include "api/networks/timing_rows.hpp"

namespace archcast::api {

/// The networks that are to be timed, and what a table of their timings calls each.
class NetworkList {
 public:
  /// `listed` is the request's table, and may be empty. Paths in cells start from the file `out`.
  NetworkList(const TimingRequest& request, const data::Database& listed, Path out);

  Strings headers() const;
  /// The first two are `arch`, and `input_shape` for a file or `resolution` for a point.
  Cells cells(const space::Architecture& architecture) const;

  /// Drops those that the earlier rows have, and returns how many that were.
  std::size_t skip(const data::Frame& earlier);

  space::SpacePtr space;
  std::vector<space::Architecture> architectures;
  std::size_t unreadable = 0;

 private:
  void read_files(const data::Database& listed);

  const TimingRequest& request_;
  Path out_;
};

/// Times the networks, with no file to add to. One that fails gets a warning and no row. Throws a UserError if all do.
data::Frame time_networks(const TimingRequest& request);

}  // namespace archcast::api
