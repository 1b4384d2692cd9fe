#include "neural/torchscript/script.hpp"

#include <sstream>

#include "core/error.hpp"
#include "core/version.hpp"
#include "model/export_metadata.hpp"
#include "neural/nodes.hpp"
#include "neural/stored_tensors.hpp"

namespace archcast::neural {
namespace {}  // namespace

torch::jit::Module script_module(const std::string& type) {
  torch::jit::Module module(c10::QualifiedName("__torch__.archcast." + type));
  module.register_attribute("training", c10::BoolType::get(), false);
  return module;
}

torch::jit::Module script_module(const std::string& type, torch::nn::Module& source) {
  source.eval();
  source.to(torch::kCPU);
  torch::jit::Module module = script_module(type);
  for (const auto& [name, tensor] : flat_tensors(source)) module.register_buffer(name, tensor.set_requires_grad(false));
  return module;
}

void trace_method(torch::jit::Module& module, const std::string& name, const Tensors& examples,
                  const std::function<Tensor(const Tensors&)>& code) {
  const auto run = [&](const torch::jit::Stack& stack) {
    Tensors inputs;
    for (const auto& value : stack) inputs.push_back(value.toTensor());
    return torch::jit::Stack{code(inputs)};
  };
  const auto unnamed = [](const Tensor&) { return std::string(); };
  const auto graph =
      torch::jit::tracer::trace({examples.begin(), examples.end()}, run, unnamed, true, false, &module).first->graph;
  module.type()->addMethod(
      module._ivalue()->compilation_unit()->create_function(c10::QualifiedName(*module.type()->name(), name), graph));
}

std::string dispatch_source(const std::string& signature, const std::map<std::size_t, std::string>& calls) {
  std::string source = fmt::format("def {} -> Tensor:\n    result: Optional[Tensor] = None\n", signature);
  for (const auto& [index, call] : calls)
    source += fmt::format("    if index == {}:\n        result = {}\n", index, call);
  return source + "    assert result is not None, \"there is no such output\"\n    return result\n";
}

void set_strings(torch::jit::Module& module, const std::string& name, const Strings& values) {
  module.register_attribute(name, c10::ListType::ofStrings(), c10::List<std::string>(values));
}

std::string finish_export(torch::jit::Module& module, const model::Predictor& predictor) {
  const model::ModelContent content = model::store_model(predictor);
  module.register_attribute("metadata", c10::StringType::get(), dump(model::export_metadata(predictor, content), -1));
  std::ostringstream bytes;
  module.save(bytes, {{model::model_file_name, content.serialise()}});
  return std::move(bytes).str();
}

}  // namespace archcast::neural
