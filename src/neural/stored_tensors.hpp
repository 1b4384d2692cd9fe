#pragma once

// Moves tensors between LibTorch and the plain form in which a model holds them.

#include <map>
#include <string>

#include "io/safetensors.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

io::StoredTensor to_stored(const Tensor& tensor);
Tensor from_stored(const io::StoredTensor& stored);

/// A module's parameters and buffers, with "_" for the dots in their names.
std::map<std::string, Tensor> flat_tensors(const torch::nn::Module& module);
io::TensorMap store_module(const torch::nn::Module& module);
/// Gives a module the tensors that store_module() gave, and freezes it. Throws a UserError if one is missing or has
/// another shape or type.
void restore_module(torch::nn::Module& module, const io::TensorMap& tensors);

}  // namespace archcast::neural
