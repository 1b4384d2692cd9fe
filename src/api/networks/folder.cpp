#include "api/networks/folder.hpp"

#include "data/label_table.hpp"
#include "graph/onnx_files.hpp"
#include "io/csv.hpp"
#include "io/sources.hpp"

namespace archcast::api {
namespace {

void add_costs(data::Frame& table, const space::Space& space, std::span<const space::Architecture> architectures) {
  Cells macs;
  for (const space::Architecture& architecture : architectures)
    macs.emplace_back(std::llround(space.build_graph(architecture).macs()));
  table.fill_column("space", space.name());
  table.set_column("macs", std::move(macs));
}

}  // namespace

namespace {

data::Frame write_trained_networks(const Selection& selection, const space::Space& space, const BuildOptions& build) {
  if (build.format != NetworkFormat::onnx || !build.weights.supernet.empty() || !build.weights.images.empty())
    fail("subnets of an ONNX model have its weights and its format; leave out {}, {} and {}", option_name("format"),
         option_name("supernet"), option_name("images"));
  check_new_folder(selection.out);
  const std::vector<space::Architecture> architectures = choose_architectures(selection, space, build.seed);
  data::Frame table = data::architecture_table(space, architectures, {});
  write_folder_atomically(selection.out, [&](const Path& folder) {
    Strings names;
    Progress progress(selection.runner, "writing networks", architectures.size());
    for (const space::Architecture& architecture : architectures) {
      selection.runner.throw_if_cancelled();
      names.push_back(fmt::format("net{:03}.onnx", names.size() + 1));
      graph::save_model(*space.build_graph(architecture).trained, folder / names.back(), graph::WeightPlace::inside);
      progress.advance();
    }
    table.set_column("file", names);
    add_costs(table, space, architectures);
    io::write_csv(folder / built_networks_name, table);
  });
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
  if (const space::SpacePtr space = choose_space(selection); space->shape().trained)
    return write_trained_networks(selection, *space, build);
  if (!build.weights.supernet.empty() && build.weights.images.empty())
    fail("{} needs {}: each subnet's batch norms must be set from your images, or its accuracy is far too low",
         option_name("supernet"), option_name("images"));
  data::Frame table = write_networks(selection, build, selection.out, built_networks_name, add_costs);
  if (!table.find(data::accuracy_label))
    selection.runner.warn(
        "the weights are random, so these networks can be timed but predict nothing; {} and {} give trained ones",
        option_name("supernet"), option_name("images"));
  return table;
}

}  // namespace archcast::api
