#include "nn/script.hpp"

#include <sstream>

#include "core/error.hpp"
#include "core/version.hpp"
#include "nn/nodes.hpp"

namespace archcast {
namespace {

constexpr const char* encode_source = R"(
def encode(self, archs: List[str]) -> Tuple[Tensor, Tensor]:
    ops: List[int] = []
    for text in archs:
        ops.extend(self._parse(text.strip()))
    index = torch.tensor(ops).to(self.adjacency.device).reshape([len(archs), self.node_count, 1])
    nodes = index == torch.arange(len(self.operations), device=self.adjacency.device)
    return nodes.to(self.adjacency.dtype), self.adjacency.repeat([len(archs), 1, 1])
)";

}  // namespace

torch::jit::Module script_module(const std::string& type) {
  torch::jit::Module module(c10::QualifiedName("__torch__.archcast." + type));
  module.register_attribute("training", c10::BoolType::get(), false);
  return module;
}

torch::jit::Module script_module(const std::string& type, torch::nn::Module& source) {
  source.eval();
  source.to(torch::kCPU);
  torch::jit::Module module = script_module(type);
  for (const auto& tensors : {source.named_parameters(), source.named_buffers()}) {
    for (const auto& entry : tensors) {
      module.register_buffer(replace_all(entry.key(), ".", "_"), entry.value().set_requires_grad(false));
    }
  }
  return module;
}

void restore_module(torch::nn::Module& target, const torch::jit::Module& source) {
  target.eval();
  for (const auto& tensors : {target.named_parameters(), target.named_buffers()}) {
    for (const auto& entry : tensors) {
      const Tensor stored = source.attr(replace_all(entry.key(), ".", "_")).toTensor();
      if (stored.sizes() != entry.value().sizes())
        fail("the export is damaged: its tensor {} has the wrong shape", entry.key());
      entry.value().set_requires_grad(false).set_data(stored.contiguous());
    }
  }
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

void define_encode(torch::jit::Module& module, const Space& space) {
  set_strings(module, "operations", space.shape().operations);
  module.register_attribute("node_count", c10::IntType::get(), space.nodes());
  module.register_buffer("adjacency", adjacency_tensor(space));
  module.define("def _parse(self, text: str) -> List[int]:" + space.script_parser());
  module.define(encode_source);
}

void save_script(torch::jit::Module& module, const Path& path, const std::string& format, const Json& metadata) {
  Json all{{"format", format}, {"version", export_version}, {"archcast", version()}};
  all.update(metadata);
  module.register_attribute("metadata", c10::StringType::get(), dump(all, -1));
  std::ostringstream bytes;
  module.save(bytes);
  write_file(path, bytes.view());
}

std::pair<torch::jit::Module, Json> load_script(const Path& path, const std::string& format, torch::Device device) {
  std::istringstream bytes(read_file(path));
  if (!bytes.view().starts_with("PK") && bytes.view().substr(0, 9).ends_with('{'))
    fail("{}: safetensors hold weights for other programs; name the run or its TorchScript export", path.string());
  try {
    const torch::jit::Module module = torch::jit::load(bytes, device);
    const Json metadata =
        module.hasattr("metadata") ? parse_json(module.attr("metadata").toStringRef()) : Json::object();
    if (metadata.value("format", "") != format) fail("{}: this TorchScript file is not an {}", path.string(), format);
    check_version(path.string(), "export", metadata.at("version").get<long>(), export_version);
    return {module, metadata};
  } catch (const UserError&) {
    throw;
  } catch (const std::exception&) {
    fail("{}: this is not an export of archcast, or it is cut short or damaged", path.string());
  }
}

Tensor call_script(const torch::jit::Module& module, const char* method, torch::jit::Stack arguments) {
  const torch::jit::GraphOptimizerEnabledGuard unoptimised(false);
  return module.get_method(method)(std::move(arguments)).toTensor();
}

}  // namespace archcast
