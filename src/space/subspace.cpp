#include "space/subspace.hpp"

#include <algorithm>

namespace archcast::space {

bool Subspace::contains(const Choices& choices) const {
  for (std::size_t at = 0; at < allowed.size(); ++at) {
    if (!std::ranges::binary_search(allowed[at], choices[at])) return false;
  }
  return true;
}

Choices Subspace::repair(Choices choices, Rng& rng) const {
  for (std::size_t at = 0; at < allowed.size(); ++at) {
    if (allowed[at].empty() || std::ranges::binary_search(allowed[at], choices[at])) continue;
    Choices others = allowed[at];
    if (others.size() > 1) std::erase(others, empty_node);
    choices[at] = rng.pick(others);
  }
  return choices;
}

void Subspace::intersect(const Subspace& other) {
  if (allowed.empty()) allowed = other.allowed;
  for (std::size_t at = 0; at < other.allowed.size(); ++at)
    std::erase_if(allowed[at], [&](int choice) { return !std::ranges::binary_search(other.allowed[at], choice); });
}

}  // namespace archcast::space
