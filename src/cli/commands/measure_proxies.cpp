#include "api/networks/proxies.hpp"
#include "cli/commands/measure.hpp"
#include "cli/output.hpp"
#include "neural/proxies/scores.hpp"

namespace archcast::cli {

Outcome measure_proxies(const ProxyOptions& options) {
  check_output(options.out, {options.table.path()});
  const data::Frame table = api::measure_proxies(options, options.inputs, options.seed);
  write_table(options.out, table);
  const Strings names(neural::proxy_names.begin(), neural::proxy_names.end());
  return {
      fmt::format("Wrote {} with {} to {}\nTo learn from them, set data.features: [{}]\n",
                  count_of(table.rows(), "row"), listing(names, "and"), output_name(options.out), join(names, ", ")),
      {{"out", options.out.string()}, {"rows", table.rows()}, {"features", names}}};
}

}  // namespace archcast::cli
