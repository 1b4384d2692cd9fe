#pragma once

// What a command's -o may name, and how it is written.

#include <string_view>

#include "core/files.hpp"
#include "core/text.hpp"
#include "data/frame.hpp"

namespace archcast::cli {

/// What a command writes to its -o.
struct OutputKind {
  std::string name = "a folder";
  Strings extensions;    ///< Those that stand for it. The first is the usual one.
  bool streams = false;  ///< It can go to standard output.
};

inline OutputKind table_output() { return {"a table", {".csv", ".tsv"}, true}; }
inline OutputKind store_output() { return {"an HDF5 file", {".h5", ".hdf5"}}; }
/// The `measure` commands add to their output, so they must be able to read it.
inline OutputKind measurements_output() { return {"a table or a store", {".csv", ".tsv", ".h5", ".hdf5"}}; }

inline bool is_standard_output(const Path& out) { return out == "-"; }

/// Throws a UserError if the name promises another format, or is "-" for what cannot be streamed.
void check_output_name(const Path& out, const OutputKind& kind);

/// To a file in one step, or to standard output.
void write_output(const Path& out, std::string_view bytes);
void write_table(const Path& out, const data::Frame& table);

/// Writes a page or a drawing that goes with the output `out`, under its name with this ending. The user has not named
/// that file, so it replaces only one that it wrote itself, and otherwise adds a number. Returns the name.
Path write_beside(const Path& out, const std::string& ending, const std::string& markup);

/// The name of the output in messages.
std::string output_name(const Path& out);

/// The word as a shell must be given it.
std::string shell_word(const std::string& word);

}  // namespace archcast::cli
