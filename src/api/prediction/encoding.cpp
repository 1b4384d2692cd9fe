#include "api/prediction/encoding.hpp"

#include "api/run/reading.hpp"
#include "data/label_table.hpp"

namespace archcast::api {

EncodedRows encode_rows(const Run& run, const io::Input& table, const io::ReadOptions& read, const Runner& runner) {
  const space::Space& space = *run.predictor.space;
  space.check_variables("encode");
  const data::Frame rows = read_for_run({table}, run.identity, run.predictor, read, runner).labels;
  if (rows.empty()) fail("{}: it lists no architectures", table.name());

  EncodedRows encoded{rows.rows(), static_cast<std::size_t>(space.nodes()),
                      static_cast<std::size_t>(space.operations())};
  const std::size_t matrix_size = encoded.nodes * encoded.operations;
  encoded.node_matrices.resize(encoded.rows * matrix_size);
  float* matrix = encoded.node_matrices.data();
  for (const data::Subject& subject : data::parse_subjects(rows, space, runner)) {
    space.encode(subject.architecture.choices, std::exchange(matrix, matrix + matrix_size));
    std::ranges::copy(space.adjacency(subject.architecture), std::back_inserter(encoded.adjacency));
  }
  return encoded;
}

}  // namespace archcast::api
