#include "cli/commands/export.hpp"

#include "api/backend.hpp"
#include "cli/commands/run_arguments.hpp"
#include "model/export_metadata.hpp"

namespace archcast::cli {

Outcome export_run(const ExportOptions& options) {
  check_not_input(options.out, options.run);
  const model::Predictor whole = api::load_predictor(options.run, options.runner);
  const bool of_score = options.model.empty() ? whole.outputs.empty() : options.model == model::score_stage;
  if (of_score) {
    require_score_model(whole, options.run);
  } else {
    require_outputs(whole, options.run);
  }
  const model::Predictor part = of_score ? model::only_score_model(whole) : model::without_score_model(whole);

  const bool as_tensors =
      options.format.empty() ? extension(options.out) == ".safetensors" : options.format == "safetensors";
  const Path config = options.run / "config.yaml";
  write_file(options.out,
             as_tensors ? model::safetensors_export(part, std::filesystem::exists(config) ? read_text(config) : "")
                        : api::require_backend("a TorchScript export").torchscript_export(part));

  const char* contents = of_score ? "resolutions" : "heads";
  return {fmt::format("Wrote {}\n", options.out.string()),
          {{"out", options.out.string()},
           {"format", as_tensors ? "safetensors" : "torchscript"},
           {contents, model::export_metadata(part, model::store_model(part))[contents]}}};
}

}  // namespace archcast::cli
