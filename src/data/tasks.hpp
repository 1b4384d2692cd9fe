#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace archcast::data {

/// A task, as sorted positions in a list of classes.
using Members = std::vector<int>;

/// The classes and named tasks that are known, without their features.
struct TaskCatalog {
  Strings classes;
  std::map<std::string, Members> tasks;

  /// The task made of `class_names` (separated by spaces), or if there are none, the one called `name`.
  /// A class `file/name` also answers to `name`, if no other does. Throws a UserError for what is missing.
  Members resolve(const std::string& name, const std::string& class_names) const;
  /// Whether it has the task, or all of its classes.
  bool knows(const std::string& name, const std::string& class_names) const;
};

/// What turned images into features. Features of different extractors mean different things.
struct Extractor {
  std::string name;
  std::string preprocessing;
  int width = 0;

  /// Throws a UserError unless the features in `file`, made by `other`, can be used with these.
  void check_same(const Extractor& other, const std::string& file) const;
};

/// Image features for each class.
struct ClassFeatures {
  Extractor extractor;
  TaskCatalog catalog;
  std::vector<std::size_t> offsets{0};  ///< Class c has the rows from offsets[c] up to offsets[c + 1].
  std::vector<float> values;            ///< [images, width]

  /// Throws a UserError if the class is empty, repeated, not finite or of another width.
  void add_class(const std::string& name, std::span<const float> features, int width);
  std::span<const float> of_class(std::size_t index) const;
  std::size_t size() const { return catalog.classes.size(); }
};

/// All files' classes in one set, with each file as a task under its name. With several, classes become `file/name`.
ClassFeatures join_features(const std::vector<std::pair<std::string, ClassFeatures>>& files);

}  // namespace archcast::data
