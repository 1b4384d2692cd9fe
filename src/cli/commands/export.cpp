#include "api/backend.hpp"
#include "cli/command.hpp"
#include "cli/commands/run_arguments.hpp"
#include "core/files.hpp"
#include "model/distilling.hpp"
#include "model/export_metadata.hpp"

namespace archcast::cli {
namespace {

struct ExportOptions {
  Path run;
  Path out;
  std::string model;  ///< predictor or score. Blank for the first of these that the run has.
  Runner runner = console_runner();
  std::string format;  ///< torchscript or safetensors. Blank goes by the ending of `out`.
  bool compact = false;
  Strings hardware;  ///< What a compact copy keeps. Empty for all.
  std::uint64_t seed = 0;
};

/// Writes one of the run's models for other programs.
Outcome export_run(const ExportOptions& options) {
  const bool as_tensors =
      options.format.empty() ? extension(options.out) == ".safetensors" : options.format == "safetensors";
  check_output_name(options.out, as_tensors ? OutputKind{"safetensors", {".safetensors"}, true}
                                            : OutputKind{"TorchScript", {".pt", ".pth"}, true});
  check_not_input(options.out, options.run);
  const model::Predictor whole = api::load_predictor(options.run, options.runner);
  const bool of_score = options.model.empty() ? whole.outputs.empty() : options.model == model::score_stage;
  if (of_score) {
    require_score_model(whole, options.run);
  } else {
    api::Run{whole, options.run}.require_outputs();
  }
  if (of_score && options.compact) fail("--compact is for a predictor, and not for a score model");
  model::Predictor part = of_score ? model::only_score_model(whole) : model::without_score_model(whole);
  if (options.compact)
    part = with_place([&] { return options.run.string(); },
                      [&] { return model::compact(part, options.hardware, options.seed, options.runner, as_tensors); });
  for (const std::string& warning : part.quality_warnings()) options.runner.warn("{}", warning);

  // A config names the tables that were learned from.
  const Path config = options.compact ? Path() : options.run / "config.yaml";
  write_output(options.out,
               as_tensors ? model::safetensors_export(part, std::filesystem::exists(config) ? read_text(config) : "")
                          : api::require_backend("a TorchScript export").torchscript_export(part));

  const char* contents = of_score ? "resolutions" : "heads";
  return {fmt::format("Wrote {}{}\n", is_standard_output(options.out) ? "to " : "", output_name(options.out)),
          {{"out", options.out.string()},
           {"format", as_tensors ? "safetensors" : "torchscript"},
           {contents, model::export_metadata(part, model::store_model(part))[contents]}}};
}

}  // namespace

void add_export(CLI::App& app) {
  const Command command(app, "export", "Write a run's model as TorchScript or safetensors",
                        "export runs/mine -o mine.pt", export_run);
  command.need_run();
  command.need_output(std::nullopt, "The file to write");
  command.take("--model", command.options().model, "Which to write (default: the predictor, if the run has one)")
      ->check(CLI::IsMember({"predictor", "score"}));
  command
      .take("--format", command.options().format, "Default: safetensors if the file's name ends so, else torchscript")
      ->transform(CLI::IsMember({"torchscript", "safetensors"}, CLI::ignore_case));
  command.app().add_flag("--compact", command.options().compact,
                         "A small copy that needs no LibTorch, and holds none of your rows");
  command.take("--hardware", command.options().hardware, "The hardware that the compact copy keeps (default: all)")
      ->delimiter(',')
      ->needs("--compact");
  command.take_seed(command.options().seed);
}

}  // namespace archcast::cli
