#include "core/error.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

TEST(Text, ParsesOnlyWholeFiniteNumbers) {
  EXPECT_EQ(parse_number(" +1.5e2 "), 150);
  for (const char* bad : {"", "nan", "inf", "1e999", "12 ms", "0x10", "1,5"}) EXPECT_FALSE(parse_number(bad)) << bad;
  EXPECT_EQ(parse_integer("224.0"), 224);
  EXPECT_FALSE(parse_integer("224.5"));
}

TEST(Text, DecodesWhatWindowsSaves) {
  using namespace std::string_literals;
  EXPECT_EQ(decode_text("\xEF\xBB\xBFz\r\ny\r"), "z\ny\n");
  EXPECT_EQ(decode_text("\xFF\xFE\xE9\0\r\0\n\0"s), "é\n");
  EXPECT_EQ(decode_text("\xFE\xFF\0\xE9"s), "é");
  EXPECT_EQ(decode_text("arch,note\na,the caf\xE9 costs 3 \x80"), "arch,note\na,the café costs 3 €");
  EXPECT_EQ(decode_text("a\0r\0c\0h\0,\0b\0\n\0"s), "arch,b\n");
  EXPECT_EQ(decode_text("# This is the one and the only caf\xC3\xA9 that it has"),
            "# This is the one and the only café that it has");
  EXPECT_THAT(error_of([] { decode_text("\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0"s); }), HasSubstr("not text"));
}

TEST(Literal, ReadsPythonAndNumPySpellings) {
  EXPECT_EQ(
      parse_literal(R"({'a': (1, 2,), 'b': None, 'c': np.int64(3), 'd': array([1e2]), "it's": True, 'e': 'x"y'})"),
      Json::parse(R"({"a": [1, 2], "b": null, "c": 3, "d": [100.0], "it's": true, "e": "x\"y"})"));
  EXPECT_THAT(error_of([] { parse_literal("{'a': [1, 2"); }), HasSubstr("not valid"));
  EXPECT_THAT(error_of([] { parse_literal(std::string(100'000, '[')); }), HasSubstr("nested"));
}

TEST(Files, AFailedWriteKeepsTheOldFileAndLeavesNothing) {
  const Scratch scratch;
  const std::string path = scratch.write("a.txt", "old");
  const auto failing = [](const Path& temporary) {
    write_file(temporary, "half");
    fail("no");
  };
  EXPECT_EQ(error_of([&] { write_atomically(path, failing); }), "no");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch / ""), {}), 1);
}

TEST(Files, ALockRefusesASecondHolderUntilReleased) {
  const Scratch scratch;
  for (const std::string& path : {scratch / "", scratch / "store.h5"}) {
    std::optional<Lock> first(path);
    EXPECT_THAT(error_of([&] { const Lock second(path); }), HasSubstr("another archcast process"));
    first.reset();
    EXPECT_EQ(error_of([&] { const Lock second(path); }), "no error");
  }
}

}  // namespace
}  // namespace archcast
