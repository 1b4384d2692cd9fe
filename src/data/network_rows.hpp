// Rows of a table that name ONNX files. A path is relative to the file that its row came from.
#pragma once

#include <span>

#include "core/files.hpp"
#include "core/runner.hpp"
#include "data/frame.hpp"
#include "data/model_inputs.hpp"
#include "space/variable.hpp"

namespace archcast::data {

/// The letters that a network's name starts with, such as "resnet".
std::string family_of(const std::string& network);

/// The file's name without its ending. Many are saved as FOLDER/model.onnx, and those go by their folder.
std::string network_name(const Path& file);

/// The column `arch`, or else `network`, if it names ONNX files.
Frame::Column network_column(const Frame& table);

Path network_path(const Frame& table, std::size_t row, std::size_t column);

/// Reads the file of each row, on several threads and each file once. Throws a UserError for the first row that cannot
/// be read.
///
/// If `errors` is given, it gets the message of each row, and a row that cannot be read gets no network.
std::vector<space::Architecture> read_networks(const Frame& table, std::size_t column, const Runner& runner,
                                               Strings* errors = nullptr);

/// Throws a UserError for a shape or a value whose name is in no row's model. A misspelt name would otherwise leave a
/// model at sizes that the user did not mean. A model that fixes a size otherwise keeps its own, with a warning. If it
/// is the only model, that is an error too.
void check_inputs_apply(const Frame& table, const std::vector<space::Architecture>& architectures,
                        const Runner& runner);

/// Throws a UserError if a column gives a batch or resolution that the row's model does not have.
void check_stated_sizes(const Frame& table, const std::vector<space::Architecture>& architectures);

/// The column in which a measurement records what its file held.
inline constexpr const char* fingerprint_column = "graph_fingerprint";
std::string format_fingerprint(const graph::Graph& network);
/// Throws a UserError if the row records another graph, as it does once a changed model is saved under the same name.
/// Fingerprints that start with another letter came from a reader that saw other operators, and are not compared.
void check_unchanged(const Frame& table, std::size_t row, const graph::Graph& network);

/// What a table that is written to `out` calls the file. An absolute path stays as it is. With no `out`, paths start
/// from the working directory.
std::string path_from(const Path& out, const Path& file);

/// Rewrites the paths for a table that is to be written to `out`.
void rebase_networks(Frame& table, const Path& out);

}  // namespace archcast::data
