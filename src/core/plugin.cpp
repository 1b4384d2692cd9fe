#include "core/plugin.hpp"

#include <dlfcn.h>

#include "core/error.hpp"

namespace archcast::inline core {

Path find_plugin(const std::string& name) {
  // It lies beside the installed library and in a build folder, and in ../lib from the installed program.
  for (const char* folder : {".", "../lib"}) {
    const Path file = code_folder() / folder / name;
    if (std::filesystem::exists(file)) return file;
  }
  return {};
}

void* load_symbol(const Path& library, const char* symbol) {
  void* handle = ::dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* address = handle == nullptr ? nullptr : ::dlsym(handle, symbol);
  if (address == nullptr)
    throw std::runtime_error(fmt::format("{} cannot be loaded: {}", library.filename().string(), ::dlerror()));
  return address;
}

}  // namespace archcast::inline core
