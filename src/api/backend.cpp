#include "api/backend.hpp"

#include "core/plugin.hpp"

namespace archcast::api {
namespace {

Path backend_file() { return find_plugin("libarchcast_neural.so"); }

const neural::Backend* load_backend() {
  const Path file = backend_file();
  if (file.empty()) return nullptr;
  return reinterpret_cast<decltype(&neural::archcast_backend)>(load_symbol(file, "archcast_backend"))();
}

}  // namespace

const neural::Backend* find_backend() {
  static const neural::Backend* const backend = load_backend();
  return backend;
}

const neural::Backend& require_backend(std::string_view purpose) {
  const neural::Backend* backend = find_backend();
  if (backend == nullptr)
    fail(
        "{} needs LibTorch, and this is the light build; install the conda package of archcast or build the full one, "
        "as docs/building.md shows",
        purpose);
  return *backend;
}

bool has_backend() { return !backend_file().empty(); }

void check_device(const Runner& runner) {
  if (!position({"auto", "cpu"}, lower(runner.device)))
    require_backend("the device " + runner.device).chosen_gpu(runner);
}

}  // namespace archcast::api
