#include "cli/commands/build.hpp"

#include "report/page.hpp"

namespace archcast::cli {
Outcome build_networks(const BuildArguments& options) {
  const data::Frame table = api::build_networks(options, options.build);
  const std::string listed_in = (options.out / api::built_networks_name).string();

  const auto accuracy = table.find(data::accuracy_label);
  const space::NetworkSource networks = api::choose_space(options, api::read_selection(options))->shape().networks;
  const bool is_trained = accuracy || networks == space::NetworkSource::trained;
  const bool is_users = networks == space::NetworkSource::from_function;
  Outcome outcome{.json = {{"out", options.out.string()},
                           {"table", listed_in},
                           {"weights", is_users ? "own" : (is_trained ? "supernet" : "random")}}};
  report::Grid grid{{"", "resolution", "accuracy of the file"}};
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string file = (options.out / table.text(row, table.find("file"))).string();
    grid.push_back({file, table.text(row, table.find("resolution")), table.text(row, accuracy)});
    outcome.json["networks"].push_back(
        {{"file", file}, {"arch", table.text(row, table.find("arch"))}, {"accuracy", table.number(row, accuracy)}});
  }

  outcome.text = fmt::format("{}Wrote {} with {} weights, listed in {}\n", accuracy ? report::render_text(grid) : "",
                             count_of(table.rows(), "network"),
                             is_users ? "your command's" : (is_trained ? "trained" : "random"), listed_in);
  return outcome;
}

Outcome emit_networks(const api::Selection& selection, const api::BuildOptions& build, const Path& folder,
                      const std::string& hardware) {
  constexpr const char* table_name = "measurements.csv";
  const data::Frame table = api::write_networks(selection, build, folder, table_name,
                                                [&](data::Frame& rows, const auto& /*space*/, auto /*architectures*/) {
                                                  rows.fill_column("hardware", hardware);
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
