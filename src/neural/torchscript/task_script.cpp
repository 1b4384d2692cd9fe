#include "neural/torchscript/task_script.hpp"

#include "neural/torchscript/script.hpp"

namespace archcast::neural {
namespace {

constexpr const char* images_source = R"(
def _image_code(self, task: Optional[Tensor], task_name: Optional[str]) -> Optional[Tensor]:
    if task is not None:
        if task.dim() != 3 or task.size(0) < 2 or task.size(1) < 1 or task.size(2) != self.feature_width:
            raise AssertionError("task must be [2 classes or more, samples, " + str(self.feature_width) + "]")
        return self.network.encode_task(self.network.encode_classes(task.to(self.adjacency.dtype)))
    if task_name is None and not self.has_only_one_task:
        return None
    name = self.tasks[0] if task_name is None else task_name
    if name not in self.tasks:
        raise AssertionError("unknown task " + name + "; pass its features as task, or see the attribute tasks")
    return self.network.encode_task(self.class_codes[self.task_classes[self.tasks.index(name)]])
)";

constexpr const char* no_images_source = R"(
def _image_code(self, task: Optional[Tensor], task_name: Optional[str]) -> Optional[Tensor]:
    if task is not None:
        raise AssertionError("this predictor was trained without the images of tasks")
    return None
)";

constexpr const char* description_source = R"(
def _description_code(self, task_name: Optional[str], task_features: Optional[Tensor]) -> Optional[Tensor]:
    names = self.task_features
    if task_features is not None:
        if len(names) == 0:
            raise AssertionError("this predictor was trained without task features")
        if task_features.dim() == 0 or task_features.size(-1) != len(names) or not bool(task_features.isfinite().all()):
            raise AssertionError("task_features must be a number for each of " + ", ".join(names))
        numbers = task_features.reshape([-1, len(names)]).double()
        logarithms = numbers.clamp_min(1e-30).log()
        return torch.where(self.logarithmic_task_features > 0, logarithms, numbers).to(self.adjacency.dtype)
    if task_name is None or len(names) == 0:
        return None
    if task_name not in self.described_tasks:
        raise AssertionError("unknown task " + task_name + "; pass its " + ", ".join(names) + " as task_features")
    return self.descriptions[self.described_tasks.index(task_name)].unsqueeze(0)

def task_code(self, task: Optional[Tensor], task_name: Optional[str], task_features: Optional[Tensor]) -> Optional[Tensor]:
    of_images = self._image_code(task, task_name)
    described = self._description_code(task_name, task_features)
    if of_images is not None and described is not None:
        return torch.cat([of_images.expand([described.size(0), -1]), described], 1)
    if self.feature_width > 0 and len(self.task_features) > 0 and (of_images is not None or described is not None):
        raise AssertionError("a task needs both its images, as task, and its task_features")
    return described if of_images is None else of_images
)";

void define_images(torch::jit::Module& module, const model::Predictor& predictor, const Tensor& class_codes) {
  Strings names;
  c10::List<c10::List<std::int64_t>> members;
  for (const auto& [name, classes] : predictor.catalog.tasks) {
    names.push_back(name);
    members.push_back(c10::List<std::int64_t>(std::vector<std::int64_t>(classes.begin(), classes.end())));
  }
  set_strings(module, "tasks", names);
  const bool has_shared = std::ranges::count(predictor.outputs, model::Origin::shared, &model::Output::origin) > 0;
  module.register_attribute("has_only_one_task", c10::BoolType::get(), names.size() == 1 && !has_shared);
  set_strings(module, "classes", predictor.catalog.classes);
  module.register_attribute("task_classes", c10::ListType::create(c10::ListType::ofInts()), members);
  module.register_buffer("class_codes", class_codes);
  module.define(images_source);
}

}  // namespace

void define_tasks(torch::jit::Module& module, const model::Predictor& predictor, const Tensor& class_codes) {
  module.register_attribute("feature_width", c10::IntType::get(), predictor.extractor.width);
  class_codes.defined() ? define_images(module, predictor, class_codes) : module.define(no_images_source);

  const model::TaskFeatures& features = predictor.task_features;
  Strings tasks;
  std::vector<float> codes;
  for (const auto& [name, description] : features.tasks) {
    tasks.push_back(name);
    std::ranges::copy(features.code({.task = name}), std::back_inserter(codes));
  }
  std::vector<float> logarithmic;
  for (const model::TaskFeatures::Column& column : features.columns) logarithmic.push_back(column.logarithmic ? 1 : 0);
  set_strings(module, "task_features", features.names());
  set_strings(module, "described_tasks", tasks);
  module.register_buffer("descriptions", to_tensor(codes, {std::ssize(tasks), std::ssize(logarithmic)}));
  module.register_buffer("logarithmic_task_features", to_tensor(logarithmic, {std::ssize(logarithmic)}));
  module.define(description_source);
}

}  // namespace archcast::neural
