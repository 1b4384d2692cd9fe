#include "nn/export.hpp"

#include "data/layer_table.hpp"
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
def _put(self, result: Dict[str, Tensor], label: str, values: Tensor) -> None:
    for column, ending in enumerate(["", "_lo", "_hi"]):
        result[label + ending] = values[:, column].to(self.adjacency.dtype)

def _head_for(self, label: str, context: Optional[str]) -> int:
    heads: List[int] = []
    for head, name in enumerate(self.head_labels):
        if name == label:
            heads.append(head)
    wanted = "" if context is None else context
    for head in heads:
        if self.head_contexts[head] == wanted:
            return head
    if context is None:
        return heads[0] if len(heads) == 1 else -1
    known = ", ".join([self.head_contexts[head] for head in heads])
    raise AssertionError("there is no " + label + " for " + wanted + "; known: " + known)

def forward(self, nodes: Tensor, adjacency: Tensor, resolution: Optional[Tensor] = None, task: Optional[Tensor] = None,
            hardware: Optional[str] = None, task_name: Optional[str] = None) -> Dict[str, Tensor]:
    if nodes.dim() != 3 or nodes.size(1) != self.node_count or nodes.size(2) != len(self.operations):
        raise AssertionError("nodes must be [batch, nodes, operations], as encode() gives them")
    batch = nodes.size(0)
    nodes = nodes.to(self.adjacency.dtype)
    sides = nodes.new_full([batch], self.resolution)
    if resolution is not None:
        sides = resolution.to(nodes).reshape([-1]).expand([batch])
    adapted = False
    if task is None and task_name is not None:
        adapted = task_name in self.head_contexts
    code: Optional[Tensor] = None if adapted else self.task_code(task, task_name)
    codes = nodes.new_zeros([batch, self.task_width])
    if code is not None:
        codes = code.expand([batch, -1])
    features = self.features(nodes, adjacency.to(nodes).reshape([-1, self.node_count, self.node_count]), sides, codes)
    result: Dict[str, Tensor] = {}
    for label, per in zip(self.labels, self.label_needs):
        named = per == "task" or (per == "features" and adapted)
        head = self._head_for(label, hardware if per == "hardware" else (task_name if named else None))
        if head >= 0 and (per != "features" or adapted or code is not None):
            self._put(result, label, self.run_head(head, features, nodes, sides))
    if len(result) == 0:
        raise AssertionError("say what to predict for, with task, task_name or hardware: " + ", ".join(self.head_contexts))
    return result
)";

constexpr const char* layers_source = R"(
def _layer_output(self, label: str, hardware: Optional[str]) -> int:
    name = self.layer_contexts[0] if hardware is None else hardware
    if name not in self.layer_contexts or (hardware is None and self.layer_contexts.count(name) < len(self.layer_contexts)):
        raise AssertionError("hardware must be one of: " + ", ".join(self.layer_contexts))
    for output, context in enumerate(self.layer_contexts):
        if context == name and self.layer_labels[output] == label:
            return output
    return -1

def predict_layers(self, layers: Tensor, hardware: Optional[str] = None) -> Dict[str, Tensor]:
    result: Dict[str, Tensor] = {}
    for label in self.layer_labels:
        output = self._layer_output(label, hardware)
        if output >= 0 and label not in result:
            values = self.layers.cost(layers.reshape([-1, len(self.layer_columns)]), output)
            self._put(result, label, values)
            if "outside" not in result:
                result["outside"] = values[:, 3] > 1e-6
    return result

def predict_network(self, layers: Tensor, hardware: Optional[str] = None) -> Dict[str, Tensor]:
    result: Dict[str, Tensor] = {}
    values = self.layers.network(layers.reshape([-1, len(self.layer_columns)]), self._layer_output("latency_ms", hardware))
    self._put(result, "latency_ms", values)
    return result
)";

/// An adapted head takes its sources' predictions as its first features. TorchScript has no recursion, so the heads
/// that can be sources have a method of their own.
void define_heads(torch::jit::Module& module, const PredictorParts& parts) {
  std::map<std::size_t, std::string> trained;
  std::map<std::size_t, std::string> all;
  const auto call_trained = [](std::size_t head) {
    return fmt::format("self._run_trained({}, features, nodes, sides)", head);
  };
  for (std::size_t head = 0; head < parts.info.heads.size(); ++head) {
    const HeadInfo& info = parts.info.heads[head];
    if (info.layer_output < 0) module.register_module(fmt::format("head{}", head), parts.heads.at(head));
    if (info.sources.empty()) {
      trained[head] = info.layer_output < 0
                          ? fmt::format("self.head{}.forward(features)", head)
                          : fmt::format("self.layers.architectures(nodes, sides, {})", info.layer_output);
      all[head] = call_trained(head);
      continue;
    }
    Strings sources;
    for (const int source : info.sources) sources.push_back(call_trained(source) + "[:, 0]");
    all[head] = fmt::format("self.head{}.forward(torch.stack([{}], 1), nodes, sides)", head, join(sources, ", "));
  }
  constexpr const char* arguments = "(self, index: int, features: Tensor, nodes: Tensor, sides: Tensor)";
  module.define(dispatch_source(fmt::format("_run_trained{}", arguments), trained));
  module.define(dispatch_source(fmt::format("run_head{}", arguments), all));
  module.define(fmt::format(
      "def features(self, nodes: Tensor, adjacency: Tensor, sides: Tensor, codes: Tensor) -> Tensor:\n    return {}\n",
      parts.network ? "self.network.features(nodes, adjacency, sides, codes)" : "codes"));
}

void define_layers(torch::jit::Module& module, const PredictorInfo& info) {
  Strings labels;
  Strings contexts;
  for (const LayerOutput& output : info.layer_outputs) {
    labels.push_back(output.label);
    contexts.push_back(output.context);
  }
  set_strings(module, "layer_labels", labels);
  set_strings(module, "layer_contexts", contexts);
  set_strings(module, "layer_columns", layer_columns());
  set_strings(module, "layer_ops", {op_names.begin(), op_names.end()});
  set_strings(module, "layer_activations", {activation_names.begin(), activation_names.end()});
  set_strings(module, "layer_dtypes", {dtype_names.begin(), dtype_names.end()});
  module.define(layers_source);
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
  trace_method(*parts.network, "features", inputs, clean);
  trace_method(*parts.network, "plain", {inputs[0], inputs[1], inputs[2], torch::ones({2}), inputs[3]},
               [&](const Tensors& x) { return network->forward({x[0], x[1], x[2], x[3], x[4]}); });
  if (TaskEncoder tasks = network->tasks) {
    parts.class_codes = class_codes.cpu();
    trace_method(*parts.network, "encode_classes", {torch::ones({2, 3, tasks->feature_width()})},
                 [&](const Tensors& x) { return tasks->encode_classes(x[0]); });
    trace_method(*parts.network, "encode_task", {parts.class_codes.slice(0, 0, 2).clone()},
                 [&](const Tensors& x) { return tasks->encode_task(x[0]); });
  }
  for (const HeadPtr& head : heads) {
    torch::jit::Module& traced = parts.heads.emplace(parts.heads.size(), script_module("Head", *head)).first->second;
    trace_method(traced, "forward", {clean(inputs)}, [&](const Tensors& x) { return head->forward(x[0]); });
    const Tensor some = torch::ones({2}, torch::kFloat64);
    trace_method(traced, "express", {some, some.clone()},
                 [&](const Tensors& x) { return head->express({x[0], x[1]}); });
  }
  return parts;
}

PredictorParts load_predictor(const Path& path) {
  const auto [module, metadata] = load_script(path, predictor_format, torch::kCPU);
  const auto child = [&](const std::string& name) {
    return module.hasattr(name) ? std::optional(module.attr(name).toModule()) : std::nullopt;
  };
  PredictorParts parts{metadata.get<PredictorInfo>(), child("network"), child("layers")};
  for (std::size_t head = 0; head < parts.info.heads.size(); ++head) {
    if (const auto found = child(fmt::format("head{}", head))) parts.heads.emplace(head, *found);
  }
  if (module.hasattr("class_codes")) parts.class_codes = module.attr("class_codes").toTensor();
  return parts;
}

void save_predictor(const PredictorParts& parts, const Path& path) {
  const PredictorInfo& info = parts.info;
  torch::jit::Module module = script_module("Predictor");
  if (parts.network) module.register_module("network", *parts.network);
  if (parts.layers) module.register_module("layers", *parts.layers);
  Strings head_labels;
  Strings head_contexts;
  for (const HeadInfo& head : info.heads) {
    head_labels.push_back(head.retired ? "" : head.label);
    head_contexts.push_back(head.context);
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
  define_heads(module, parts);
  module.define(forward_source);
  if (parts.layers) define_layers(module, info);
  save_script(module, path, predictor_format, info);
}

}  // namespace archcast
