#pragma once

#include <functional>
#include <string>

#include "core/files.hpp"
#include "core/json.hpp"
#include "nn/torch.hpp"
#include "space/space.hpp"

namespace archcast {

using Tensors = std::vector<Tensor>;

/// A TorchScript module that holds the tensors of `source`, which is moved to the CPU and frozen.
torch::jit::Module script_module(const std::string& type, torch::nn::Module& source);
/// One that starts empty.
torch::jit::Module script_module(const std::string& type);

/// The reverse: gives `target`, which is of the same sizes, the tensors of such a module, and freezes it.
void restore_module(torch::nn::Module& target, const torch::jit::Module& source);

/// Records what `code` does to `examples` as a method, so that a model is written only once. The code may use the
/// module's tensors, and must not read the sizes that vary between calls.
void trace_method(torch::jit::Module& module, const std::string& name, const Tensors& examples,
                  const std::function<Tensor(const Tensors&)>& code);

/// The source of a method that has an argument `index`, and returns the expression in `calls` for it.
std::string dispatch_source(const std::string& signature, const std::map<std::size_t, std::string>& calls);

/// Adds `encode(archs: List[str]) -> (nodes, adjacency)`.
void define_encode(torch::jit::Module& module, const Space& space);

/// Users' text reaches scripts only as attributes, never as source.
void set_strings(torch::jit::Module& module, const std::string& name, const Strings& values);

/// Writes an export. `metadata` gets the format and version, and becomes the attribute `metadata`.
void save_script(torch::jit::Module& module, const Path& path, const std::string& format, const Json& metadata);
/// Throws a UserError unless the file is a whole export of that format.
std::pair<torch::jit::Module, Json> load_script(const Path& path, const std::string& format, torch::Device device);

/// Runs a method that returns a tensor. The JIT's optimiser stays off: it takes longer to profile these graphs than it
/// saves.
Tensor call_script(const torch::jit::Module& module, const char* method, torch::jit::Stack arguments);

}  // namespace archcast
