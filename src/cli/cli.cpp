#include "cli/cli.hpp"

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/signals.hpp"
#include "core/error.hpp"
#include "core/version.hpp"

namespace archcast::cli {
namespace {

constexpr const char* out_of_memory = "out of memory; use fewer rows, a smaller model or a machine with more";

int complain(std::string_view message, int status) {
  // LibTorch's messages go on with a stack trace.
  std::cerr << "error: " << with_flags(std::string(message.substr(0, message.find("\nException raised from")))) << '\n';
  return status;
}

}  // namespace

int run_cli(int argc, const char* const* argv) {
  CLI::App app("Predicts the accuracy and latency of neural architectures from few measurements.", "archcast");
  app.get_formatter()->enable_footer_formatting(false);
  app.require_subcommand(0, 1);
  app.footer("Example:\n  archcast train configs/quickstart.yaml");
  app.set_version_flag("--version", [] {
    const neural::Backend* backend = api::find_backend();
    return fmt::format(
        "archcast {}\n{}\nformats: model {}, store {}, run folder {}, checkpoint {}, export {}, supernet {}, study {}, "
        "formula {}, operator fixtures {}, graph {}, subnets {}",
        version(), backend != nullptr ? backend->version() : "the light build, without LibTorch", model_version,
        store_version, run_version, checkpoint_version, export_version, supernet_version, study_version,
        formula_version, ops_version, graph_version, subnets_version);
  });
  for (AddCommand* add :
       {add_shrink, add_init, add_train, add_eval, add_predict, add_explain, add_export, add_adapt, add_suggest,
        add_generate, add_search, add_optimize, add_data_commands, add_study, add_compare, add_formula})
    add(app);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) return complain("name a command\n\n" + app.help(), 2);
    return 0;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) return complain(fmt::format("{}; see --help", error.what()), 2);
    app.exit(error);
    return std::cout.flush() ? 0 : complain("cannot write to standard output", 1);
  } catch (const UserError& error) {
    return complain(error.what(), 2);
  } catch (const Interrupted& stop) {
    std::cerr << stop.what() << '\n';
    return 1;
  } catch (const std::bad_alloc&) {
    return complain(out_of_memory, 1);
  } catch (const std::exception& error) {
    if (std::string_view(error.what()).find("CUDA out of memory") != std::string_view::npos ||
        std::string_view(error.what()).find("CUDA error: out of memory") != std::string_view::npos)
      return complain("the GPU's memory is full; use a smaller batch, a GPU that is free, or --device cpu", 1);
    // LibTorch's allocator and the loader of libraries have errors of their own for it.
    for (const char* sign : {"can't allocate memory", "Cannot allocate memory", "failed to map segment"}) {
      if (std::string_view(error.what()).find(sign) != std::string_view::npos) return complain(out_of_memory, 1);
    }
    return complain(error.what(), 1);
  }
}

}  // namespace archcast::cli
