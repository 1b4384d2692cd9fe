#pragma once

/// The `data` commands.

#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "io/read_options.hpp"
#include "io/sources.hpp"
#include "neural/supernet/embedding.hpp"

namespace archcast::cli {

enum class ExportFormat : std::uint8_t { csv, ofa_lookup };
inline constexpr std::array<std::string_view, 2> export_format_names{"csv", "ofa-lookup"};

struct DataOptions {
  Paths sources;
  Path out;
  std::string space;  ///< Blank for the one that the source names, or else that its architectures look like.
  io::ReadOptions read;
  bool partial = false;  ///< For merging: shards may be missing.
  Runner runner = console_runner();
  ExportFormat format = ExportFormat::csv;
  std::vector<int> resolutions;  ///< Of lookup tables. Empty for all that there are.
  bool keep_repeats = false;
  std::string table;  ///< Which to export. Blank for the first that has rows.
};

/// Checks every row, and writes a store that keeps each measurement with the name of its file.
Outcome import_data(const DataOptions& options);
/// The same, but adds to the store if it exists. Rows that it already has are not added again.
Outcome merge_data(const DataOptions& options);
/// Writes CSV with canonical architectures, and repeats averaged unless they are to be kept. Or it
/// writes a folder of lookup tables.
Outcome export_data(const DataOptions& options);
Outcome inspect_data(const DataOptions& options);

struct EncodeOptions {
  Path model;
  Path out;
  io::ModelInputs inputs;
  bool no_edges = false;
};

/// Writes an ONNX model as the tensors that a TorchScript export takes.
Outcome encode_data(const EncodeOptions& options);

struct EmbedOptions {
  Path folder;
  Path out;
  neural::EmbeddingOptions embedding;
  Runner runner = console_runner();
};

/// Writes a store with the features of a folder of class folders.
Outcome embed_data(const EmbedOptions& options);

}  // namespace archcast::cli
