#include "stand_in/stand_in.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CPUAllocator.h>
#include <torch/library.h>

#include <atomic>
#include <cstdlib>
#include <span>

#include "neural/torch.hpp"

namespace archcast::stand_in {
namespace {

using at::Tensor;

constexpr c10::DeviceType device_type = c10::DeviceType::PrivateUse1;
c10::Device device() { return {device_type, 0}; }
bool is_ours(const Tensor& tensor) { return tensor.defined() && tensor.device().type() == device_type; }

std::atomic<std::int64_t> waits = 0;
std::atomic<std::int64_t> uploads = 0;

struct Allocator final : c10::Allocator {
  c10::DataPtr allocate(std::size_t bytes) override {
    c10::DataPtr memory = c10::GetCPUAllocator()->allocate(bytes);
    memory.unsafe_set_device(device());
    return memory;
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override { default_copy_data(to, from, bytes); }
} allocator;

/// There is one device, with one stream, on which all work is finished at once.
struct Guard final : c10::impl::NoOpDeviceGuardImpl<device_type> {
  c10::Device exchangeDevice(c10::Device /*device*/) const override { return device(); }
  c10::Device getDevice() const override { return device(); }
  c10::Stream getStream(c10::Device /*device*/) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, device());
  }
  c10::Stream getDefaultStream(c10::Device /*device*/) const override { return getStream(device()); }
  c10::Stream exchangeStream(c10::Stream /*stream*/) const noexcept override { return getStream(device()); }
  void record(void** /*event*/, const c10::Stream& /*stream*/, c10::DeviceIndex /*index*/,
              c10::EventFlag /*flag*/) const override {}
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
};

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
  const at::Generator& getDefaultGenerator(c10::DeviceIndex /*index*/) const override {
    return at::detail::getDefaultCPUGenerator();
  }
};

/// A tensor with the type, shape and place of `shape`, in other storage.
Tensor view_like(const Tensor& shape, const c10::Storage& storage) {
  const auto key = storage.device().is_cpu() ? c10::DispatchKey::CPU : c10::DispatchKey::PrivateUse1;
  auto view = at::detail::make_tensor<c10::TensorImpl>(c10::Storage(storage), c10::DispatchKeySet(key), shape.dtype());
  view.unsafeGetTensorImpl()->set_sizes_and_strides(shape.sizes(), shape.strides(), shape.storage_offset());
  return view;
}

/// The memory of `storage` under the name of another device. It keeps the storage alive.
c10::DataPtr relabelled(const c10::Storage& storage, c10::Device owner) {
  return {storage.mutable_data(), new c10::Storage(storage),
          [](void* kept) { delete static_cast<c10::Storage*>(kept); }, owner};
}

/// Shows the tensors of one call to the CPU's kernel as the host's, and its results to the caller as the device's.
class HostViews {
 public:
  Tensor to_host(const Tensor& tensor) {
    const c10::Storage& storage = tensor.storage();
    auto known = std::ranges::find_if(storages_, [&](const auto& pair) { return pair.first.is_alias_of(storage); });
    if (known == storages_.end()) {
      known = storages_.emplace(known, storage,
                                c10::Storage({}, storage.nbytes(), c10::DataPtr(storage.mutable_data(), at::kCPU),
                                             c10::GetCPUAllocator(), true));
    }
    return tensors_.emplace_back(tensor, view_like(tensor, known->second)).second;
  }

  /// A kernel may have resized a tensor that it wrote to.
  void take_over_new_sizes() const {
    for (const auto& [ours, hosts] : storages_) {
      if (ours.data() == hosts.data()) continue;
      ours.set_data_ptr_noswap(relabelled(hosts, device()));
      ours.set_nbytes(hosts.nbytes());
    }
    for (const auto& [ours, hosts] : tensors_) {
      if (ours.sizes() != hosts.sizes() || ours.strides() != hosts.strides() ||
          ours.storage_offset() != hosts.storage_offset())
        ours.unsafeGetTensorImpl()->set_sizes_and_strides(hosts.sizes(), hosts.strides(), hosts.storage_offset());
    }
  }

  /// `is_argument` says that the operator returns a tensor that it was given, as those that work in place do.
  Tensor to_device(const Tensor& result, bool is_argument) const {
    if (!result.defined()) return result;
    for (const auto& [ours, hosts] : tensors_) {
      if (is_argument && hosts.is_same(result)) return ours;
    }
    for (const auto& [ours, hosts] : storages_) {
      if (hosts.is_alias_of(result.storage())) return view_like(result, ours);
    }
    const c10::Storage& fresh = result.storage();
    return view_like(result, c10::Storage({}, fresh.nbytes(), relabelled(fresh, device()), &allocator, true));
  }

 private:
  // In each pair the first is the device's, and the second the host's.
  std::vector<std::pair<c10::Storage, c10::Storage>> storages_;
  std::vector<std::pair<Tensor, Tensor>> tensors_;
};

/// Replaces each tensor in an argument or a result, which may be a list.
void replace_tensors(c10::IValue& value, const std::function<Tensor(const Tensor&)>& replace) {
  if (value.isTensor()) {
    value = replace(value.toTensor());
  } else if (value.isTensorList() || value.isOptionalTensorList()) {
    auto list = value.toList().copy();
    for (std::size_t at = 0; at < list.size(); ++at) {
      if (list.get(at).isTensor()) list.set(at, replace(list.get(at).toTensor()));
    }
    value = list;
  }
}

/// Whether a GPU must finish before the host can go on, since a value or the result's size depends on the data.
bool makes_host_wait(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments) {
  const std::string& name = op.schema().name();
  if (name == "aten::index" || name == "aten::_index_put_impl_") {
    const auto indices = arguments[1].toListRef();
    return std::ranges::any_of(indices, [](const c10::IValue& index) {
      return index.isTensor() && index.toTensor().defined() && index.toTensor().scalar_type() == at::kBool;
    });
  }
  return op.hasTag(at::Tag::dynamic_output_shape) || op.hasTag(at::Tag::data_dependent_output) ||
         name == "aten::_unique";
}

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  if (const char* fault = std::getenv("STAND_IN_FAULT")) TORCH_CHECK(false, fault);
  if (makes_host_wait(op, torch::jit::last(*stack, schema.arguments().size()))) ++waits;

  HostViews views;
  for (c10::IValue& argument : std::span(*stack).last(schema.arguments().size())) {
    if (argument.isDevice()) argument = c10::Device(at::kCPU);
    replace_tensors(argument, [&](const Tensor& tensor) {
      if (is_ours(tensor)) return views.to_host(tensor);
      // A single number on the host travels as a kernel's argument.
      TORCH_CHECK(!tensor.defined() || tensor.dim() == 0, schema.name(),
                  " has tensors on both the stand-in and the CPU");
      return tensor;
    });
  }
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  views.take_over_new_sizes();

  const auto results = std::span(*stack).last(schema.returns().size());
  for (std::size_t at = 0; at < results.size(); ++at) {
    const c10::AliasInfo* alias = schema.returns()[at].alias_info();
    replace_tensors(results[at], [&](const Tensor& result) {
      return views.to_device(result, alias != nullptr && alias->isWrite());
    });
  }
}

Tensor copy(const Tensor& from, const Tensor& to, bool non_blocking) {
  if (!is_ours(from)) ++uploads;
  if (!is_ours(to) || (!is_ours(from) && !non_blocking)) ++waits;
  HostViews views;
  (is_ours(to) ? views.to_host(to) : to).copy_(is_ours(from) ? views.to_host(from) : from);
  return to;
}

void print_counts() { fmt::println(stderr, "stand-in: {} waits, {} uploads", waits.load(), uploads.load()); }

}  // namespace

Counts counts() { return {waits, uploads}; }

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&run_on_host>());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  static Guard guard;
  static Hooks hooks;
  c10::register_privateuse1_backend("standin");
  c10::SetAllocator(device_type, &allocator);
  const c10::impl::DeviceGuardImplRegistrar registrar(device_type, &guard);
  at::RegisterPrivateUse1HooksInterface(&hooks);
  std::at_quick_exit(print_counts);

  library.impl("_copy_from", &copy);
  // Module::to() asks this before it gives a parameter new data. LibTorch says yes only for the devices that it knows.
  library.impl("_has_compatible_shallow_copy_type",
               [](const Tensor& /*self*/, const Tensor& /*from*/) { return true; });
  // LibTorch's own kernels of these choose by the device, and know nothing of this one.
  for (const char* name : {"convolution", "convolution_backward", "native_layer_norm"})
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&run_on_host>());
}

}  // namespace archcast::stand_in
