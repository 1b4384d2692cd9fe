#include "data/label_table.hpp"
#include "data/profile.hpp"
#include "io/sources.hpp"
#include "space/ofa/ofa.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

class PeoplesFiles : public testing::Test {
 protected:
  /// Each row as "arch@resolution=accuracy", with S for the smallest subnet.
  Strings rows_of(const std::string& name, const std::string& content, const io::ReadOptions& options = {}) const {
    const data::Frame table = io::read_sources({scratch.write(name, content)}, options).labels;
    const space::SpacePtr space = space::make_space(space::guess_space(table.text(0, table.find("arch"))));
    const data::Frame canonical = data::canonical_table(table, data::parse_dataset(table, space, {}, {}));
    Strings rows;
    for (std::size_t row = 0; row < canonical.rows(); ++row) {
      const auto cell = [&](const char* header) { return canonical.text(row, canonical.find(header)); };
      rows.push_back(
          fmt::format("{}@{}={}", replace_all(cell("arch"), smallest_ofa, "S"), cell("resolution"), cell("accuracy")));
    }
    return rows;
  }

  std::string complaint_about(const std::string& name, const std::string& content) const {
    return error_of([&] { rows_of(name, content); });
  }

  Scratch scratch;
  std::string subnet = R"({"ks": 3, "e": 3, "d": 2, "r": 160})";
};

TEST_F(PeoplesFiles, ATableReadsAlikeInEveryFormOfJson) {
  const std::string record = fmt::format(R"({{"arch": "{}", "resolution": 160, "Accuracy": 68.5}})", smallest_ofa);
  const auto twice = ElementsAre("S@160=68.5", "S@160=68.5");
  EXPECT_THAT(rows_of("t.json", '[' + record + ",\n" + record + ']'), twice);
  EXPECT_THAT(rows_of("t.jsonl", "\xEF\xBB\xBF" + record + "\r\n\r\n" + record + "\r\n"), twice);
  EXPECT_THAT(
      rows_of("columns.json",
              fmt::format(R"({{"arch": {{"0": {0}, "1": {0}}}, "accuracy": {{"0": 68.5, "1": 68.5}}}})", subnet)),
      twice);
  EXPECT_THAT(rows_of("order.json",
                      fmt::format(R"({{"arch": {{"0": {0}, "1": {0}}}, "accuracy": {{"1": 70, "0": 75}}}})", subnet)),
              ElementsAre("S@160=75", "S@160=70"));
  EXPECT_THAT(rows_of("t.txt", record + '\n' + record, {.format = "json"}), twice);
  EXPECT_THAT(complaint_about("cut.jsonl", record + '\n' + record.substr(0, 30)),
              HasSubstr("cut.jsonl, line 2: not valid JSON"));
}

TEST_F(PeoplesFiles, OfOfaAndNsgaNet) {
  EXPECT_THAT(rows_of("acc.dict", R"({"{\"ks\": 3, \"e\": 3, \"d\": 2, \"image_size\": 128}": 64.0})"),
              ElementsAre("S@128=64"));
  EXPECT_THAT(
      rows_of("net.subnet", R"({"ks": [3,3,3,3,3,3,3,3,3,3], "e": [3,3,3,3,3,3,3,3,3,3], "d": [2,2,2,2,2], "r": 192})"),
      ElementsAre("S@192="));
  EXPECT_THAT(rows_of("iter_3.stats", R"({"archive": [[)" + subnet + R"(, 24.3, 211.0]], "hv": 0.4})"),
              ElementsAre("S@160=75.7"));
  EXPECT_THAT(rows_of("wide.csv", "ks,e,d,r,accuracy\n3,3,\"[2, 2, 2, 2, 2]\",160,68\n"), ElementsAre("S@160=68"));

  const space::SpacePtr space = space::make_space({});
  const space::Choices largest = space->parse("{'ks': 7, 'e': 6, 'd': 4}").choices;
  EXPECT_EQ(space->build_graph({largest, {224}}).macs(), 566'170'656);
}

TEST_F(PeoplesFiles, AListOfCellsNeedsNoHeader) {
  const std::string cell = "|none~0|+|skip_connect~0|none~1|+|none~0|none~1|nor_conv_3x3~2|";
  EXPECT_THAT(rows_of("cells.txt", cell + "\n\n" + cell + '\n'), ElementsAre(cell + "@=", cell + "@="));
  EXPECT_THAT(complaint_about("labels.csv", cell + ",91\n"), HasSubstr("it has no header"));
}

TEST_F(PeoplesFiles, ThatAreNotReadAreNamed) {
  EXPECT_THAT(complaint_about("t.data", "PAR1\x15\x04"), HasSubstr("this is a Parquet file"));
  EXPECT_THAT(complaint_about("index.csv", "arch,accuracy\n12,80\n"), HasSubstr("needs the architecture's string"));
  EXPECT_THAT(complaint_about("fixed.csv", "arch\n\"{'ks': None, 'e': 3, 'd': 2}\"\n"),
              HasSubstr("kernels must be stated"));
  EXPECT_THAT(complaint_about("k.csv", "input_h,cin,cout,ks\n8,4,4,3\n"),
              HasSubstr("lacks the columns op, in_h, in_c, out_c and kernel"));
  EXPECT_THAT(
      complaint_about(
          "p.yaml", "expanded_conv-input:7x7x8-output:7x7x8-expand:3-kernel:3-stride:1-idskip:1: {mean: 1, var: 0}\n"),
      HasSubstr("ProxylessNAS"));
}

TEST_F(PeoplesFiles, HoursOfTrainingAreNoLatency) {
  const auto has_latency = [&](const std::string& seconds) {
    const std::string csv = fmt::format("arch,accuracy,time_s\n{},70,{}\n", smallest_ofa, seconds);
    return io::read_sources({scratch.write("t.csv", csv)}).labels.find("latency_ms").has_value();
  };
  EXPECT_FALSE(has_latency("3600"));
  EXPECT_TRUE(has_latency("0.02"));
}

TEST_F(PeoplesFiles, LookupTablesComeAsJsonAndInNsgaNetsKeys) {
  const std::string in_ofa =
      "expanded_conv-input:14x14x80-output:14x14x112-expand:320-kernel:5-stride:1-idskip:0-se:1-hs:1";
  const std::string in_nsganet = "MBConv-input:14x14x80-output:14x14x112-expand:4-kernel:5-stride:1-idskip:0-se:1";
  const auto block_of = [&](const std::string& name, const std::string& content) {
    return data::Profile(io::read_sources({scratch.write(name, content)})).rows.at(0);
  };
  const data::Measurement ofa =
      block_of("table@board/224_lookup_table.json", "{\"" + in_ofa + R"(": {"count": 5, "mean": 0.5, "std": 0.1}})");
  const data::Measurement nsganet = block_of("phone.yaml", in_nsganet + ": {mean: 0.6, var: 0.01}\n");
  EXPECT_EQ(ofa.layers, nsganet.layers);
  EXPECT_THAT((Strings{ofa.hardware, nsganet.hardware}), ElementsAre("board", "phone"));
  EXPECT_THAT((std::vector{ofa.values[0], nsganet.values[0]}), ElementsAre(0.5, 0.6));
}

TEST(BlockKeys, AreThoseOfOfasOwnTables) {
  const Path published = public_data("ofa-note10/160_lookup_table.yaml");
  if (published.empty()) GTEST_SKIP() << no_public_data;
  const data::Frame blocks = io::read_sources({published}).blocks;
  EXPECT_THAT(blocks.texts(blocks.require("block")),
              testing::IsSupersetOf(space::ofa::all_block_keys(*space::make_space({"ofa-mbv3-w1.2"}), 160)));
}

}  // namespace
}  // namespace archcast
