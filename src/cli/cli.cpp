#include "cli/cli.hpp"

#include "cli/command.hpp"
#include "core/error.hpp"
#include "core/signals.hpp"
#include "core/version.hpp"

namespace archcast {
namespace {

int complain(std::string_view message, int status) {
  // LibTorch's messages go on with a stack trace.
  std::cerr << "error: " << message.substr(0, message.find("\nException raised from")) << '\n';
  return status;
}

}  // namespace

int run_cli(int argc, const char* const* argv) {
  CLI::App app("Predicts the accuracy and latency of neural architectures from few measurements.", "archcast");
  app.get_formatter()->enable_footer_formatting(false);
  app.require_subcommand(0, 1);
  app.footer("Example:\n  archcast train configs/quickstart.yaml");
  app.set_version_flag("--version", [] {
    return fmt::format(
        "archcast {}\n{}\nformats: store {}, run folder {}, checkpoint {}, export {}, supernet {}, study {}, formula "
        "{}, operator fixtures {}",
        version(), library_version(), store_version, run_version, checkpoint_version, export_version, supernet_version,
        study_version, formula_version, ops_version);
  });
  add_model_commands(app);
  add_search_commands(app);
  add_data_commands(app);
  add_analysis_commands(app);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) return complain("name a command\n\n" + app.help(), 2);
    return 0;
  } catch (const CLI::ParseError& error) {
    return error.get_exit_code() == 0 ? app.exit(error) : complain(fmt::format("{}; see --help", error.what()), 2);
  } catch (const UserError& error) {
    return complain(error.what(), 2);
  } catch (const Interrupted& stop) {
    std::cerr << stop.what() << '\n';
    return 1;
  } catch (const std::exception& error) {
    return complain(error.what(), 1);
  }
}

}  // namespace archcast
