#pragma once

#include <string>

namespace archcast {

inline constexpr int store_version = 1;
inline constexpr int run_version = 1;
inline constexpr int checkpoint_version = 1;
inline constexpr int export_version = 1;
inline constexpr int ops_version = 1;
inline constexpr int supernet_version = 1;
inline constexpr int study_version = 1;
inline constexpr int formula_version = 1;

std::string version();
/// What the user types to run this program.
std::string program_name();

}  // namespace archcast
