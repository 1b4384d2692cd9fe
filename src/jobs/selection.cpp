#include "jobs/selection.hpp"

#include <set>

#include "core/error.hpp"
#include "data/labels.hpp"
#include "io/sources.hpp"

namespace archcast {

std::vector<Architecture> choose_architectures(const Selection& selection, const Space& space, std::uint64_t seed) {
  for (const int resolution : selection.resolutions) space.check_resolution(resolution);
  if (selection.table.empty() == (selection.count == 0))
    fail("give either a table of architectures, or -n to sample some");
  std::vector<Architecture> chosen;
  std::set<Architecture> seen;
  const auto add = [&](const Architecture& architecture) {
    if (seen.insert(architecture).second) chosen.push_back(architecture);
  };
  Rng rng(seed);
  for (long draw = 0; chosen.size() < selection.count; ++draw) {
    if (draw > 100L * selection.count)
      fail("-n {}: {} has only about {} architectures", selection.count, space.name(), chosen.size());
    Architecture architecture = space.sample(rng);
    if (!selection.resolutions.empty()) architecture.resolution = rng.pick(selection.resolutions);
    add(architecture);
  }
  if (selection.table.empty()) return chosen;
  const auto subjects = parse_subjects(read_label_table({selection.table}, space.spec()), space);
  const auto unstated =
      selection.resolutions.empty() ? std::vector{usual_resolution(subjects, space)} : selection.resolutions;
  for (const Subject& subject : subjects) {
    const auto& [ops, stated] = subject.architecture;
    for (const int resolution : stated == 0 ? unstated : std::vector{stated}) add({ops, resolution});
  }
  return chosen;
}

}  // namespace archcast
