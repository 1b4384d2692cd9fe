// OpenVINO, through its C API. That has only opaque pointers and a few plain structs, so no header of it is needed.
#include "engine/openvino.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include "core/error.hpp"
#include "core/plugin.hpp"
#include "engine/python_packages.hpp"

namespace archcast::engine {

namespace {

using Handle = std::unique_ptr<void, void (*)(void*)>;

class OpenVinoLibrary {
 public:
  explicit OpenVinoLibrary(Path file) : file_(std::move(file)) {}

  template <typename Function>
  Function* find(const char* name) const {
    try {
      return reinterpret_cast<Function*>(load_symbol(file_, name));
    } catch (const std::runtime_error& error) {
      fail("{}; OpenVINO 2024 or newer is needed", error.what());
    }
  }

  void check(int status) const {
    if (status == 0) return;
    const char* message = find<const char*()>("ov_get_last_err_msg")();
    fail("OpenVINO refused it: {:.600}", join(words(message != nullptr ? message : "it gave no reason"), " "));
  }

  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    check(find<int(Arguments...)>(name)(arguments...));
  }

  /// Calls a function whose last argument receives an object, which `release` frees.
  template <typename... Arguments>
  Handle make(const char* name, const char* release, Arguments... arguments) const {
    void* object = nullptr;
    call(name, arguments..., &object);
    return {object, find<void(void*)>(release)};
  }

 private:
  Path file_;
};

Path find_openvino(const Path& given) {
  if (!given.empty()) return std::filesystem::absolute(given);
  if (const char* named = std::getenv("ARCHCAST_OPENVINO")) return named;
  Path library = find_in_python_package("openvino", "libs", "libopenvino_c.so");
  if (library.empty())
    fail(
        "OpenVINO was not found. Run `pip install openvino`, or set ARCHCAST_OPENVINO to the path of a "
        "libopenvino_c.so");
  return library;
}

class OpenVinoSession final : public Session {
 public:
  OpenVinoSession(const OpenVinoLibrary& library, Handle compiled, const graph::Arrays& inputs)
      : library_(library),
        compiled_(std::move(compiled)),
        request_(library.make("ov_compiled_model_create_infer_request", "ov_infer_request_free", compiled_.get())) {
    for (const auto& [name, array] : inputs) {
      void* found = nullptr;
      // It drops an input that nothing reads.
      if (library.find<int(void*, const char*, void**)>("ov_infer_request_get_tensor")(request_.get(), name.c_str(),
                                                                                       &found) != 0)
        continue;
      const Handle tensor(found, library.find<void(void*)>("ov_tensor_free"));
      std::size_t size = 0;
      library.call("ov_tensor_get_byte_size", tensor.get(), &size);
      if (size != array.bytes.size()) fail("OpenVINO gives the input {} another size or type", excerpt(name));
      if (size == 0) continue;
      void* data = nullptr;
      library.call("ov_tensor_data", tensor.get(), &data);
      std::memcpy(data, array.bytes.data(), size);
    }
    // On one thread, a plain run that fails reports nothing, and crashes a later session. This kind reports it.
    library.call("ov_infer_request_start_async", request_.get());
    library.call("ov_infer_request_wait", request_.get());
  }

  void run() override { library_.check(infer_(request_.get())); }

 private:
  const OpenVinoLibrary& library_;
  Handle compiled_;
  Handle request_;
  int (*infer_)(void*) = library_.find<int(void*)>("ov_infer_request_infer");
};

class OpenVino final : public Engine {
 public:
  explicit OpenVino(const EngineOptions& options)
      : options_{find_openvino(options.library), options.provider, options.threads},
        library_(options_.library),
        core_(library_.make("ov_core_create", "ov_core_free")) {
    options_.provider = find_device(options.provider);
  }

  std::string version() const override {
    struct {
      const char* build;
      const char* description;
    } found{};
    library_.call("ov_get_openvino_version", &found);
    const std::string build = found.build;
    library_.find<void(void*)>("ov_version_free")(&found);
    return "OpenVINO " + build.substr(0, build.find('-'));
  }

  const EngineOptions& options() const override { return options_; }
  bool needs_fixed_sizes() const override { return true; }

  std::unique_ptr<Session> open(OnnxModel model) const override {
    const Handle read = model.bytes.empty()
                            ? library_.make("ov_core_read_model", "ov_model_free", core_.get(), model.file.c_str(),
                                            static_cast<const char*>(nullptr))
                            : library_.make("ov_core_read_model_from_memory_buffer", "ov_model_free", core_.get(),
                                            model.bytes.data(), model.bytes.size(), static_cast<void*>(nullptr));
    // Left to itself, it computes in bfloat16 where the processor has that, and pins its threads to the first cores.
    // The count says how many of the arguments are read, and the last four are only for the CPU.
    const std::size_t arguments = options_.provider == "CPU" ? 8 : 4;
    void* compiled = nullptr;
    library_.check(library_.find<int(void*, void*, const char*, std::size_t, void**, ...)>("ov_core_compile_model")(
        core_.get(), read.get(), options_.provider.c_str(), arguments, &compiled, "PERFORMANCE_HINT", "LATENCY",
        "INFERENCE_PRECISION_HINT", "f32", "INFERENCE_NUM_THREADS", std::to_string(options_.threads).c_str(),
        "ENABLE_CPU_PINNING", "NO"));
    return std::make_unique<OpenVinoSession>(
        library_, Handle(compiled, library_.find<void(void*)>("ov_compiled_model_free")), model.inputs);
  }

 private:
  /// Only a real device will do: AUTO would choose one, and hide which.
  std::string find_device(const std::string& wanted) const {
    if (lower(wanted) == "cpu") return "CPU";  // Listing the others loads their plugins.
    struct {
      char** names;
      std::size_t count;
    } devices{};
    library_.call("ov_core_get_available_devices", core_.get(), &devices);
    const Strings available(devices.names, devices.names + devices.count);
    library_.find<void(void*)>("ov_available_devices_free")(&devices);
    const auto found = std::ranges::find(available, lower(wanted), lower);
    if (found == available.end())
      fail("OpenVINO has no device {} here, only {}", excerpt(wanted), listing(available, "and"));
    return *found;
  }

  EngineOptions options_;
  OpenVinoLibrary library_;
  Handle core_;
};

}  // namespace

std::unique_ptr<Engine> make_openvino(const EngineOptions& options) { return std::make_unique<OpenVino>(options); }

}  // namespace archcast::engine
