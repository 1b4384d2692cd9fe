#include "api/networks/folder.hpp"

#include "api/result_columns.hpp"

#include "data/label_table.hpp"
#include "graph/onnx_files.hpp"
#include "io/csv.hpp"
#include "io/sources.hpp"
#include "space/built_graphs.hpp"

namespace archcast::api {
namespace {

constexpr const char* random_weights = "the weights are random, so these networks can be timed but predict nothing";

void add_space_and_macs(data::Frame& table, const space::Space& space,
                        std::span<const space::Architecture> architectures) {
  Cells macs;
  for (const space::Architecture& architecture : architectures)
    macs.emplace_back(std::llround(space.graph_of(architecture)->macs()));
  table.fill_column("space", space.name());
  table.set_column("macs", std::move(macs));
}

/// A point whose network cannot be written is left out.
data::Frame write_own_networks(const Selection& selection, const space::Space& space, const BuildOptions& build) {
  if (build.format != NetworkFormat::onnx || !build.weights.supernet.empty() || !build.weights.images.empty() ||
      build.batch != 1)
    fail("the space {} writes ONNX files with weights and sizes of its own; leave out {}, {}, {} and {}", space.name(),
         option_name("format"), option_name("batch"), option_name("supernet"), option_name("images"));
  check_new_folder(selection.out);
  const Runner& runner = selection.runner;
  const std::vector<space::Architecture> chosen = choose_architectures(selection, space, build.seed, build.inputs);
  bool has_random_weights = false;
  data::Frame table;
  write_folder_atomically(selection.out, [&](const Path& folder) {
    std::vector<space::Architecture> written;
    Strings names;
    Progress progress(runner, "writing networks", chosen.size());
    for (const space::Architecture& architecture : chosen) {
      runner.throw_if_cancelled();
      const std::string name = fmt::format("net{:03}.onnx", &architecture - chosen.data() + 1);
      const auto write = [&] {
        const graph::Graph graph = space.write_network(architecture, folder / name, runner);
        if (!graph.has_weights) write_file(folder / name, graph::complete_onnx(graph, build.seed));
        has_random_weights = has_random_weights || !graph.has_weights;
        written.push_back(architecture);
        names.push_back(name);
      };
      if (const auto failure = space::failure_of(write, runner)) {
        const std::string why = fmt::format("{}: {}", space.spell(architecture), *failure);
        if (written.empty() && &architecture == &chosen.back())
          fail("no network could be written. The last was {}", why);
        runner.warn("left out {}", why);
        std::filesystem::remove(folder / name);
      }
      progress.advance();
    }
    table = data::architecture_table(space, written, {});
    table.set_column("file", names);
    add_space_and_macs(table, space, written);
    add_graph_costs(table, space, written, runner);
    io::write_csv(folder / built_networks_name, table);
  });
  if (has_random_weights) runner.warn("{}", random_weights);
  return table;
}

}  // namespace

data::Frame write_networks(Selection selection, const BuildOptions& build, const Path& out, const char* table_name,
                           const AddColumns& add_columns) {
  check_new_folder(out);
  const Runner& runner = selection.runner;
  NetworkBuilder builder(build, choose_space(selection, read_selection(selection)), runner);
  const space::Space& space = builder.space();
  if (!selection.space.empty() && !choose_space(selection)->spec().is_kind_of(space.spec()))
    fail("{}: it is a supernet of {}, and not of {}", build.weights.supernet.string(), space.name(), selection.space);
  if (selection.resolutions.empty()) selection.resolutions = builder.resolutions();
  const std::vector<space::Architecture> architectures = choose_architectures(selection, space, build.seed);
  builder.prepare(architectures);

  data::Frame table({"file", "arch", "resolution"});
  write_folder_atomically(out, [&](const Path& folder) {
    Cells accuracies;
    Progress progress(runner, "writing networks", architectures.size());
    for (const space::Architecture& architecture : architectures) {
      runner.throw_if_cancelled();
      const std::string name = fmt::format("net{:03}{}", table.rows() + 1, builder.extension());
      accuracies.push_back(Value::rounded(builder.write(architecture, folder / name), 5));
      table.add_row({name, space.format(architecture.choices), space.resolution(architecture.numbers)});
      progress.advance();
    }
    add_columns(table, space, architectures);
    if (!build.weights.images.empty()) table.set_column(data::accuracy_label, std::move(accuracies));
    io::write_csv(folder / table_name, table);
  });
  return table;
}

data::Frame build_networks(const Selection& selection, const BuildOptions& build) {
  const space::SpacePtr space = choose_space(selection);
  if (space->writes_networks()) return write_own_networks(selection, *space, build);
  if (!build.weights.supernet.empty() && build.weights.images.empty())
    fail("{} needs {}: each subnet's batch norms must be set from your images, or its accuracy is far too low",
         option_name("supernet"), option_name("images"));
  data::Frame table = write_networks(selection, build, selection.out, built_networks_name, add_space_and_macs);
  if (!table.find(data::accuracy_label))
    selection.runner.warn("{}{}", random_weights,
                          space->shape().largest.empty() ? ""
                                                         : fmt::format("; {} and {} give trained ones",
                                                                       option_name("supernet"), option_name("images")));
  return table;
}

}  // namespace archcast::api
