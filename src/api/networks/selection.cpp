#include "api/networks/selection.hpp"

#include <set>

#include "api/calls.hpp"
#include "api/config/config.hpp"
#include "api/run/folder.hpp"
#include "core/error.hpp"
#include "data/dataset.hpp"
#include "data/label_table.hpp"
#include "io/importers/hugging_face.hpp"
#include "io/sources.hpp"
#include "space/network_space.hpp"
#include "space/registry.hpp"
#include "space/subnets.hpp"

namespace archcast::api {

namespace {

bool names_model(const std::string& space) {
  std::error_code too_long;
  return std::filesystem::exists(space, too_long) && (RunFolder::is_run(space) || extension(space) == ".safetensors");
}

/// The one that the user names, or else that of the run of `shrink` in which the table lies.
std::optional<space::SpaceSpec> stated_space(const Selection& selection) {
  if (!selection.space.empty()) return parse_space(selection.space);
  if (selection.table.empty() || selection.table.table() != nullptr) return std::nullopt;
  if (io::is_hugging_face_config(selection.table.path())) return parse_space(selection.table.path().string());
  return space::subnets_of_run(selection.table.path().parent_path());
}

}  // namespace

data::Database read_selection(const Selection& selection, io::ReadOptions read, io::Inputs sources) {
  if (sources.empty() && selection.table.empty()) return {};
  if (sources.empty()) sources = {selection.table};
  if (const auto stated = stated_space(selection)) read.variables = space::variable_names(*stated);
  return io::read_sources(sources, read, selection.runner);
}

space::SpacePtr choose_space(const Selection& selection, const data::Database& listed) {
  const data::Frame& table = listed.labels;
  // A run's own space can tell whether the function is still the same.
  if (selection.runner.network && names_model(selection.space))
    return space::with_network(load_predictor(find_shipped(selection.space), {}).space, selection.runner);
  if (const auto stated = stated_space(selection))
    return space::with_network(space::make_space(*stated), selection.runner);
  if (selection.runner.network)
    fail("{} needs {}, with the variables of its points", option_name("network"), option_name("space"));
  if (listed.space || table.empty()) return space::make_space(listed.space.value_or(space::SpaceSpec()));
  const space::SpaceSpec guessed = with_place([&] { return table.name(); },
                                              [&] { return space::guess_space(table.text(0, table.require("arch"))); });
  // Only a table's own column can tell OFA's widths apart.
  for (const space::SpaceSpec& other : space::other_widths(guessed)) {
    if (other.name == table.text(0, table.find("space"))) return space::make_space(other);
  }
  return space::make_space(guessed);
}

std::vector<space::Architecture> choose_architectures(const Selection& selection, const space::Space& space,
                                                      std::uint64_t seed, const io::ModelInputs& inputs) {
  if (selection.table.empty() && !inputs.shapes.empty())
    fail("{} is for listed rows; samples have the sizes that their space lists", option_name("input-shape"));
  for (const int resolution : selection.resolutions) space.check_resolution(resolution);
  if (selection.table.empty() == (selection.count == 0))
    fail("give either a table of architectures, or {} to sample some", option_name("n"));
  std::vector<space::Architecture> chosen;
  std::set<space::Architecture> seen;
  const auto add = [&](const space::Architecture& architecture) {
    if (seen.insert(architecture).second) chosen.push_back(architecture);
  };
  Rng rng(seed);
  for (long draw = 0; chosen.size() < selection.count; ++draw) {
    if (draw > 100L * selection.count)
      fail("{} {}: {} has only about {} architectures", option_name("n"), selection.count, space.name(), chosen.size());
    space::Architecture architecture = space.sample(rng);
    if (!selection.resolutions.empty())
      architecture = space.at_resolution(architecture.choices, rng.pick(selection.resolutions));
    add(architecture);
  }
  if (selection.table.empty()) return chosen;
  auto subjects = data::parse_subjects(
      io::read_label_table({selection.table}, space.spec(), {.inputs = inputs}, selection.runner), space);
  if (selection.resolutions.empty()) data::fill_unstated(subjects, data::usual_numbers(subjects, space));
  for (const data::Subject& subject : subjects) {
    const space::Architecture& architecture = subject.architecture;
    if (std::ranges::count(architecture.numbers, space::unstated) == 0) {
      add(architecture);
      continue;
    }
    for (const int resolution : selection.resolutions) add(space.at_resolution(architecture.choices, resolution));
  }
  return chosen;
}

}  // namespace archcast::api
