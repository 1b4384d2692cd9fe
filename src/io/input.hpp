#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "data/frame.hpp"

namespace archcast::io {

/// Something to read: a file, a folder, or a table that is in memory already. It is cheap to copy.
class Input {
 public:
  Input() = default;
  Input(Path path) : path_(std::move(path)) {}
  Input(const std::string& path) : path_(path) {}
  /// Paths in its cells start from the working directory.
  explicit Input(data::Frame table);

  bool empty() const { return path_.empty(); }
  /// For a table in memory, this is only its name.
  const Path& path() const { return path_; }
  std::string name() const { return path_.string(); }
  /// Null for a file or folder.
  const data::Frame* table() const { return table_.get(); }

 private:
  Path path_;
  std::shared_ptr<const data::Frame> table_;
};

struct Inputs : std::vector<Input> {
  using vector::vector;
  Inputs(const Paths& paths) : vector(paths.begin(), paths.end()) {}
};

}  // namespace archcast::io
