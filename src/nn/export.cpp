#include "nn/export.hpp"

#include "nn/nodes.hpp"

namespace archcast {
namespace {

constexpr const char* task_source = R"(
def task_code(self, task: Optional[Tensor], task_name: Optional[str]) -> Optional[Tensor]:
    if task is not None:
        if task.dim() != 3 or task.size(0) < 2 or task.size(1) < 1 or task.size(2) != self.feature_width:
            raise AssertionError("task must be [2 classes or more, samples, " + str(self.feature_width) + "]")
        return self.network.encode_task(self.network.encode_classes(task.to(self.adjacency.dtype)))
    if task_name is None and len(self.tasks) != 1:
        return None
    name = self.tasks[0] if task_name is None else task_name
    if name not in self.tasks:
        raise AssertionError("unknown task " + name + "; pass its features as task, or see the attribute tasks")
    return self.network.encode_task(self.class_codes[self.task_classes[self.tasks.index(name)]])
)";

constexpr const char* no_task_source = R"(
def task_code(self, task: Optional[Tensor], task_name: Optional[str]) -> Optional[Tensor]:
    if task is not None:
        raise AssertionError("this predictor was trained without task features")
    return None
)";

constexpr const char* forward_source = R"(
def _head_for(self, label: str, context: Optional[str]) -> int:
    heads: List[int] = []
    for head, name in enumerate(self.head_labels):
        if name == label:
            heads.append(head)
    if context is None:
        return heads[0] if len(heads) == 1 else -1
    for head in heads:
        if self.head_contexts[head] == context:
            return head
    known = ", ".join([self.head_contexts[head] for head in heads])
    raise AssertionError("there is no " + label + " for " + context + "; known: " + known)

def forward(self, nodes: Tensor, adjacency: Tensor, resolution: Optional[Tensor] = None, task: Optional[Tensor] = None,
            hardware: Optional[str] = None, task_name: Optional[str] = None) -> Dict[str, Tensor]:
    if nodes.dim() != 3 or nodes.size(1) != self.node_count or nodes.size(2) != len(self.operations):
        raise AssertionError("nodes must be [batch, nodes, operations], as encode() gives them")
    batch = nodes.size(0)
    nodes = nodes.to(self.adjacency.dtype)
    sides = nodes.new_full([batch], self.resolution)
    if resolution is not None:
        sides = resolution.to(nodes).reshape([-1]).expand([batch])
    code = self.task_code(task, task_name)
    codes = nodes.new_zeros([batch, self.task_width])
    if code is not None:
        codes = code.expand([batch, -1])
    features = self.network.features(nodes, adjacency.to(nodes).reshape([-1, self.node_count, self.node_count]), sides, codes)
    result: Dict[str, Tensor] = {}
    for label, per in zip(self.labels, self.label_needs):
        head = self._head_for(label, hardware if per == "hardware" else (task_name if per == "task" else None))
        if head >= 0 and (per != "features" or code is not None):
            values = self.run_head(head, features).to(nodes.dtype)
            result[label] = values[:, 0]
            result[label + "_lo"] = values[:, 1]
            result[label + "_hi"] = values[:, 2]
    if len(result) == 0:
        raise AssertionError("say what to predict for, with task, task_name or hardware: " + ", ".join(self.head_contexts))
    return result
)";

std::string run_head_source(std::size_t heads) {
  std::string source = "def run_head(self, head: int, features: Tensor) -> Tensor:\n    result = features\n";
  for (std::size_t head = 0; head < heads; ++head) {
    source += fmt::format("    if head == {0}:\n        result = self.head{0}.forward(features)\n", head);
  }
  return source + "    return result\n";
}

void define_tasks(torch::jit::Module& module, const PredictorParts& parts) {
  const int width = parts.info.extractor.width;
  if (width == 0) {
    module.register_attribute("task_width", c10::IntType::get(), 1);
    return module.define(no_task_source);
  }
  Strings names;
  c10::List<c10::List<std::int64_t>> members;
  for (const auto& [name, classes] : parts.info.catalog.tasks) {
    names.push_back(name);
    members.push_back(c10::List<std::int64_t>(std::vector<std::int64_t>(classes.begin(), classes.end())));
  }
  set_strings(module, "tasks", names);
  set_strings(module, "classes", parts.info.catalog.classes);
  module.register_attribute("task_classes", c10::ListType::create(c10::ListType::ofInts()), members);
  module.register_attribute("feature_width", c10::IntType::get(), width);
  module.register_attribute("task_width", c10::IntType::get(), parts.class_codes.size(1) + TaskEncoderImpl::statistics);
  module.register_buffer("class_codes", parts.class_codes);
  module.define(task_source);
}

}  // namespace

PredictorParts trace_predictor(PredictorInfo info, Network& network, const std::vector<HeadPtr>& heads,
                               const Tensor& class_codes) {
  const SpacePtr space = make_space(info.space);
  Rng rng(0);
  const std::array examples{space->sample(rng), space->sample(rng)};
  const Tensors inputs{node_tensor(*space, examples), adjacency_tensor(*space), resolution_tensor(examples),
                       torch::zeros({2, network->task_width()})};
  const auto clean = [&](const Tensors& x) {
    return network->features({x[0], x[1], x[2], torch::zeros_like(x[2]), x[3]});
  };

  PredictorParts parts{std::move(info), script_module("Network", *network)};
  trace_method(parts.network, "features", inputs, clean);
  trace_method(parts.network, "plain", {inputs[0], inputs[1], inputs[2], torch::ones({2}), inputs[3]},
               [&](const Tensors& x) { return network->forward({x[0], x[1], x[2], x[3], x[4]}); });
  if (TaskEncoder tasks = network->tasks) {
    parts.class_codes = class_codes.cpu();
    trace_method(parts.network, "encode_classes", {torch::ones({2, 3, tasks->feature_width()})},
                 [&](const Tensors& x) { return tasks->encode_classes(x[0]); });
    trace_method(parts.network, "encode_task", {parts.class_codes.slice(0, 0, 2).clone()},
                 [&](const Tensors& x) { return tasks->encode_task(x[0]); });
  }
  for (const HeadPtr& head : heads) {
    parts.heads.push_back(script_module("Head", *head));
    trace_method(parts.heads.back(), "forward", {clean(inputs)}, [&](const Tensors& x) { return head->forward(x[0]); });
  }
  return parts;
}

void save_predictor(const PredictorParts& parts, const Path& path) {
  const PredictorInfo& info = parts.info;
  torch::jit::Module module = script_module("Predictor");
  module.register_module("network", parts.network);
  Strings head_labels;
  Strings head_contexts;
  for (std::size_t head = 0; head < parts.heads.size(); ++head) {
    module.register_module(fmt::format("head{}", head), parts.heads[head]);
    head_labels.push_back(info.heads[head].label);
    head_contexts.push_back(info.heads[head].context);
  }
  Strings labels;
  Strings needs;
  for (const LabelSpec& label : info.labels) {
    labels.push_back(label.name);
    const bool features = info.heads[info.heads_of(label.name).front()].takes_task;
    needs.emplace_back(features ? "features" : context_names[static_cast<int>(label.per)]);
  }
  set_strings(module, "labels", labels);
  set_strings(module, "label_needs", needs);
  set_strings(module, "head_labels", head_labels);
  set_strings(module, "head_contexts", head_contexts);
  module.register_attribute("resolution", c10::IntType::get(), info.resolution);
  define_encode(module, *make_space(info.space));
  define_tasks(module, parts);
  module.define(run_head_source(parts.heads.size()));
  module.define(forward_source);
  save_script(module, path, predictor_format, info);
}

}  // namespace archcast
