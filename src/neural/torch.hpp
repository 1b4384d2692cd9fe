#pragma once

// The one place that includes LibTorch. It is precompiled, so it holds nothing that changes often.
#include <ATen/Parallel.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/pickle.h>
#include <torch/cuda.h>
#include <torch/nn/module.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/normalization.h>
#include <torch/utils.h>
#include <torch/version.h>

#include <Eigen/Core>
#include <nlohmann/json.hpp>

namespace archcast::neural {

using torch::Tensor;

/// A copy on the CPU, of the same element type.
template <typename T>
Tensor to_tensor(const std::vector<T>& values, torch::IntArrayRef shape = {-1}) {
  Tensor tensor = torch::empty({std::ssize(values)}, c10::CppTypeToScalarType<T>::value);
  std::ranges::copy(values, tensor.data_ptr<T>());
  return tensor.reshape(shape);
}

template <typename T = double>
std::vector<T> to_vector(const Tensor& tensor) {
  const Tensor flat = tensor.detach().to(torch::kCPU, c10::CppTypeToScalarType<T>::value).contiguous();
  return {flat.data_ptr<T>(), flat.data_ptr<T>() + flat.numel()};
}

}  // namespace archcast::neural
