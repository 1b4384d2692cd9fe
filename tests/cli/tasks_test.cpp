#include "io/csv.hpp"
#include "io/store.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

TEST(Meta, PredictsUnseenTasksByClassesNameOrFile) {
  const Scratch scratch;
  const space::SpacePtr space = space::make_space({"nb201"});
  const data::ClassFeatures features = synthetic_features(24, 32);
  io::write_store(scratch / "all.h5", {.features = features});
  io::write_csv(scratch / "t.csv", synthetic_tasks(*space, 24, 400));
  const Strings settings{"space=nb201", "data.table=" + scratch / "t.csv", "data.tasks=" + scratch / "all.h5"};
  const Json metrics = succeed(quick_train("meta", scratch / "run", settings, {"--json"})).json();
  EXPECT_EQ(metrics["split"]["by"], "task");
  EXPECT_GT(metrics["labels"]["accuracy"]["overall"]["model"]["pearson"], 0.95);
  EXPECT_LT(metrics["labels"]["accuracy"]["overall"]["baselines"]["ridge"]["pearson"], 0.5);

  Rng rng(0);
  const std::string cell = space->format(space->sample(rng).choices);
  const auto predict = [&](const std::string& table, const Strings& flags) {
    Strings arguments{"predict", scratch / "run/predictor.pt", scratch.write("q.csv", table), "-o", scratch / "p.csv"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return arguments;
  };
  const auto value = [&](const Strings& arguments) {
    succeed(arguments);
    const data::Frame result = io::read_csv(scratch / "p.csv", {"arch"});
    return result.number(0, result.require("accuracy_pred"));
  };
  io::write_store(scratch / "three.h5",
                  {.features = synthetic_features(3, 32)});  // the first three of the same classes
  const double by_classes = value(predict("arch,classes\n" + cell + ",c2 c0 c1\n", {}));
  EXPECT_NEAR(value(predict("arch\n" + cell, {"--task", scratch / "three.h5"})), by_classes, 1e-3);
  EXPECT_NEAR(value(predict("arch,task\n" + cell + ",three.h5\n", {})), by_classes, 1e-3);
  EXPECT_NEAR(value(predict("arch\n" + cell, {"--task", "all"})),
              value(predict("arch\n" + cell, {"--task", scratch / "all.h5"})), 1e-3);

  io::write_store(scratch / "wide.h5", {.features = synthetic_features(3, 33)});
  EXPECT_THAT(refused(predict("arch\n" + cell, {"--task", scratch / "wide.h5"})), HasSubstr("33 wide"));
  EXPECT_THAT(refused(predict("arch\n" + cell, {"--task", "other"})), HasSubstr("unknown task"));
  EXPECT_THAT(refused(predict("arch,classes\n" + cell + ",c0 c99\n", {})),
              HasSubstr("line 2: the class \"c99\" has no features"));
  io::write_store(scratch / "all.h5", {.features = synthetic_features(23, 32)});
  EXPECT_THAT(refused(quick_train("meta", scratch / "other", settings)), HasSubstr("\"c23\" has no features"));
}

TEST(Meta, TrainsOnTasksThatAreFilesBesideLatency) {
  const Scratch scratch;
  data::Frame table = synthetic_table(*space::make_space({}), 60);
  Strings tasks;
  for (std::size_t row = 0; row < table.rows(); ++row) tasks.emplace_back(row % 2 == 0 ? "a.h5" : "b.h5");
  table.set_column("task", tasks);
  io::write_csv(scratch / "t.csv", table);
  io::write_store(scratch / "a.h5", {.features = synthetic_features(3, 16, 1)});
  io::write_store(scratch / "b.h5", {.features = synthetic_features(5, 16, 2)});
  const Json labels =
      succeed(quick_train("accuracy", scratch / "run",
                          {"data.table=" + scratch / "t.csv", "data.labels=[accuracy, latency_ms]"}, {"--json"}))
          .json()["labels"];
  EXPECT_EQ(labels["accuracy"]["groups"].size(), 2);
  EXPECT_LT(labels["latency_ms"]["overall"]["model"]["mape"], 3);
}

}  // namespace
}  // namespace archcast
