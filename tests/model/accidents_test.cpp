#include "model/accidents.hpp"

#include "api/calls.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

/// Whether a signal gets from a cell's input to its output. Its edges are the nodes 1 to 6.
bool is_connected(const space::Space& space, const space::Choices& choices) {
  const auto carries = [&](int edge) { return space.shape().operations[choices[edge]] != "none"; };
  const bool second = carries(2) || (carries(1) && carries(3));
  return carries(4) || (carries(1) && carries(5)) || (second && carries(6));
}

TEST(Accidents, AreTheFailuresThatStructureDoesNotExplain) {
  data::Dataset dataset{
      .space = space::make_space({"nb201"}), .labels = {data::default_label("accuracy")}, .values = {{}}};
  Rng rng(0);
  Indices diverged;
  for (std::size_t row = 0; row < 800; ++row) {
    const space::Architecture cell = dataset.space->sample(rng);
    const double size = dataset.space->build_graph(cell).macs() / 1e8;
    const bool connected = is_connected(*dataset.space, cell.choices);
    if (connected && row % 30 == 0) diverged.push_back(row);
    const bool failed = !connected || (!diverged.empty() && diverged.back() == row);
    dataset.subjects.push_back({cell});
    dataset.values.front().push_back(failed ? 10 : 85 + (5 * size) + (0.3 * rng.normal()));
    dataset.split.parts.push_back(data::Part::train);
  }
  ASSERT_GT(std::ranges::count(dataset.values.front(), 10), diverged.size() + 5);

  Indices found;
  model::Journal none;
  const model::Predictor predictor = api::fit_predictor(dataset, {}, {}, none);
  for (const model::Accident& accident : model::find_accidents(predictor, dataset, {})) found.push_back(accident.row);
  EXPECT_THAT(found, testing::IsSubsetOf(diverged));
  EXPECT_GE(found.size(), 0.9 * diverged.size());
}

}  // namespace
}  // namespace archcast
