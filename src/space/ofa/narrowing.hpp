#pragma once

// A config can narrow an OFA space to some of its choices, as CompOFA (Sahni et al., 2021) does.

#include <span>
#include <vector>

#include "space/space.hpp"

namespace archcast::space::ofa {

/// Reads the settings of a narrowed space, and gathers them in a standard form.
class Narrowing {
 public:
  /// `keys` are those that the space takes besides `resolutions`.
  Narrowing(const SpaceSpec& spec, Strings keys);

  /// The positions in `all` of the values under the key, in rising order. All of them if the key is absent.
  Choices kept(const std::string& key, const std::vector<double>& all);
  /// The same for a key that has one value for each of `count` stages. Empty if it is absent.
  Choices for_each_stage(const std::string& key, const std::vector<double>& all, std::size_t count);
  bool flag(const std::string& key);
  /// The variable of the image's side.
  NumberVariable resolution();

  /// With the settings that have been read, as far as they narrow anything.
  const SpaceSpec& spec() const { return standard_; }

 private:
  Choices positions_of(const std::string& key, const std::vector<double>& all) const;

  Json given_;
  SpaceSpec standard_;
};

}  // namespace archcast::space::ofa
