#include "neural/torchscript/predictor_script.hpp"

#include "data/layer_table.hpp"
#include "model/regressors/layer_regressor.hpp"
#include "model/regressors/layer_transfer_regressor.hpp"
#include "model/regressors/process_regressor.hpp"
#include "neural/nodes.hpp"
#include "neural/predictor/network.hpp"
#include "neural/predictor/network_encoder.hpp"
#include "neural/predictor/new_task.hpp"
#include "neural/predictor/process.hpp"
#include "neural/torchscript/encode_script.hpp"
#include "neural/torchscript/input_script.hpp"
#include "neural/torchscript/layer_script.hpp"
#include "neural/torchscript/script.hpp"
#include "neural/torchscript/support_script.hpp"
#include "neural/torchscript/task_script.hpp"

namespace archcast::neural {
namespace {

/// $NUMBERS stands for the name of the argument that gives the numeric variables.
constexpr const char* forward_source = R"(
def _put(self, result: Dict[str, Tensor], label: str, values: Tensor) -> None:
    for column, ending in enumerate(["", "_lo", "_hi"]):
        result[label + ending] = values[:, column].to(self.adjacency.dtype)

def run_head(self, index: int, features: Tensor, nodes: Tensor, numbers: Tensor) -> Tensor:
    return self._run(index, [features for held in self.held_resolutions], nodes, numbers, self.typical_code)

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

def forward(self, nodes: Tensor, adjacency: Tensor, $NUMBERS: Optional[Tensor] = None, task: Optional[Tensor] = None,
            hardware: Optional[str] = None, task_name: Optional[str] = None,
            known: Optional[Tensor] = None, task_features: Optional[Tensor] = None) -> Dict[str, Tensor]:
    nodes, adjacency, numbers = self._inputs(nodes, adjacency, $NUMBERS, known)
    batch = nodes.size(0)
    adapted = False
    if task is None and task_name is not None:
        adapted = task_name in self.head_contexts
    code: Optional[Tensor] = None if adapted else self.task_code(task, task_name, task_features)
    codes = self.typical_code.expand([batch, -1])
    if code is not None:
        codes = code.expand([batch, -1])
    elif adapted and task_name is not None:
        codes = self.head_codes[self.head_contexts.index(task_name)].expand([batch, -1])
    features = [self.features(nodes, adjacency, self._held_at(numbers, held), codes) for held in self.held_resolutions]
    quantities = self.quantities(nodes, numbers, codes)
    result: Dict[str, Tensor] = {}
    for label, per, shared, described in zip(self.labels, self.label_needs, self.shared_heads, self.described_heads):
        named = per == "task" or (per == "features" and adapted)
        head = described
        if code is None or described < 0:
            head = self._head_for(label, hardware if per == "hardware" else (task_name if named else None))
        if per == "features" and not adapted and code is None:
            head = -1
        if head < 0:
            head = shared
        if head >= 0:
            values = self.mark(head, self._run(head, features, nodes, numbers, codes), quantities)
            self._put(result, label, values)
            unseen_layers = self._layers_outside(head, features, nodes, numbers, codes)
            result[label + "_outside"] = (values[:, 3] > 0) | (unseen_layers > 1e-6)
    if len(result) == 0:
        raise AssertionError("say what to predict for, with task, task_name or hardware: " + ", ".join(self.head_contexts))
    return result
)";

/// What the heads' methods call.
constexpr const char* head_helpers_source = R"(
def _held_at(self, numbers: Tensor, resolution: int) -> Tensor:
    return numbers if resolution == 0 else torch.constant_pad_nd(numbers[:, 1:], [1, 0], resolution)

def _not_exported(self) -> Tensor:
    raise AssertionError("TorchScript cannot hold hardware that was adapted from layers; use model.safetensors for it")
)";

constexpr const char* head_arguments = "features: List[Tensor], nodes: Tensor, numbers: Tensor, codes: Tensor";

class PredictorScript {
 public:
  explicit PredictorScript(const model::Predictor& predictor)
      : predictor_(predictor), space_(*predictor.space), module_(script_module("Predictor")) {
    Rng rng(0);
    std::array examples{space_.sample(rng), space_.sample(rng)};
    space::KnownFeatures known;
    for (const std::string& name : predictor.features.structure->known_names()) known[name] = 0;
    for (space::Architecture& example : examples) example.known = std::make_shared<space::KnownFeatures>(known);
    example_ = GraphBatch::of(*predictor.features.structure, examples);
    example_numbers_ = script_numbers(space_, example_.numbers);
    for (const model::Output& output : predictor.outputs) {
      if (output.regressor->takes(model::Input::architectures)) heads_.push_back(&output);
    }
  }

  std::string build() {
    define_names();
    define_encode(module_, space_);
    define_inputs(module_, predictor_);
    predictor_.features.encoder ? define_network() : define_structure();
    module_.define(
        "def features(self, nodes: Tensor, adjacency: Tensor, numbers: Tensor, codes: Tensor) -> Tensor:\n    return "
        "self.network.features(nodes, adjacency, numbers, codes)\n");
    const bool has_layers = register_layer_model(module_, predictor_);
    define_task_codes();
    define_heads();
    define_supports();
    module_.define(replace_all(forward_source, "$NUMBERS", space_.columns().empty() ? "resolution" : "values"));
    if (has_layers) define_layer_methods(module_);
    return finish_export(module_, predictor_);
  }

 private:
  void define_names() {
    Strings head_labels;
    Strings head_contexts;
    for (const model::Output* head : heads_) {
      head_labels.push_back(head->source_only || head->origin == model::Origin::shared ? "" : head->label);
      head_contexts.push_back(head->context);
    }
    Strings labels;
    Strings needs;
    std::vector<std::int64_t> shared_heads;
    std::vector<std::int64_t> described_heads;
    const auto head_if_current = [&](const model::Output* output) {
      return output == nullptr || output->source_only ? -1 : static_cast<std::int64_t>(head_of(output->regressor));
    };
    for (const data::LabelSpec& label : predictor_.labels) {
      labels.push_back(label.name);
      shared_heads.push_back(head_if_current(predictor_.shared_output(label.name)));
      described_heads.push_back(head_if_current(predictor_.described_output(label.name)));
      needs.push_back(predictor_.outputs_of(label.name).front()->any_task ? "features" : data::noun_of(label.per));
    }
    set_strings(module_, "labels", labels);
    set_strings(module_, "label_needs", needs);
    set_attribute(module_, "shared_heads", shared_heads);
    set_attribute(module_, "described_heads", described_heads);
    set_strings(module_, "head_labels", head_labels);
    set_strings(module_, "head_contexts", head_contexts);
  }

  /// The inverse of script_numbers(). A lone column may come as a vector.
  Tensor batch_numbers(const Tensor& numbers) const {
    return numbers.reshape({-1, example_numbers_.size(1)}).slice(1, space_.numbers().empty() ? 1 : 0);
  }

  /// Traces `features(nodes, adjacency, numbers, codes)`.
  void trace_features(torch::jit::Module& traced, std::int64_t task_width,
                      const std::function<Tensor(const NetworkInput&)>& features) {
    // Task features are in the code even if no network reads them.
    task_width = std::max(task_width, std::ssize(predictor_.task_features.columns));
    example_codes_ = torch::zeros({2, task_width});
    const Tensors inputs{example_.nodes, example_.adjacency, example_numbers_, example_codes_};
    const auto run = [&](const Tensors& arguments) {
      const Tensor& codes = arguments[3];
      return features(
          {{arguments[0], arguments[1], batch_numbers(arguments[2])}, torch::zeros_like(codes.select(1, 0)), codes});
    };
    trace_method(traced, "features", inputs, run);
    example_features_ = run(inputs);
    module_.register_attribute("task_width", c10::IntType::get(), task_width);
  }

  void define_structure() {
    Structure structure(*predictor_.features.structure, predictor_.features.derived);
    torch::jit::Module traced = script_module("Network", *structure);
    trace_features(traced, 1,
                   [&](const NetworkInput& input) { return structure(input.graphs.nodes, input.graphs.numbers); });
    module_.register_module("network", traced);
    define_tasks(module_, predictor_, {});
  }

  void define_network() {
    const NetworkEncoder encoder(predictor_, torch::kCPU);
    NetworkImpl& network = encoder.network();
    torch::jit::Module traced = script_module("Network", network);
    trace_features(traced, network.task_width(), [&](const NetworkInput& input) { return network.features(input); });
    if (network.tasks) {
      trace_method(traced, "encode_classes", {torch::ones({2, 3, network.tasks->feature_width()})},
                   [&](const Tensors& images) { return network.tasks->encode_classes(images.front()); });
      trace_method(traced, "encode_task", {encoder.class_codes().slice(0, 0, 2).clone()},
                   [&](const Tensors& codes) { return network.tasks->encode_task(codes.front()); });
    }
    module_.register_module("network", traced);
    define_tasks(module_, predictor_, encoder.class_codes());
  }

  std::size_t head_of(const model::RegressorPtr& regressor) const {
    return std::ranges::find(heads_, regressor, &model::Output::regressor) - heads_.begin();
  }

  /// The task that each head's sources predict for, and that for calls which name none. Zeros stand for no task.
  void define_task_codes() {
    const Tensor codes = example_codes_.new_zeros({std::ssize(heads_), example_codes_.size(1)});
    Tensor typical = example_codes_.slice(0, 0, 1).clone();
    for (std::int64_t head = 0; head < codes.size(0); ++head) {
      const auto* transfer = dynamic_cast<const model::TransferRegressor*>(heads_[head]->regressor.get());
      if (transfer == nullptr || transfer->parts().task.empty()) continue;
      codes[head] = to_tensor(transfer->parts().task);
      if (heads_[head]->origin == model::Origin::shared) typical = codes.slice(0, head, head + 1).clone();
    }
    module_.register_buffer("head_codes", codes);
    module_.register_buffer("typical_code", typical);
  }

  static std::string call_head(std::size_t head) {
    return fmt::format("self._head{}(features, nodes, numbers, codes)", head);
  }

  std::string add_trained_head(const std::string& name, const model::Regressor& regressor) {
    if (const auto* layers = dynamic_cast<const model::LayerRegressor*>(&regressor))
      return fmt::format("self.layers.architectures(nodes, numbers, {})", layers->index());
    if (dynamic_cast<const model::LayerTransferRegressor*>(&regressor) != nullptr) return "self._not_exported()";
    const auto* fitted = dynamic_cast<const model::ProcessRegressor*>(&regressor);
    if (fitted == nullptr) fail("a TorchScript export cannot hold this kind of regressor");
    TorchProcess process(fitted->model());
    torch::jit::Module traced = script_module("Head", process);
    trace_method(traced, "forward", {example_features_},
                 [&](const Tensors& features) { return process.forward(features.front()); });
    module_.register_module(name, traced);
    return fmt::format("self.{}.forward(features[{}])", name, features_for(*fitted));
  }

  /// The resolution among a regressor's constants, or 0.
  std::int64_t held_resolution(const space::Numbers& constants) const {
    return !space_.has_resolution() || constants.empty() || constants.front() == space::unstated
               ? 0
               : space_.resolution(constants);
  }

  /// The position in `held_resolutions_` of the resolution that a process is always predicted at.
  std::size_t features_for(const model::ProcessRegressor& process) {
    const std::int64_t held = held_resolution(process.constants());
    if (std::ranges::count(held_resolutions_, held) == 0) held_resolutions_.push_back(held);
    return std::ranges::find(held_resolutions_, held) - held_resolutions_.begin();
  }

  std::string add_adapted_head(const std::string& name, const model::TransferRegressor& regressor) {
    TorchTransfer transfer(regressor, *predictor_.features.structure);
    torch::jit::Module traced = script_module("AdaptedHead", transfer);
    trace_method(
        traced, "forward",
        {torch::ones({2, std::ssize(regressor.parts().sources)}, torch::kFloat64), example_.nodes, example_numbers_},
        [&](const Tensors& arguments) {
          return transfer.forward(arguments[0], arguments[1], batch_numbers(arguments[2]));
        });
    module_.register_module(name, traced);

    return fmt::format("self.{}.forward({}, nodes, self._held_at(numbers, {}))", name,
                       call_sources(regressor.parts().sources), held_resolution(regressor.parts().constants));
  }

  std::string add_new_task_head(const std::string& name, const model::NewTaskRegressor& regressor) {
    TorchNewTask mix(regressor.parts());
    torch::jit::Module traced = script_module("NewTaskHead", mix);
    trace_method(traced, "forward",
                 {torch::ones({2, std::ssize(regressor.parts().sources)}, torch::kFloat64), example_codes_},
                 [&](const Tensors& arguments) { return mix.forward(arguments[0], arguments[1]); });
    module_.register_module(name, traced);
    return fmt::format("self.{}.forward({}, codes)", name, call_sources(regressor.parts().sources));
  }

  /// An expression for their predictions, [batch, sources].
  std::string call_sources(const std::vector<model::RegressorPtr>& sources) const {
    Strings calls;
    for (const model::RegressorPtr& source : sources) calls.push_back(call_head(head_of(source)) + "[:, 0]");
    return fmt::format("torch.stack([{}], 1)", join(calls, ", "));
  }

  /// Adds the head's module, and returns the expression that runs it.
  std::string add_head(const std::string& name, const model::Regressor& regressor) {
    if (const auto* transfer = dynamic_cast<const model::TransferRegressor*>(&regressor))
      return add_adapted_head(name, *transfer);
    if (const auto* of_new_task = dynamic_cast<const model::NewTaskRegressor*>(&regressor))
      return add_new_task_head(name, *of_new_task);
    return add_trained_head(name, regressor);
  }

  /// TorchScript has no recursion, so each head has a method, which later heads may call.
  void define_heads() {
    module_.define(head_helpers_source);
    std::map<std::size_t, std::string> calls;
    for (std::size_t head = 0; head < heads_.size(); ++head) {
      const std::string name = fmt::format("head{}", head);
      module_.define(fmt::format("def _{}(self, {}) -> Tensor:\n    return {}\n", name, head_arguments,
                                 add_head(name, *heads_[head]->regressor)));
      calls[head] = call_head(head);
    }
    module_.register_attribute("held_resolutions", c10::ListType::ofInts(), c10::List<std::int64_t>(held_resolutions_));
    module_.define(dispatch_source(fmt::format("_run(self, index: int, {})", head_arguments), calls));
  }

  /// An expression that is positive for rows with a layer that a head, or a source of it, has not seen.
  std::string layers_outside(const model::Output& head) const {
    const auto* transfer = dynamic_cast<const model::TransferRegressor*>(head.regressor.get());
    std::string sum = "nodes.new_zeros([nodes.size(0)])";
    for (const model::RegressorPtr& part :
         transfer == nullptr ? std::vector{head.regressor} : transfer->parts().sources) {
      if (part->takes(model::Input::layers)) sum += fmt::format(" + {}[:, 3]", call_head(head_of(part)));
    }
    return sum;
  }

  /// Adds `mark`, which widens a head's estimates outside what it has seen, and `quantities`, which that needs.
  void define_supports() {
    Structure structure(*predictor_.features.structure, true);
    torch::jit::Module measures = script_module("Quantities", *structure);
    const Tensors inputs{example_.nodes, example_numbers_, example_codes_};
    const auto quantities = [&](const Tensors& arguments) {
      const Tensor& nodes = arguments[0];
      return torch::cat({structure(nodes, batch_numbers(arguments[1])), 1 - nodes.sum(2), arguments[2]}, 1);
    };
    trace_method(measures, "forward", inputs, quantities);
    module_.register_module("measures", measures);
    module_.define(
        "def quantities(self, nodes: Tensor, numbers: Tensor, codes: Tensor) -> Tensor:\n    return "
        "self.measures.forward(nodes, numbers, codes)\n");

    std::map<std::size_t, std::string> marks;
    std::map<std::size_t, std::string> of_layers;
    for (std::size_t head = 0; head < heads_.size(); ++head) {
      TorchSupport support(*heads_[head]->support, structure->width(), space_.nodes());
      torch::jit::Module traced = script_module("Support", support);
      trace_method(traced, "forward", {torch::ones({2, 3}, torch::kFloat64), quantities(inputs)},
                   [&](const Tensors& arguments) { return support.forward(arguments[0], arguments[1]); });
      module_.register_module(fmt::format("support{}", head), traced);
      marks[head] = fmt::format("self.support{}.forward(values, quantities)", head);
      of_layers[head] = layers_outside(*heads_[head]);
    }
    module_.define(dispatch_source("mark(self, index: int, values: Tensor, quantities: Tensor)", marks));
    module_.define(dispatch_source(fmt::format("_layers_outside(self, index: int, {})", head_arguments), of_layers));
  }

  const model::Predictor& predictor_;
  const space::Space& space_;
  torch::jit::Module module_;
  std::vector<const model::Output*> heads_;  ///< The outputs that take architectures.
  // Two rows to trace with.
  GraphBatch example_;
  Tensor example_numbers_, example_codes_, example_features_;
  /// `forward` computes the features at each of these resolutions. 0 stands for the rows' own.
  std::vector<std::int64_t> held_resolutions_;
};

}  // namespace

std::string script_predictor(const model::Predictor& predictor) { return PredictorScript(predictor).build(); }

}  // namespace archcast::neural
