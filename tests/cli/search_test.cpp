#include <set>

#include "data/dataset.hpp"
#include "data/label_table.hpp"
#include "io/csv.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

Strings operator+(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

TEST(Generate, LearnsWhichChoicesGoTogether) {
  const Scratch scratch;
  std::string table = "arch\n";
  for (int row = 0; row < 30; ++row) table += "a|a|a|a\nb|b|b|b\nb|b|b|b\nb|b|b|b\n";
  for (const char* sde : {"ve", "vp"}) {
    const Json trained =
        succeed({"train", source_path("configs/score.yaml"), "--out", scratch / sde, "--json", "--set",
                 "space={kind: chain, positions: 4, choices: [a, b, c]}", "--set",
                 "data.table=" + scratch.write("rows.csv", table), "--set", "split={test: 0, valid: 0}", "--set",
                 "score.train={steps: 300, batch: 96}", "--set", std::string("score.sde.kind=") + sde})
            .json();
    EXPECT_FALSE(trained.contains("score"));
    const Json loss = succeed({"eval", scratch / sde, scratch / "rows.csv", "--json"}).json()["score"];
    EXPECT_LT(loss["loss"], 0.7 * loss["baselines"]["independent"]["loss"].get<double>());

    const Json result = succeed({"generate", scratch / sde, "-n", "400", "-o", scratch / "out.csv", "--json"}).json();
    const Strings archs = io::read_csv(scratch / "out.csv", {"arch"}).texts(0);
    ASSERT_EQ(archs.size(), 400);
    EXPECT_NEAR(std::ranges::count(archs, "a|a|a|a"), 100, 40) << sde;
    EXPECT_NEAR(std::ranges::count(archs, "b|b|b|b"), 300, 40) << sde;
    const std::set<std::string> unique(archs.begin(), archs.end());
    EXPECT_GT(result["validity"], 0.97);
    EXPECT_NEAR(result["novelty"], (unique.size() - 2.0) / unique.size(), 0.2);
    EXPECT_LT(result["distance"]["operations"], 0.1);
  }
}

TEST(Generate, AnUntrainedModelIsNotValidByConstruction) {
  const Scratch scratch;
  succeed({"train", source_path("configs/score.yaml"), "--out", scratch / "run", "--set",
           "score={samples: 100, train: {steps: 0}}"});
  const Json result =
      succeed({"generate", scratch / "run", "-n", "200", "--steps", "8", "-o", scratch / "out.csv", "--json"}).json();
  EXPECT_LT(result["validity"], 0.7);
  EXPECT_EQ(data::parse_subjects(io::read_csv(scratch / "out.csv", {"arch"}), *space::make_space({})).size(), 200);
  EXPECT_THAT(refused({"predict", scratch / "run", scratch / "out.csv", "-o", scratch / "p.csv"}),
              HasSubstr("does not list predictor"));
}

class Search : public testing::Test {
 protected:
  Search() {
    io::write_csv(scratch / "labels.csv", synthetic_table(*space::make_space({}), 80));
    succeed(quick_train(
        "accuracy", run,
        {"data.table=" + scratch / "labels.csv", "data.labels=[accuracy, latency_ms]", "models=[predictor, score]",
         "score={from: space, samples: 3000, encoder: {layers: 1}, train: {steps: 150, batch: 64}}"}));
  }

  Strings command(const Strings& flags) const { return Strings{"search", run, "-o", scratch / "best.csv"} + flags; }
  data::Frame search(const Strings& flags) const {
    succeed(command(flags));
    return io::read_csv(scratch / "best.csv", {"arch"});
  }

  Scratch scratch;
  std::string run = scratch / "run";
};

TEST_F(Search, EveryMethodKeepsToTheLimitsAndGuidanceHelps) {
  const Strings goal{"--maximize", "accuracy", "--limit", "macs=350M", "--at-least", "params=4e6", "--hardware",
                     "phone",      "-n",       "20",      "--budget",  "600",        "--steps",    "16"};
  std::map<std::string, double> twentieth;
  for (const Strings& method : {Strings{"--method", "evolution"},
                                {"--method", "random"},
                                {"--method", "diffusion"},
                                {"--method", "diffusion", "--guidance", "0"},
                                {"--method", "auto"}}) {
    const data::Frame found = search(goal + method);
    ASSERT_EQ(found.rows(), 20);
    const auto subjects = data::parse_subjects(found, *space::make_space({}));
    EXPECT_EQ(std::set(subjects.begin(), subjects.end()).size(), 20);
    for (std::size_t row = 0; row < found.rows(); ++row) {
      const graph::Costs costs = space::make_space({})->build_graph(subjects[row].architecture).layer_costs();
      EXPECT_LE(costs.macs, 350e6);
      EXPECT_GE(costs.parameters, 4e6);
      EXPECT_EQ(space::make_space({})->parse(found.text(row, found.find("subnet"))), subjects[row].architecture);
    }
    const auto accuracy = numbers(found, "accuracy_pred");
    EXPECT_TRUE(std::ranges::is_sorted(accuracy, std::greater()));
    twentieth[method.back()] = accuracy.back();
  }
  EXPECT_GT(twentieth["evolution"], twentieth["random"]);
  EXPECT_GT(twentieth["auto"], twentieth["random"]);
  EXPECT_GT(twentieth["diffusion"], twentieth["0"]);
  EXPECT_THAT(read_file(scratch / "best.html"), HasSubstr("<svg"));
}

TEST_F(Search, FindsFrontsAndExplainsRefusals) {
  const Strings quick{"--method", "evolution", "--budget", "1500", "--hardware", "board"};
  const data::Frame front = search(quick + Strings{"--maximize", "accuracy", "--pareto", "latency_ms", "-n", "8"});
  ASSERT_EQ(front.rows(), 8);
  for (const char* header : {"accuracy_pred", "latency_ms_pred"})
    EXPECT_TRUE(std::ranges::is_sorted(numbers(front, header), std::greater())) << header;
  const double limit = numbers(front, "latency_ms_pred")[3];
  const data::Frame cautious =
      search(quick + Strings{"--maximize", "accuracy", "--limit", "latency_ms=" + format_number(limit), "--cautious"});
  EXPECT_LE(std::ranges::max(numbers(cautious, "latency_ms_hi")), limit * (1 + 1e-6));

  const Strings smallest{"--method", "evolution", "--resolution", "128"};
  const auto macs =
      space::make_space({})->build_graph({space::make_space({})->parse(smallest_ofa).choices, {128}}).macs();
  EXPECT_EQ(search(smallest + Strings{"--minimize", "macs"}).text(0, 0), smallest_ofa);
  EXPECT_THAT(refused(command(smallest + Strings{"--maximize", "accuracy", "--limit", "macs=1M"})),
              HasSubstr("the smallest value found is " + format_number(macs)));
  EXPECT_THAT(refused(command({"--maximize", "acuracy"})), HasSubstr("did you mean \"accuracy\""));
  EXPECT_THAT(refused(command({"--minimize", "latency_ms"})), HasSubstr("--hardware takes board or phone"));
  EXPECT_THAT(refused(command({"--maximize", "accuracy", "--hardware", "watch"})), HasSubstr("unknown hardware"));
  EXPECT_THAT(refused(command({"--maximize", "accuracy", "--limit", "macs=lots"})), HasSubstr("LABEL=MAX"));
  succeed({"train", source_path("configs/score.yaml"), "--out", scratch / "cells", "--set", "space=nb201", "--set",
           "score={samples: 100, train: {steps: 1}}"});
  EXPECT_THAT(refused(command({"--maximize", "accuracy", scratch / "cells"})), HasSubstr("its space is nb201"));
}

}  // namespace
}  // namespace archcast
