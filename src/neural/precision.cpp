#include "neural/precision.hpp"

#include <ATen/autocast_mode.h>

namespace archcast::neural {
namespace {

thread_local bool chosen = false;

}  // namespace

bool use_bfloat16(bool use) { return std::exchange(chosen, use); }

HalfPrecision::HalfPrecision(torch::Device device) : type_(device.type()), before_(active(device)) {
  if (!chosen || torch::jit::tracer::isTracing()) return;
  at::autocast::set_autocast_dtype(type_, at::kBFloat16);
  at::autocast::set_autocast_cache_enabled(false);  // weights change in place, and a CUDA graph cannot hold a cache
  at::autocast::set_autocast_enabled(type_, true);
}

HalfPrecision::~HalfPrecision() { at::autocast::set_autocast_enabled(type_, before_); }

bool HalfPrecision::active(torch::Device device) { return at::autocast::is_autocast_enabled(device.type()); }

}  // namespace archcast::neural
