#include "io/csv.hpp"
#include "data/profile.hpp"
#include "io/sources.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

TEST(Csv, ReadsFilesAsPeopleSaveThem) {
  for (const char* text :
       {"arch,latency_ms\na,1.5\nb,1234.25\n", "\uFEFFARCH ; Latency (ms)\r\n\r\na;1,5\r\n;\r\nb;1.234,25",
        "sep=;\narch;latency_ms;;\na;1,5;;\nb;1234,25;;\n",
        "Results, May\n\narch\tlatency_ms\na\t1.5\narch\tlatency_ms\nb\t1234.25\n",
        ",arch,latency_ms\n0, \"a\" ,1.5\n1,b,\"1,234.25\"\n"}) {
    data::Frame table = table_of(decode_text(text));
    table.use_keys_as_headers();
    EXPECT_EQ(io::format_csv(table), "arch,latency_ms\na,1.5\nb,1234.25\n") << text;
  }
}

TEST(Csv, DoesNotGuessAtAnAmbiguousNumber) {
  EXPECT_THAT(error_of([] { table_of("arch,x\na,\"1,234\"\n").number(0, 1); }), HasSubstr("decimals or thousands"));
  EXPECT_THAT(error_of([] { table_of("arch;x;y\na;1.234;7,5\n"); }), HasSubstr("decimals or thousands"));
  EXPECT_EQ(table_of("arch;x\na;75,448\n").number(0, 1), 75.448);
}

TEST(Csv, NamesTheLineOfABrokenRow) {
  EXPECT_THAT(error_of([] { table_of("arch,x\n\"a\nb\",1\n\"{'ks': [3"); }),
              HasSubstr("line 4: a quote is never closed"));
  EXPECT_THAT(error_of([] { table_of("arch,x,y\na,1,2\nb,1"); }), HasSubstr("line 3: the file ends after 2 of 3"));
  EXPECT_THAT(error_of([] { table_of("arch,x\na,1,5\n"); }), HasSubstr("line 2: 3 cells stand under 2 headers"));
  EXPECT_THAT(error_of([] { table_of("\n\n"); }), HasSubstr("empty"));
}

TEST(Csv, KeepsFormulasAsTextAndReadsBackAnyCell) {
  data::Frame table({"arch", "task"});
  table.add_row({"=A1", "-1.5"});
  EXPECT_EQ(io::format_csv(table), "arch,task\n'=A1,-1.5\n");
  Rng rng(1);
  const std::string_view letters = "a=+@'\",;\t\n 1";
  for (int row = 0; row < 500; ++row) {
    std::string cell;
    for (std::size_t count = rng.below(6); count > 0; --count) cell += rng.pick(letters);
    table.add_row({"x", std::string(trim(cell))});
  }
  EXPECT_EQ(table_of(io::format_csv(table)).texts(1), table.texts(1));
}

TEST(Sources, ReadsDynastHeadersAndItsUnmeasuredLatency) {
  const Scratch scratch;
  scratch.write("d/one.csv", "Sub-network,Latency (ms),Top-1 Acc (%)\na,0,75.4\nb,0,76\n");
  scratch.write("d/two.csv", "Sub-network,Latency (ms),Top-1 Acc (%)\nc,12.5,74\n");
  scratch.write("d/LICENSE.md", "not a table");
  const data::Frame table = io::read_label_table({scratch / "d"}, {});
  EXPECT_THAT(table.texts(table.require("accuracy")), ElementsAre("75.4", "76", "74"));
  EXPECT_THAT(table.texts(table.require("latency_ms")), ElementsAre("", "", "12.5"));
  EXPECT_THAT(table.place(2), HasSubstr("two.csv, line 2"));
}

TEST(Sources, MapsAndScalesColumnsWhenAsked) {
  const Scratch scratch;
  const Paths file{scratch.write("t.csv", "Model,accuracy,Top 1\nm,3,0.754\n")};
  const data::Frame table = io::read_label_table(
      file, {}, {.columns = {{"arch", "model"}, {"accuracy", "Top 1"}}, .scale = {{"accuracy", 100}}});
  EXPECT_EQ(table.text(0, table.find("arch")), "m");
  EXPECT_EQ(table.text(0, table.find("accuracy")), "75.4");
  EXPECT_THAT(error_of([&] { io::read_label_table(file, {}); }), HasSubstr("no column \"arch\" among \"Model\""));
}

}  // namespace
}  // namespace archcast
