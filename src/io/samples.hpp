#pragma once

#include "core/files.hpp"
#include "core/runner.hpp"
#include "graph/graph.hpp"

namespace archcast::io {

struct Sample {
  graph::Arrays inputs;
  graph::Shape labels;  ///< Empty if it has none.
  std::string place;    ///< Such as "samples.npz, sample 7".
};

/// The user's samples, as calls of a model. They are an .npz file whose arrays count samples on their first axis, a
/// folder of .npz files that are each one call, or a folder of images.
class Samples {
 public:
  Samples(graph::SampleSource source, std::vector<graph::DeclaredInput> inputs);

  std::size_t size() const { return size_; }
  /// Throws a UserError that names the file and the array if it does not fit the inputs. Threads may call it at once.
  Sample at(std::size_t call) const;

  /// Of calls that differ in size it is the median one, and otherwise the first. It checks them all.
  graph::Arrays typical_call(const Runner& runner) const;
  /// If the labels are the places of class folders among their names, the number of those. Otherwise 0.
  std::size_t named_classes() const { return named_classes_; }

 private:
  void read_file();
  void list_folder();

  graph::SampleSource source_;
  std::vector<graph::DeclaredInput> inputs_;
  std::size_t size_ = 0;
  graph::Arrays arrays_;    ///< Those of one .npz file.
  std::int64_t batch_ = 1;  ///< How many of its samples make a call.
  Paths files_;             ///< Otherwise, a file for each call.
  graph::Shape classes_;    ///< For each of those, if they are images in class folders.
  std::size_t named_classes_ = 0;
};

}  // namespace archcast::io
