#include "engine/onnx_session.hpp"

#include <onnxruntime_c_api.h>

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "core/plugin.hpp"
#include "core/text.hpp"
#include "engine/python_packages.hpp"

namespace archcast::engine {
namespace {

/// That of ONNX Runtime 1.12, the first that has all that is used here. Later releases keep it.
constexpr std::uint32_t api_version = 12;

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

/// The C API, with its statuses turned into exceptions.
struct Api {
  const OrtApi* functions = nullptr;

  const OrtApi* operator->() const { return functions; }

  void check(OrtStatus* status) const {
    if (status == nullptr) return;
    const Owned<OrtStatus> owned(status, functions->ReleaseStatus);
    fail("ONNX Runtime refused it: {:.600}", join(words(functions->GetErrorMessage(status)), " "));
  }

  /// Calls a function whose last argument receives its result.
  template <typename Result, typename Function, typename... Arguments>
  Result get(Function function, Arguments... arguments) const {
    Result result{};
    check(function(arguments..., &result));
    return result;
  }

  /// Frees a string that the allocator gave.
  std::string take(OrtAllocator* allocator, char* text) const {
    std::string copy = text;
    check(functions->AllocatorFree(allocator, text));
    return copy;
  }
};

const OrtApiBase& load_runtime(const Path& library) {
  return *reinterpret_cast<decltype(&OrtGetApiBase)>(load_symbol(library, "OrtGetApiBase"))();
}

/// The one that is named, or else the one that came with archcast, or else that of Python's package. It loads it.
Path find_runtime(const Path& given) {
  const char* usual = std::getenv("ARCHCAST_ONNXRUNTIME");
  Path library =
      given.empty() ? Path(usual != nullptr ? usual : "libonnxruntime.so.1") : std::filesystem::absolute(given);
  try {
    load_runtime(library);
    return library;
  } catch (const std::runtime_error& error) {
    const Path of_python =
        given.empty() && usual == nullptr ? find_in_python_package("onnxruntime", "capi", "libonnxruntime.so") : Path();
    if (!of_python.empty()) return of_python;
    fail("{}; beside the wheel, `pip install onnxruntime`. Otherwise {} takes the path of a libonnxruntime.so",
         error.what(), option_name("onnxruntime"));
  }
}

/// The build's own name for the provider that the user means.
std::string find_provider(const Api& api, const std::string& wanted) {
  char** names = nullptr;
  int count = 0;
  api.check(api->GetAvailableProviders(&names, &count));
  const Strings available(names, names + count);
  api.check(api->ReleaseAvailableProviders(names, count));
  for (const std::string& name : available) {
    if (lower(name) == lower(wanted) || lower(name) == lower(wanted) + "executionprovider") return name;
  }
  fail("this build of ONNX Runtime has no execution provider {}, only {}; name another build with {}", excerpt(wanted),
       listing(available, "and"), option_name("onnxruntime"));
}

constexpr const char* cpu_provider = "CPUExecutionProvider";

void add_provider(const Api& api, OrtSessionOptions* options, const EngineOptions& engine) {
  if (engine.provider == cpu_provider) return;
  const std::string gpu = std::to_string(engine.gpu);
  const char* key = "device_id";
  const char* value = gpu.c_str();
  const bool is_tensorrt = engine.provider == "TensorrtExecutionProvider";
  if (is_tensorrt) {
    const Owned<OrtTensorRTProviderOptionsV2> settings(
        api.get<OrtTensorRTProviderOptionsV2*>(api->CreateTensorRTProviderOptions),
        api->ReleaseTensorRTProviderOptions);
    api.check(api->UpdateTensorRTProviderOptions(settings.get(), &key, &value, 1));
    api.check(api->SessionOptionsAppendExecutionProvider_TensorRT_V2(options, settings.get()));
  }
  // CUDA takes what TensorRT leaves.
  if (is_tensorrt || engine.provider == "CUDAExecutionProvider") {
    const Owned<OrtCUDAProviderOptionsV2> settings(api.get<OrtCUDAProviderOptionsV2*>(api->CreateCUDAProviderOptions),
                                                   api->ReleaseCUDAProviderOptions);
    api.check(api->UpdateCUDAProviderOptions(settings.get(), &key, &value, 1));
    api.check(api->SessionOptionsAppendExecutionProvider_CUDA_V2(options, settings.get()));
    return;
  }
  // Every release knows the short names, and only newer ones the long.
  static const std::map<std::string, std::string> respelled{
      {"Xnnpack", "XNNPACK"}, {"Azure", "AZURE"}, {"WebGpu", "WebGPU"}, {"Dml", "DML"}};
  const std::string name = replace_all(engine.provider, "ExecutionProvider", "");
  api.check(api->SessionOptionsAppendExecutionProvider(
      options, respelled.contains(name) ? respelled.at(name).c_str() : name.c_str(), nullptr, nullptr, 0));
}

std::vector<const char*> as_c_strings(const Strings& names) {
  std::vector<const char*> pointers;
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

}  // namespace

struct OnnxEnvironment::State {
  const OrtApiBase& base;
  Api api;
  EngineOptions options;
  Owned<OrtEnv> environment;
};

OnnxEnvironment::OnnxEnvironment(const EngineOptions& options) {
  EngineOptions found = options;
  const Path library = find_runtime(options.library);
  if (library.has_parent_path()) found.library = library;
  const OrtApiBase& base = load_runtime(library);
  const Api api{base.GetApi(api_version)};
  if (api.functions == nullptr) fail("ONNX Runtime {} is too old; 1.12 or newer is needed", base.GetVersionString());
  found.provider = find_provider(api, options.provider);
  state_ = std::make_unique<State>(
      base, api, std::move(found),
      Owned<OrtEnv>(api.get<OrtEnv*>(api->CreateEnv, ORT_LOGGING_LEVEL_FATAL, "archcast"), api->ReleaseEnv));
  api.check(api->DisableTelemetryEvents(state_->environment.get()));
}

OnnxEnvironment::~OnnxEnvironment() = default;

std::string OnnxEnvironment::version() const { return fmt::format("ONNX Runtime {}", state_->base.GetVersionString()); }

const EngineOptions& OnnxEnvironment::options() const { return state_->options; }

std::unique_ptr<Session> OnnxEnvironment::open(OnnxModel model) const {
  if (options().provider == cpu_provider) return std::make_unique<OnnxSession>(*this, std::move(model));
  try {
    return std::make_unique<OnnxSession>(*this, model, OnnxSessionOptions{.cpu_may_help = false});
  } catch (const UserError&) {
    // Few providers take every operator, so a profile has to show whether this one takes any.
    const TemporaryFolder folder;
    OnnxSession trial(*this, model, {.profile_prefix = folder.path() / "profile"});
    trial.run();
    if (read_file(trial.end_profiling()).find('"' + options().provider + '"') == std::string::npos)
      fail("{} runs none of its operators, so its time would be the CPU's", options().provider);
  }
  return std::make_unique<OnnxSession>(*this, std::move(model));
}

struct OnnxSession::State {
  Api api;
  Owned<OrtSession> session;
  OnnxModel model;  ///< Its arrays are the memory of `inputs`.
  OrtAllocator* allocator = api.get<OrtAllocator*>(api->GetAllocatorWithDefaultOptions);
  Strings input_names, output_names;
  std::vector<Owned<OrtValue>> inputs;

  std::vector<Owned<OrtValue>> values_over(const graph::Arrays& arrays) const {
    std::vector<Owned<OrtValue>> values;
    for (const std::string& name : input_names) {
      if (!arrays.contains(name))
        fail("ONNX Runtime asks for the input {}, which archcast took for a weight", excerpt(name));
      const graph::Array& array = arrays.at(name);
      values.emplace_back(
          api.get<OrtValue*>(api->CreateTensorWithDataAsOrtValue,
                             api.get<const OrtMemoryInfo*>(api->AllocatorGetInfo, allocator),
                             const_cast<char*>(array.bytes.data()), array.bytes.size(), array.shape.data(),
                             array.shape.size(), static_cast<ONNXTensorElementDataType>(array.type)),
          api->ReleaseValue);
    }
    return values;
  }

  std::vector<Owned<OrtValue>> run(const std::vector<Owned<OrtValue>>& values) const {
    std::vector<const OrtValue*> given;
    for (const Owned<OrtValue>& input : values) given.push_back(input.get());
    std::vector<OrtValue*> results(output_names.size());
    api.check(api->Run(session.get(), nullptr, as_c_strings(input_names).data(), given.data(), given.size(),
                       as_c_strings(output_names).data(), results.size(), results.data()));
    std::vector<Owned<OrtValue>> owned;
    for (OrtValue* result : results) owned.emplace_back(result, api->ReleaseValue);
    return owned;
  }

  graph::Array array_of(OrtValue* value) const {
    const Owned<OrtTensorTypeAndShapeInfo> info(api.get<OrtTensorTypeAndShapeInfo*>(api->GetTensorTypeAndShape, value),
                                                api->ReleaseTensorTypeAndShapeInfo);
    graph::Array array{
        static_cast<graph::DataType>(api.get<ONNXTensorElementDataType>(api->GetTensorElementType, info.get())),
        graph::Shape(api.get<std::size_t>(api->GetDimensionsCount, info.get()))};
    api.check(api->GetDimensions(info.get(), array.shape.data(), array.shape.size()));
    const std::size_t size =
        api.get<std::size_t>(api->GetTensorShapeElementCount, info.get()) * graph::size_of(array.type);
    if (size > 0) array.bytes.assign(static_cast<const char*>(api.get<void*>(api->GetTensorMutableData, value)), size);
    return array;
  }
};

OnnxSession::OnnxSession(const OnnxEnvironment& environment, OnnxModel model, const OnnxSessionOptions& options) {
  const Api& api = environment.state_->api;
  const Owned<OrtSessionOptions> settings(api.get<OrtSessionOptions*>(api->CreateSessionOptions),
                                          api->ReleaseSessionOptions);
  api.check(api->SetIntraOpNumThreads(settings.get(), environment.options().threads));
  // Otherwise its threads would spin on after a run, and slow down the next session that is timed.
  api.check(api->AddSessionConfigEntry(settings.get(), "session.force_spinning_stop", "1"));
  if (!options.cpu_may_help)
    api.check(api->AddSessionConfigEntry(settings.get(), "session.disable_cpu_ep_fallback", "1"));
  if (!options.profile_prefix.empty()) api.check(api->EnableProfiling(settings.get(), options.profile_prefix.c_str()));
  add_provider(api, settings.get(), environment.options());
  const OrtEnv* shared = environment.state_->environment.get();
  OrtSession* session = model.bytes.empty()
                            ? api.get<OrtSession*>(api->CreateSession, shared, model.file.c_str(), settings.get())
                            : api.get<OrtSession*>(api->CreateSessionFromArray, shared, model.bytes.data(),
                                                   model.bytes.size(), settings.get());
  model.bytes = {};
  state_ = std::make_unique<State>(api, Owned<OrtSession>(session, api->ReleaseSession), std::move(model));
  for (std::size_t at = 0; at < api.get<std::size_t>(api->SessionGetInputCount, session); ++at)
    state_->input_names.push_back(
        api.take(state_->allocator, api.get<char*>(api->SessionGetInputName, session, at, state_->allocator)));
  if (!state_->model.inputs.empty()) state_->inputs = state_->values_over(state_->model.inputs);
  for (std::size_t at = 0; at < api.get<std::size_t>(api->SessionGetOutputCount, session); ++at)
    state_->output_names.push_back(
        api.take(state_->allocator, api.get<char*>(api->SessionGetOutputName, session, at, state_->allocator)));
}

OnnxSession::~OnnxSession() = default;

void OnnxSession::run() { state_->run(state_->inputs); }

graph::Arrays OnnxSession::results() { return results(state_->model.inputs); }

graph::Arrays OnnxSession::results(const graph::Arrays& call) const {
  graph::Arrays arrays;
  const auto values = state_->run(state_->values_over(call));
  for (std::size_t at = 0; at < values.size(); ++at)
    arrays[state_->output_names[at]] = state_->array_of(values[at].get());
  return arrays;
}

std::span<char> OnnxSession::input(const std::string& name) { return state_->model.inputs.at(name).bytes; }

Path OnnxSession::end_profiling() {
  const Api& api = state_->api;
  return api.take(state_->allocator,
                  api.get<char*>(api->SessionEndProfiling, state_->session.get(), state_->allocator));
}

}  // namespace archcast::engine
