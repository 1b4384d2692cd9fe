#include "cli/commands/build.hpp"

#include "io/csv.hpp"
#include "io/sources.hpp"
#include "report/page.hpp"

namespace archcast::cli {
namespace {

/// Writes the networks and their table into a new folder. The table has the columns `file`, `arch` and `resolution`,
/// those that `add_columns` adds, and `accuracy` if there were images.
data::Table write_networks(
    Selection selection, const api::BuildOptions& build, const Path& out, const char* table_name,
    const std::function<void(data::Table&, const space::Space&, std::span<const space::Architecture>)>& add_columns) {
  check_new_folder(out);
  const Runner& runner = selection.runner;
  const data::Database listed = selection.table.empty() ? data::Database() : io::read_sources({selection.table});
  api::NetworkBuilder builder(build, choose_space(selection, listed), runner);
  const space::Space& space = builder.space();
  if (!selection.space.empty() && !choose_space(selection)->spec().is_kind_of(space.spec()))
    fail("{}: it is a supernet of {}, and not of {}", build.weights.supernet.string(), space.name(), selection.space);
  if (selection.resolutions.empty()) selection.resolutions = builder.resolutions();
  const std::vector<space::Architecture> architectures = choose_architectures(selection, space, build.seed);
  builder.prepare(architectures);

  data::Table table({"file", "arch", "resolution"});
  write_folder_atomically(out, [&](const Path& folder) {
    Strings accuracies;
    Progress progress(runner, "writing networks", architectures.size());
    for (const space::Architecture& architecture : architectures) {
      const std::string name = fmt::format("net{:03}{}", table.rows() + 1, builder.extension());
      accuracies.push_back(format_number(builder.write(architecture, folder / name), 5));
      table.add_row({name, space.format(architecture.choices), std::to_string(space.resolution(architecture.numbers))});
      progress.advance();
    }
    add_columns(table, space, architectures);
    if (!build.weights.images.empty()) table.set_column(data::accuracy_label, std::move(accuracies));
    io::write_csv(folder / table_name, table);
  });
  return table;
}

void add_costs(data::Table& table, const space::Space& space, std::span<const space::Architecture> architectures) {
  Strings macs;
  for (const space::Architecture& architecture : architectures)
    macs.push_back(fmt::format("{:.0f}", space.layer_graph(architecture).costs().macs));
  table.set_column("space", Strings(table.rows(), space.name()));
  table.set_column("macs", std::move(macs));
}

}  // namespace

Outcome build_networks(const BuildArguments& options) {
  const neural::ScoringOptions& weights = options.build.weights;
  if (!weights.supernet.empty() && weights.images.empty())
    fail(
        "--supernet needs --images: each subnet's batch norms must be set from your images, or its accuracy is far too "
        "low");
  constexpr const char* table_name = "networks.csv";
  const data::Table table = write_networks(options, options.build, options.out, table_name, add_costs);

  const auto accuracy = table.find(data::accuracy_label);
  Outcome outcome{.json = {{"out", options.out.string()},
                           {"table", (options.out / table_name).string()},
                           {"weights", accuracy ? "supernet" : "random"}}};
  report::Grid grid{{"", "resolution", "accuracy of the file"}};
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string file = (options.out / table.text(row, table.find("file"))).string();
    grid.push_back({file, table.text(row, table.find("resolution")), table.text(row, accuracy)});
    outcome.json["networks"].push_back(
        {{"file", file}, {"arch", table.text(row, table.find("arch"))}, {"accuracy", table.number(row, accuracy)}});
  }
  if (!accuracy)
    options.runner.warn(
        "the weights are random, so these networks can be timed but predict nothing; --supernet and --images give "
        "trained ones");
  outcome.text = fmt::format("{}Wrote {} with {} weights, listed in {}\n", accuracy ? report::render_text(grid) : "",
                             count_of(table.rows(), "network"), accuracy ? "trained" : "random",
                             (options.out / table_name).string());
  return outcome;
}

Outcome emit_networks(const Selection& selection, const api::BuildOptions& build, const Path& folder,
                      const std::string& hardware) {
  constexpr const char* table_name = "measurements.csv";
  const data::Table table = write_networks(selection, build, folder, table_name,
                                           [&](data::Table& rows, const auto& /*space*/, auto /*architectures*/) {
                                             rows.set_column("hardware", Strings(rows.rows(), hardware));
                                             rows.set_column(data::latency_label, {});
                                           });
  if (!build.weights.supernet.empty() && build.weights.images.empty())
    selection.runner.warn(
        "without --images the networks keep the largest subnet's batch norms, so they can be timed but their accuracy "
        "is far too low");
  const std::string path = (folder / table_name).string();
  return {fmt::format(
              "Wrote {} with {} weights. Time each on an input of [batch, 3, resolution, resolution], and fill in {}\n",
              count_of(table.rows(), "network"), build.weights.supernet.empty() ? "random" : "the supernet's", path),
          {{"out", folder.string()}, {"table", path}, {"networks", table.rows()}}};
}

}  // namespace archcast::cli
