#include "report/chart.hpp"
#include "report/markup.hpp"
#include "report/run_report.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

TEST(Report, KeepsUsersTextAsTextAndLinksToNothing) {
  const std::string name = "<b onclick=\"x\">";
  const eval::HeldOut rows{
      .label = name, .model = {{1, 2, 3}, {1, 2, 4}}, .groups = {name, name, "b"}, .clusters = {0, 1, 2}};
  const std::string html = report::render_html({.title = name,
                                                .warnings = {name},
                                                .assessments = {{name, {{name, name}}}},
                                                .facts = {name},
                                                .evaluations = {eval::score_held_out(rows, 0)},
                                                .config = name});
  EXPECT_THAT(html, AllOf(HasSubstr("&lt;b onclick=&quot;x&quot;&gt;"), HasSubstr("<svg"), Not(HasSubstr("<b ")),
                          Not(HasSubstr(" src=")), Not(HasSubstr("href="))));
}

TEST(Report, CutsAbsolutePathsDownToTheirLastName) {
  EXPECT_EQ(report::without_folders("table: [/a b/c/one.csv, \"/d/two.csv\"]\ntasks: /e/f/"),
            "table: [one.csv, \"two.csv\"]\ntasks: f/");
  for (const char* text : {"box/batch=4", "a / b / c", "(x + 1)/(y/2)", "runs/a/b", "/", "/,", "/<", "https://a.b/c"})
    EXPECT_EQ(report::without_folders(text), text);
}

TEST(Report, ShortensTextBetweenItsLetters) {
  EXPECT_EQ(report::shortened("größer", 4), "grö…");
  EXPECT_EQ(report::shortened("größer", 6), "größer");
}

TEST(Chart, PlacesPointsOnALogAxisAndSkipsThoseThatCannotBe) {
  const std::string svg = report::render_svg({.log_x = true, .series = {{"s", {1, 10, 100, 0}, {0, 1, 2, 1}}}});
  EXPECT_THAT(svg,
              AllOf(HasSubstr("M254.0 184.0h0"), Not(HasSubstr("nan")), Not(HasSubstr("inf"))));  // the plot's centre
}

TEST(Chart, ALineStartsAnewAfterAGap) {
  const double gap = std::nan("");
  const std::string svg =
      report::render_svg(report::Chart{.series = {{"a", {1, 2, gap, 1, 2}, {1, 2, gap, 2, 1}, true}}});
  EXPECT_THAT(svg, testing::ContainsRegex(R"(d="M[0-9. ]+L[0-9. ]+M[0-9. ]+L[0-9. ]+")"));
}

}  // namespace
}  // namespace archcast
