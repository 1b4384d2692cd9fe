#include <fstream>

#include "api/config/draft.hpp"
#include "api/study/trial_lines.hpp"
#include "api/study/trial_log.hpp"
#include "core/error.hpp"
#include "data/curves.hpp"
#include "data/dataset.hpp"
#include "data/descriptions.hpp"
#include "data/label_table.hpp"
#include "data/operator_table.hpp"
#include "data/operator_timings.hpp"
#include "data/profile.hpp"
#include "fuzz/targets.hpp"
#include "graph/graph_file.hpp"
#include "graph/onnx_files.hpp"
#include "io/csv.hpp"
#include "io/npz.hpp"
#include "io/number_lists.hpp"
#include "io/settings.hpp"
#include "io/sources.hpp"
#include "io/weights.hpp"
#include "model/operators/terms.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

using namespace std::string_view_literals;

/// Unlike write_file(), it does not wait for the disk.
Path put(const std::string& name, std::string_view bytes) {
  static const Scratch scratch;
  Path path = scratch / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

template <typename... Reads>
bool any_takes(const Reads&... reads) {
  const auto takes = [](const auto& read) {
    try {
      read();
      return 1;
    } catch (const UserError&) {
      return 0;
    }
  };
  return (takes(reads) + ...) > 0;
}

const space::Space& space_named(const space::SpaceSpec& spec) {
  static std::map<std::string, space::SpacePtr> spaces;
  if (!spaces.contains(spec.name)) spaces[spec.name] = space::make_space(spec);
  return *spaces[spec.name];
}

/// Reads a source and checks its cells, as `data import` does.
void import(const Path& source) {
  data::Database database = io::read_sources({source});
  if (!database.labels.empty()) {
    const space::SpaceSpec spec = space::guess_space(database.labels.text(0, database.labels.find("arch")));
    const space::Space& space = space_named(spec);
    io::format_csv(data::pool_repeats(
        data::canonical_table(database.labels,
                              data::parse_dataset(database.labels, space::make_space(space.spec()), {}, {})),
        data::subject_columns()));
  }
  for (const data::Measurement& row : data::Profile(std::move(database)).rows) {
    for (const graph::Layer& layer : row.layers) layer.macs();
  }
}

bool table(std::string_view bytes) {
  return any_takes([&] { import(put("table.csv", bytes)); });
}

bool architecture(std::string_view bytes) {
  const auto parse = [&](const space::SpaceSpec& spec) {
    return [&space = space_named(spec), bytes] {
      const space::Choices ops = space.parse(bytes).choices;
      if (!space.valid(ops) || space.parse(space.format(ops)).choices != ops)
        throw std::logic_error("an architecture does not read back the same");
    };
  };
  const Json cell{{"operations", {"a", "b"}}, {"max_nodes", 8}};
  return any_takes(parse({"ofa-mbv3"}), parse({"ofa-proxyless-w1.3"}), parse({"ofa-resnet50"}), parse({"nb101"}),
                   parse({"nb201"}), parse({"darts"}), parse({.name = "cell", .settings = cell}),
                   parse({"chain", 3, {"a", "b c", "d"}}));
}

/// A space that is accepted must give samples that read back the same, with finite features.
bool space_settings(std::string_view bytes) {
  const auto sample = [bytes](const char* kind) {
    return [bytes, kind] {
      const space::SpacePtr space = space::make_space({.name = kind, .settings = parse_literal(bytes)});
      Rng rng(0);
      space::Architecture point = space->sample(rng);
      if (!space->meets_constraints(point)) throw std::logic_error("a sample breaks a constraint");
      if (space->writes_networks() && !std::isfinite(space->build_graph(point).macs()))
        throw std::logic_error("a cost is not finite");
      if (space->parse(space->spell(point)).choices != point.choices)
        throw std::logic_error("a sample does not read back the same");
      if (!std::ranges::all_of(space->graph_features(point), [](float value) { return std::isfinite(value); }))
        throw std::logic_error("a feature is not finite");
    };
  };
  return any_takes(sample("columns"), sample("transformer"), sample("cell"), sample("ofa-mbv3"),
                   sample("ofa-resnet50"));
}

bool constraint(std::string_view bytes) {
  return any_takes([&] {
    const Json variables = parse_literal(R"({"a": [1, 2, 4], "b_0": {"low": 0, "high": 9}, "act": ["relu", "gelu"]})");
    space::make_space({.name = "columns", .settings = {{"variables", variables}, {"require", bytes}}});
  });
}

bool model_config(std::string_view bytes) {
  return any_takes([&] { io::read_sources({put("config.json", bytes)}); });
}

/// Guesses a space of columns, as `init` does.
bool trials(std::string_view bytes) {
  return any_takes([&] { api::draft_config(put("trials.csv", bytes), {}, {}); });
}

/// As a command's output, and as a table of curves.
bool curves(std::string_view bytes) {
  static const space::SpaceSpec chain{"chain", 3, {"a", "b c", "d"}};
  const space::Space& space = space_named(chain);
  const std::vector<search::PriorSources> quantities{{data::default_label("loss")}};
  return any_takes(
      [&] {
        api::TrialLines lines(space, quantities, true);
        for (const std::string_view line : split(bytes, '\n')) lines.add(line);
        lines.final_labels();
      },
      [&] {
        const data::Frame table = io::parse_csv(bytes, "curves.csv", {"trial"});
        data::CurveTable(table, data::parse_subjects(table, space), "step").ends({quantities.front().label});
        api::TrialLog log(space::make_space(space.spec()), 9);
        log.read({table, table});
        log.tables({}, {});
      });
}

bool torch(std::string_view bytes) {
  static const Path tasks = put("torch/meta_train_task_lst.pt", "\x80\x02]](K\x01K\x02\x65\x61."sv);  // [[1, 2]]
  static const Path times = put("help/latency/phone.pt", "\x80\x02]K\x05\x61."sv);                    // [5]
  const Path file = put("torch/abylabel.pt", bytes);
  return any_takes([&] { import(file); }, [&] { io::read_weights(file); },
                   [&] {
                     put("help/ofa_archs.pt", bytes);
                     import(times);
                   });
}

/// A model that is read must give finite costs, and the same network when it is stored and read back.
bool onnx(std::string_view bytes) {
  return any_takes(
      [&] {
        const graph::Graph network = graph::read_graph(put("model.onnx", bytes), {.shapes = {{"batch", {2}}}});
        if (!std::isfinite(network.macs() + network.traffic_bytes() + network.peak_memory_bytes()))
          throw std::logic_error("a cost is not finite");
        for (const gp::RateTerm& term :
             model::terms_of(model::describe_operators(network), model::TimedAs::network, true)) {
          if (!std::ranges::all_of(term.features,
                                   [](const gp::RateFeature& feature) { return std::isfinite(feature.value); }))
            throw std::logic_error("a feature is not finite");
        }
        graph::parse_graph(graph::serialise_graph(network));
      },
      [&] {
        graph::edit::Model editable = graph::load_model(put("model.onnx", bytes));
        editable.prune();
        graph::describe_model(editable, {.shapes = {{"batch", {2}}}});
      },
      [&] { model::describe_operators(graph::parse_graph(bytes)); });
}

bool profiler(std::string_view bytes) {
  static const Path profile = put("engine/a.json", R"([{"name": "conv", "averageMs": 1}])");
  const auto learn_from = [](const Path& source) {
    data::Database database = io::read_sources({source});
    for (const data::OperatorTiming& timing : data::parse_operator_timings(database.operators, {}))
      model::describe_operators(*timing.group.graph);
    data::layers_among(database.operators);
  };
  return any_takes([&] { learn_from(put("board/profile.json", bytes)); },
                   [&] { learn_from(put("operators.csv", bytes)); },
                   [&] {
                     put("engine/b.json", bytes);
                     learn_from(profile);
                   });
}

/// An array that is accepted must read back the same.
bool samples(std::string_view bytes) {
  return any_takes([&] { io::read_npz(put("samples.npz", bytes)); },
                   [&] {
                     const graph::Array array = io::parse_npy(std::string(bytes));
                     const Path file = put("again.npz", "");
                     io::write_npz(file, {{"x", array}});
                     if (io::read_npz(file).at("x").bytes != array.bytes)
                       throw std::logic_error("an array does not read back the same");
                   });
}

bool model_inputs(std::string_view bytes) {
  return any_takes([&] { graph::parse_input_shape_lists(bytes); }, [&] { graph::parse_input_values(bytes); });
}

bool safetensors(std::string_view bytes) {
  const Path file = put("weights.safetensors", bytes);
  return any_takes([&] { io::read_metadata(file); }, [&] { io::read_weights(file); });
}

bool config(std::string_view bytes) {
  const auto read = [](const io::ConfigSources& sources) {
    io::Settings settings(sources);
    bool flag = false;
    int steps = 1;
    std::uint64_t seed = 0;
    double rate = 1;
    Paths tables;
    settings.read("split.unseen_archs", flag);
    settings.read("train.steps", steps);
    settings.read("seed", seed);
    settings.read("train.learning_rate", rate);
    settings.read("data.table", tables);
    for (const std::string& name : settings.members("data.columns")) {
      std::string header;
      settings.read("data.columns." + name, header);
    }
    settings.finish();
    settings.resolved();
  };
  return any_takes([&] { read({put("config.yaml", bytes), {}}); }, [&] { read({{}, {std::string(bytes)}}); });
}

bool task(std::string_view bytes) {
  const Strings names{"instances", "classes"};
  const auto as_table = [&] {
    const data::Frame rows = io::read_csv(put("tasks.csv", bytes), {"task"});
    std::vector<data::Subject> subjects(rows.rows());
    for (std::size_t row = 0; row < rows.rows(); ++row) subjects[row].context.task = rows.text(row, rows.find("task"));
    data::read_descriptions(rows, names, subjects);
  };
  return any_takes([&] { data::parse_task(std::string(bytes), names); }, as_table);
}

bool profile(std::string_view bytes) {
  static const Path shapes = put("logs/layer_shapes.csv", "name,N,H,W,K,C,R,stride\nres1,1,30,30,8,3,7,2\n");
  static const Path labels = put("labels.txt", "1 2");
  const auto as = [&](const char* name) { return [=] { import(put(name, bytes)); }; };
  return any_takes(as("gpu/conv2d/record.json"), as("phone/160_lookup_table.yaml"), as("logs/m-cudnn.log"),
                   as("logs/m-ansor-cnnopt.log"),
                   [&] { io::read_number_lists(put("inputs.txt", bytes), labels, "y"); });
}

}  // namespace

const std::map<std::string, FuzzTarget>& fuzz_targets() {
  static const std::map<std::string, FuzzTarget> targets{{"architecture", architecture},
                                                         {"config", config},
                                                         {"constraint", constraint},
                                                         {"curves", curves},
                                                         {"huggingface", model_config},
                                                         {"inputs", model_inputs},
                                                         {"onnx", onnx},
                                                         {"samples", samples},
                                                         {"profile", profile},
                                                         {"profiler", profiler},
                                                         {"safetensors", safetensors},
                                                         {"table", table},
                                                         {"task", task},
                                                         {"torch", torch},
                                                         {"space", space_settings},
                                                         {"trials", trials}};
  return targets;
}

}  // namespace archcast

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it so
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const name = std::getenv("ARCHCAST_FUZZ_TARGET");
  static const archcast::FuzzTarget target = archcast::fuzz_targets().at(name == nullptr ? "table" : name);
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
