#include "api/backend.hpp"

#include <dlfcn.h>

namespace archcast::api {
namespace {

/// Empty if there is none.
Path backend_file() {
  // It lies beside the installed library and in a build folder, and in ../lib from the installed program.
  for (const char* folder : {".", "../lib"}) {
    const Path file = code_folder() / folder / "libarchcast_neural.so";
    if (std::filesystem::exists(file)) return file;
  }
  return {};
}

const neural::Backend* load_backend() {
  const Path file = backend_file();
  if (file.empty()) return nullptr;
  void* library = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : ::dlsym(library, "archcast_backend");
  if (entry == nullptr) throw std::runtime_error(fmt::format("LibTorch cannot be loaded: {}", ::dlerror()));
  return reinterpret_cast<decltype(&neural::archcast_backend)>(entry)();
}

}  // namespace

const neural::Backend* find_backend() {
  static const neural::Backend* const backend = load_backend();
  return backend;
}

const neural::Backend& require_backend(std::string_view purpose) {
  const neural::Backend* backend = find_backend();
  if (backend == nullptr)
    fail("{} needs LibTorch, and this is the light build; use the full one, as docs/building.md shows", purpose);
  return *backend;
}

bool has_backend() { return !backend_file().empty(); }

void check_device(const Runner& runner) {
  if (!position({"auto", "cpu"}, lower(runner.device)))
    require_backend("the device " + runner.device).chosen_gpu(runner);
}

}  // namespace archcast::api
