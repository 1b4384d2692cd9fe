#pragma once

#include <array>

namespace archcast::neural {

/// The zero-cost scores of a network, as docs/spaces.md defines them.
inline constexpr std::array proxy_names{"synflow", "naswot", "grad_norm"};
using ProxyScores = std::array<double, proxy_names.size()>;

}  // namespace archcast::neural
