#pragma once

#include <cstddef>

/// Bounds on what is read, far above real use. docs/stability.md states them.
namespace archcast::inline core::limits {

inline constexpr std::size_t mebibyte = 1U << 20U;

inline constexpr std::size_t file_bytes = 4096 * mebibyte;
inline constexpr std::size_t piped_bytes = 128 * mebibyte;  ///< Of a pipe or device, whose size is not known ahead.
inline constexpr std::size_t record_bytes = mebibyte / 2;   ///< Of a YAML file or a JSON record.
inline constexpr std::size_t lookup_table_bytes = 4 * mebibyte;
inline constexpr std::size_t gzip_ratio = 50;        ///< Of unpacked to packed size, beyond the first 16 MiB.
inline constexpr std::size_t yaml_values = 100'000;  ///< With aliases expanded.
inline constexpr std::size_t json_depth = 64;
inline constexpr std::size_t json_keys = 20'000;
inline constexpr std::size_t tensor_header_keys = 100'000;  ///< A safetensors header has four for each tensor.
inline constexpr std::size_t array_depth = 16;
inline constexpr std::size_t row_cells = 20'000;  ///< A spreadsheet can save 16,384, mostly blank.
inline constexpr std::size_t columns = 5'000;
inline constexpr std::size_t stored_rows = 50'000'000;
inline constexpr std::size_t pixels = 100'000'000;
inline constexpr std::size_t graph_nodes = 200'000;    ///< Of an ONNX file, with its functions and loops written out.
inline constexpr std::size_t shrunken_nodes = 40'000;  ///< Finding branches takes a bit for each pair of nodes.
inline constexpr std::size_t graph_tensors = 1'000'000;
inline constexpr std::size_t graph_bytes = 128 * mebibyte;  ///< Of an ONNX file, without its large weights.
inline constexpr std::size_t folded_elements = 1'024;       ///< The values of a larger constant are not worked out.
inline constexpr std::size_t all_folded_elements = 8'000'000;
inline constexpr double tensor_elements = 1e15;

inline constexpr std::size_t samples = 1'000'000;
inline constexpr std::size_t sample_bytes = 2048 * mebibyte;  ///< Of one .npz file, unpacked.
inline constexpr std::size_t size_combinations = 1'000;       ///< Of the lists of sizes that are given for inputs.
inline constexpr int cell_nodes = 32;
inline constexpr int generated_cell_nodes = 16;        ///< The score model attends among all possible edges.
inline constexpr std::size_t listed_cell_nodes = 256;  ///< Before those on no path are dropped.
inline constexpr std::size_t cell_operations = 64;
inline constexpr std::size_t variables = 256;      ///< Of a space of columns.
inline constexpr std::size_t node_matrix = 8'192;  ///< Its variables, times the most choices that one has.
inline constexpr std::size_t known_features = 256;
inline constexpr std::size_t task_features = 64;
inline constexpr std::size_t constraints = 64;
inline constexpr std::size_t constraint_length = 500;
inline constexpr int transformer_layers = 120;  ///< Each has two variables.

}  // namespace archcast::inline core::limits
