#pragma once

#include "api/run/run.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"

namespace archcast::api {

/// Architectures as the models see them. Both arrays are in row-major order.
struct EncodedRows {
  std::size_t rows = 0;
  std::size_t nodes = 0;
  std::size_t operations = 0;
  std::vector<float> node_matrices;  ///< [rows, nodes, operations], one-hot. A skipped node's row is zero.
  std::vector<float> adjacency;      ///< [rows, nodes, nodes], where (i, j) is 1 for an arc from i to j.
};

EncodedRows encode_rows(const Run& run, const io::Input& table, const io::ReadOptions& read, const Runner& runner);

}  // namespace archcast::api
