#include "api/run/context_choice.hpp"

#include <algorithm>
#include <memory>

#include "api/backend.hpp"
#include "data/descriptions.hpp"
#include "io/images.hpp"
#include "io/sources.hpp"
#include "model/routing.hpp"

namespace archcast::api {
namespace {

/// Null if no predictor reads images, or one knows a task of that name.
std::shared_ptr<const data::ClassFeatures> embed_folder(const std::string& folder,
                                                        std::span<const model::Predictor> predictors,
                                                        const Runner& runner) {
  const auto reader = std::ranges::find_if(predictors, [](const auto& one) { return one.extractor.width > 0; });
  if (reader == predictors.end() || reader->catalog.tasks.contains(folder) ||
      model::Router(*reader, runner).knows(folder, model::Input::architectures))
    return nullptr;
  neural::EmbeddingOptions options;
  options.size = neural::embedded_size(reader->extractor).value_or(options.size);
  const Path images = io::find_part(folder, {"train"}).value_or(folder);
  return std::make_shared<data::ClassFeatures>(
      require_backend("embedding images").embed_images(images, options, runner).features);
}

}  // namespace

data::Context ContextChoice::resolve(std::span<const model::Predictor> predictors, const Runner& runner) const {
  Strings names;
  for (const model::Predictor& predictor : predictors)
    std::ranges::copy(predictor.task_features.names(), std::back_inserter(names));
  data::Context context = data::parse_task(task, names);
  context.hardware = hardware;
  for (const model::Predictor& predictor : predictors) predictor.task_features.check(context);

  std::error_code ignored;
  if (std::filesystem::is_regular_file(context.task, ignored)) {
    context.images = std::make_shared<data::ClassFeatures>(io::read_task_features({context.task}));
  } else if (std::filesystem::is_directory(context.task, ignored)) {
    context.images = embed_folder(context.task, predictors, runner);
  }
  if (!context.images && words(context.task).size() > 1) context.classes = context.task;
  return context;
}

}  // namespace archcast::api
