#pragma once

#include <functional>
#include <string>

#include "core/files.hpp"
#include "core/json.hpp"
#include "model/predictor.hpp"
#include "neural/torch.hpp"
#include "space/space.hpp"

namespace archcast::neural {

using Tensors = std::vector<Tensor>;

/// A TorchScript module that holds the tensors of `source`, which is moved to the CPU and frozen.
torch::jit::Module script_module(const std::string& type, torch::nn::Module& source);
/// A module with no tensors yet, for a scripted shell.
torch::jit::Module script_module(const std::string& type);

/// Records what `code` does to `examples` as a method, so that a model is written only once. The code may use the
/// module's tensors, and must not read the sizes that vary between calls.
void trace_method(torch::jit::Module& module, const std::string& name, const Tensors& examples,
                  const std::function<Tensor(const Tensors&)>& code);

/// The source of a method that has an argument `index`, and returns the expression in `calls` for it.
std::string dispatch_source(const std::string& signature, const std::map<std::size_t, std::string>& calls);

/// Users' text reaches scripts only as attributes, never as source.
void set_strings(torch::jit::Module& module, const std::string& name, const Strings& values);
/// The same for integers, doubles, strings, and lists of those or of such lists.
template <typename Value>
void set_attribute(torch::jit::Module& module, const std::string& name, const Value& value) {
  module.register_attribute(name, c10::getTypePtr<Value>(), value);
}

/// The bytes of an export. The module gets the predictor's `metadata`, and the archive its model file, which is what
/// archcast itself reads.
std::string finish_export(torch::jit::Module& module, const model::Predictor& predictor);

}  // namespace archcast::neural
