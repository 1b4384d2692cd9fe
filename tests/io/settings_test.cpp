#include "io/settings.hpp"

#include "core/error.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

struct Example {
  int steps = 5;
  double rate = 0.1;
  Paths table;
  std::string resolved;

  explicit Example(const Path& file, const Strings& overrides = {}) {
    io::Settings settings({file, overrides});
    settings.read("train.steps", steps);
    settings.read("train.learning_rate", rate);
    settings.read("data.table", table);
    settings.finish();
    resolved = settings.resolved();
  }
};

TEST(Settings, TakesPathsRelativeToWhereTheyWereWritten) {
  const Scratch scratch;
  const std::string file =
      scratch.write("c/a.yaml", "\xEF\xBB\xBFtrain:\r\n  steps: 1e3\r\ndata: {table: [x.csv, y.csv]}\r\n");
  EXPECT_THAT(Example(file).table, ElementsAre(scratch / "c/x.csv", scratch / "c/y.csv"));
  const Example changed(file, {"data.table=z.csv", "train={learning_rate: 2}"});
  EXPECT_THAT(changed.table, ElementsAre("z.csv"));
  EXPECT_EQ(changed.steps, 1000);
  EXPECT_EQ(changed.rate, 2);
  EXPECT_EQ(Example(scratch.write("b.yaml", changed.resolved)).resolved, changed.resolved);
}

TEST(Settings, ReportsEveryMistakeAtOnce) {
  const Scratch scratch;
  const std::string file = scratch.write("a.yaml", "train:\n  learning_rat: 1\n  steps: many\ndta:\n  table: x\n");
  EXPECT_THAT(
      error_of([&] { const Example example(file, {"steps=3"}); }),
      AllOf(HasSubstr("a.yaml, line 2: unknown key \"train.learning_rat\"; did you mean \"train.learning_rate\"?"),
            HasSubstr("line 3: \"train.steps\" must be a whole number"),
            HasSubstr("line 4: unknown key \"dta\"; did you mean \"data\"?"),
            HasSubstr(option_name("set") + " steps=3: unknown key \"steps\"; did you mean \"train.steps\"?")));
}

TEST(Settings, RefusesBrokenRepeatedAndEndlessYaml) {
  const Scratch scratch;
  const auto error = [&](const char* text) {
    return error_of([&] { const Example example(scratch.write("a.yaml", text)); });
  };
  EXPECT_THAT(error("train:\n  steps: [1\n"), HasSubstr("not valid YAML"));
  EXPECT_THAT(error("train:\n  steps: 1\n  steps: 2\n"), HasSubstr("line 3: the key \"train.steps\" is given twice"));
  EXPECT_THAT(error("train: 3\n"), HasSubstr("must be a map"));
  EXPECT_THAT(error("a: &a {b: *a}\n"), HasSubstr("too deeply nested"));
}

}  // namespace
}  // namespace archcast
