#pragma once

#include <string>

namespace archcast::inline core {

inline constexpr int store_version = 2;
inline constexpr int run_version = 1;
inline constexpr int checkpoint_version = 1;
inline constexpr int model_version = 6;
inline constexpr int export_version = 2;
inline constexpr int ops_version = 1;
inline constexpr int supernet_version = 1;
inline constexpr int study_version = 1;
inline constexpr int formula_version = 1;
inline constexpr int graph_version = 1;
inline constexpr int subnets_version = 1;

std::string version();

}  // namespace archcast::inline core
