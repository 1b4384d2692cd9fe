#include "space/cell.hpp"

#include <numeric>
#include <set>

#include <fmt/format.h>
#include "io/csv.hpp"
#include "space/cell/cell_space.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

space::SpacePtr cells_of(const std::string& settings) {
  return space::make_space({.name = "cell", .settings = Json::parse(settings)});
}

/// The same cell with its nodes in a random order.
std::string shuffled(const std::string& text, Rng& rng) {
  const space::SpelledCell cell = space::SpelledCell::parse(text);
  Indices number_of(cell.operations.size());
  std::iota(number_of.begin(), number_of.end(), 0);
  rng.shuffle(number_of);
  Strings operations(number_of.size());
  for (std::size_t node = 0; node < number_of.size(); ++node) operations[number_of[node]] = cell.operations[node];
  Strings edges;
  for (const auto& [from, to] : cell.arcs) edges.push_back(fmt::format("{}>{}", number_of[from], number_of[to]));
  return join(operations, " ") + '|' + join(edges, " ");
}

/// Every cell of that many nodes and up to 9 edges, in each numbering whose edges lead forward.
std::set<space::Choices> distinct_cells(const space::CellSpace& space, int nodes) {
  space::Arcs pairs = space::forward_arcs(space.nodes());
  std::erase_if(pairs, [&](const auto& pair) { return pair.second >= nodes; });
  std::set<space::Choices> distinct;
  const Strings& names = space.shape().operations;
  for (int labelling = 0; labelling < std::pow(3, nodes - 2); ++labelling) {
    std::string operations = "input";
    for (int node = 2, rest = labelling; node < nodes; ++node, rest /= 3) operations += ' ' + names[2 + (rest % 3)];
    for (int chosen = 0; chosen < 1 << pairs.size(); ++chosen) {
      std::string text = operations + " output|";
      for (std::size_t edge = 0; edge < pairs.size(); ++edge) {
        if ((chosen >> edge & 1) != 0) text += fmt::format("{}>{} ", pairs[edge].first, pairs[edge].second);
      }
      error_of([&] { distinct.insert(space.parse(text).choices); });
    }
  }
  return distinct;
}

TEST(Cell, NumberingChangesNeitherIdentityNorFeatures) {
  Rng rng(0);
  for (const auto& space :
       {space::make_space({"nb101"}), cells_of(R"({"operations": ["a"], "max_nodes": 12, "max_edges": 18})")}) {
    for (int draw = 0; draw < 300; ++draw) {
      const space::Architecture cell = space->sample(rng);
      ASSERT_TRUE(space->valid(cell.choices));
      const std::string text = shuffled(space->format(cell.choices), rng);
      ASSERT_EQ(space->parse(text), cell) << text;
    }
  }
}

// Ying et al.'s generator finds 7, 91 and 2,532 cells of up to 3, 4 and 5 nodes.
TEST(Cell, SmallSpacesHaveAsManyCellsAsNasBench101s) {
  for (const auto& space :
       {space::make_space({"nb101"}), cells_of(R"({"operations": ["a", "b", "c"], "max_nodes": 5, "max_edges": 9})")}) {
    const auto& cells = dynamic_cast<const space::CellSpace&>(*space);
    EXPECT_EQ(distinct_cells(cells, 3).size(), 7);
    EXPECT_EQ(distinct_cells(cells, 4).size(), 91);
    EXPECT_EQ(distinct_cells(cells, 5).size(), 2532);
  }
}

TEST(Cell, ADictReadsLikeAStringAndDeadNodesAreDropped) {
  const auto space = cells_of(R"({"operations": ["a", "b"], "max_nodes": 4})");
  const char* dict =
      R"({"ops": ["input", "b", "a", "output"], "matrix": [[0,1,1,0], [0,0,0,0], [0,0,0,1], [0,0,0,0]]})";
  EXPECT_EQ(space->format(space->parse(dict).choices), "input a output|0>1 1>2");
}

TEST(Cell, SaysWhatIsWrong) {
  const auto space = cells_of(R"({"operations": ["a", "b"], "max_nodes": 4, "max_edges": 4})");
  for (const auto& [text, message] : {std::pair{"input a b output|0>1 1>2 2>1 2>3", "cycle"},
                                      {"input a output|0>1", "no path"},
                                      {"input c output|0>1 1>2", "\"c\" of node 1"},
                                      {"input a output|0>1 1>3", "\"1>3\" is not an edge"},
                                      {"input a a a output|0>1 1>2 2>3 3>4", "5 nodes"},
                                      {"input a b output|0>1 0>2 0>3 1>3 2>3", "5 edges"},
                                      {"a b output|0>1 1>2", "one node \"input\""}})
    EXPECT_THAT(error_of([&] { space->parse(text); }), HasSubstr(message));
  EXPECT_THAT(error_of([] { cells_of(R"({"operations": ["a"], "max_nodes": 33})"); }), HasSubstr("32"));
}

TEST(Cell, Nb101HasTheParametersOfTheBenchmark) {
  const Path file = public_data("nb101/nb101.csv");
  if (file.empty()) GTEST_SKIP() << no_public_data;
  const data::Frame table = io::read_csv(file, {});
  const auto space = space::make_space({"nb101"});
  const std::vector<double> parameters = numbers(table, "parameters");
  for (std::size_t row = 0; row < table.rows(); row += 10) {
    const std::string& text = table.text(row, table.find("arch"));
    ASSERT_EQ(space->build_graph(space->parse(text)).layer_costs().parameters, parameters[row]) << text;
  }
}

}  // namespace
}  // namespace archcast
