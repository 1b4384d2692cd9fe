#include "cli/commands/export.hpp"

#include "api/backend.hpp"
#include "cli/commands/run_arguments.hpp"
#include "cli/output.hpp"
#include "model/distilling.hpp"
#include "model/export_metadata.hpp"

namespace archcast::cli {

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
                      [&] { return model::compact(part, options.hardware, options.seed, options.runner); });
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

}  // namespace archcast::cli
