#include "data/tasks.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace archcast::data {
namespace {

int find_class(const Strings& classes, const std::string& name) {
  if (const auto exact = position(classes, name)) return static_cast<int>(*exact);
  Strings matches;
  std::ranges::copy_if(classes, std::back_inserter(matches),
                       [&](const auto& known) { return known.ends_with('/' + name); });
  if (matches.size() > 1) fail("the class {} could be {}; say which", excerpt(name), listing(matches));
  if (matches.empty()) fail("the class {} has no features{}", excerpt(name), did_you_mean(name, classes));
  return static_cast<int>(*position(classes, matches.front()));
}

}  // namespace

Members TaskCatalog::resolve(const std::string& name, const std::string& class_names) const {
  Members members;
  for (const auto& class_name : words(class_names)) members.push_back(find_class(classes, class_name));
  if (members.empty()) {
    const auto task = tasks.find(name);
    if (task == tasks.end()) {
      Strings known;
      for (const auto& entry : tasks) known.push_back(entry.first);
      fail("{}; give a feature file, a \"classes\" column, or one of {}",
           name.empty() ? "a task is needed" : "unknown task " + excerpt(name), listing(known));
    }
    members = task->second;
  }
  std::ranges::sort(members);
  if (std::ranges::adjacent_find(members) != members.end()) fail("the task names one class twice");
  if (members.size() < 2) fail("a task needs two classes or more");
  return members;
}

bool TaskCatalog::knows(const std::string& name, const std::string& class_names) const {
  try {
    return tasks.contains(name) || !resolve(name, class_names).empty();
  } catch (const UserError&) {
    return false;
  }
}

void Extractor::check_same(const Extractor& other, const std::string& file) const {
  if (other.width != width) fail("{}: its features are {} wide, and {} are needed", file, other.width, width);
  if (other.name != name || other.preprocessing != preprocessing) {
    fail("{}: its features come from {} ({}), and cannot be mixed with those of {} ({}); embed the images the same way",
         file, other.name, other.preprocessing, name, preprocessing);
  }
}

void ClassFeatures::add_class(const std::string& name, std::span<const float> features, int width) {
  if (features.empty()) fail("the class {} is empty", excerpt(name));
  if (extractor.width == 0) extractor.width = width;
  if (width != extractor.width) {
    fail("the class {} has features {} wide, and the others {}", excerpt(name), width, extractor.width);
  }
  if (position(catalog.classes, name)) fail("two classes are named {}", excerpt(name));
  if (!std::ranges::all_of(features, [](float value) { return std::isfinite(value); })) {
    fail("the class {} has a feature that is not a finite number", excerpt(name));
  }
  catalog.classes.push_back(name);
  values.insert(values.end(), features.begin(), features.end());
  offsets.push_back(values.size() / width);
}

std::span<const float> ClassFeatures::of_class(std::size_t index) const {
  return std::span(values).subspan(offsets[index] * extractor.width,
                                   (offsets[index + 1] - offsets[index]) * extractor.width);
}

ClassFeatures join_features(const std::vector<std::pair<std::string, ClassFeatures>>& files) {
  ClassFeatures all{.extractor = files.front().second.extractor};
  for (const auto& [name, file] : files) {
    all.extractor.check_same(file.extractor, name);
    if (all.catalog.tasks.contains(name)) fail("two feature files are named {}; rename one", excerpt(name));
    const std::string prefix = files.size() > 1 ? replace_all(name, " ", "_") + '/' : "";
    for (std::size_t index = 0; index < file.size(); ++index) {
      all.catalog.tasks[name].push_back(static_cast<int>(all.size()));
      all.add_class(prefix + file.catalog.classes[index], file.of_class(index), file.extractor.width);
    }
  }
  return all;
}

}  // namespace archcast::data
