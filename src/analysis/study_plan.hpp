#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/text.hpp"

namespace archcast::analysis {

enum class StudyModel : std::uint8_t { xgboost, extra_trees, decision_tree, linear, knn, svr, mlp, archcast };
inline constexpr std::array<std::string_view, 8> study_model_names{
    "xgboost", "extra_trees", "decision_tree", "linear", "knn", "svr", "mlp", "archcast"};

/// What a study of learning curves fits.
struct StudyPlan {
  std::vector<StudyModel> models;
  bool costs = true;  ///< Log labels with cost features, or else both raw.
  int size_count = 25;
  std::vector<int> sizes;  ///< If given, these take the place of `size_count` sizes in equal ratios.
  double test = 0.2;
  Strings workloads;  ///< Empty for all.
  std::uint64_t seed = 0;
};

}  // namespace archcast::analysis
