#include "jobs/export.hpp"

#include "core/error.hpp"
#include "jobs/predict.hpp"
#include "search/generator.hpp"
#include "train/run_folder.hpp"
#include "train/tensor_files.hpp"

namespace archcast {

Outcome export_run(const ExportOptions& options) {
  check_not_input(options.out, options.run);
  const Path file = options.model.empty() ? RunFolder::find_exports(options.run).front()
                                          : RunFolder::find_export(options.run, options.model);
  const bool tensors =
      options.format.empty() ? extension(options.out) == ".safetensors" : options.format == "safetensors";
  Outcome outcome{fmt::format("Wrote {}\n", options.out.string()),
                  {{"out", options.out.string()}, {"format", tensors ? "safetensors" : "torchscript"}}};
  const bool score = is_score_model(file);
  if (score) {
    outcome.json["resolutions"] = Generator(file, {.device = "cpu"}).info().resolutions;
  } else {
    outcome.json["heads"] = Predictor(file, {.device = "cpu"}).info().heads;
  }
  if (tensors) {
    export_tensors(file, score ? score_format : predictor_format, options.run / "config.yaml", options.out);
  } else {
    write_file(options.out, read_file(file));
  }
  return outcome;
}

}  // namespace archcast
