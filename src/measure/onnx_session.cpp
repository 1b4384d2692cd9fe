#include "measure/onnx_session.hpp"

#include <onnxruntime_c_api.h>

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "core/plugin.hpp"
#include "core/text.hpp"
#include "graph/weights.hpp"

namespace archcast::measure {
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

const OrtApiBase& load_runtime(const Path& given) {
  const char* usual = std::getenv("ARCHCAST_ONNXRUNTIME");
  const Path library =
      given.empty() ? Path(usual != nullptr ? usual : "libonnxruntime.so.1") : std::filesystem::absolute(given);
  try {
    return *reinterpret_cast<decltype(&OrtGetApiBase)>(load_symbol(library, "OrtGetApiBase"))();
  } catch (const std::runtime_error& error) {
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

void add_provider(const Api& api, OrtSessionOptions* options, const std::string& provider) {
  if (provider == "CPUExecutionProvider") return;
  if (provider == "TensorrtExecutionProvider") {
    const Owned<OrtTensorRTProviderOptionsV2> settings(
        api.get<OrtTensorRTProviderOptionsV2*>(api->CreateTensorRTProviderOptions),
        api->ReleaseTensorRTProviderOptions);
    api.check(api->SessionOptionsAppendExecutionProvider_TensorRT_V2(options, settings.get()));
  } else if (provider == "CUDAExecutionProvider") {
    const Owned<OrtCUDAProviderOptionsV2> settings(api.get<OrtCUDAProviderOptionsV2*>(api->CreateCUDAProviderOptions),
                                                   api->ReleaseCUDAProviderOptions);
    api.check(api->SessionOptionsAppendExecutionProvider_CUDA_V2(options, settings.get()));
  } else {
    api.check(api->SessionOptionsAppendExecutionProvider(options, provider.c_str(), nullptr, nullptr, 0));
  }
}

/// Token ids and masks of 1 are valid in any vocabulary, and mask nothing out.
void fill_input(void* data, ONNXTensorElementDataType type, std::size_t count) {
  const auto fill = [&](auto value) { std::fill_n(static_cast<decltype(value)*>(data), count, value); };
  switch (type) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:
      return graph::fill_randomly({static_cast<float*>(data), count}, 0, 1, 0);
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE:
      return fill(1.0);
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16:
      return fill(std::uint16_t{0x3C00});  // The bits of float16's 1.
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64:
      return fill(std::int64_t{1});
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32:
      return fill(std::int32_t{1});
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16:
      return fill(std::int16_t{1});
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL:
      return fill(std::int8_t{1});
    default:
      fail("archcast cannot make up values for an input of its type");
  }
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
  int threads;
  std::string provider;
  Owned<OrtEnv> environment;
};

OnnxEnvironment::OnnxEnvironment(const OnnxRuntimeOptions& options) {
  const OrtApiBase& base = load_runtime(options.library);
  const Api api{base.GetApi(api_version)};
  if (api.functions == nullptr) fail("ONNX Runtime {} is too old; 1.12 or newer is needed", base.GetVersionString());
  std::string provider = find_provider(api, options.provider);
  state_ = std::make_unique<State>(
      base, api, options.threads, std::move(provider),
      Owned<OrtEnv>(api.get<OrtEnv*>(api->CreateEnv, ORT_LOGGING_LEVEL_FATAL, "archcast"), api->ReleaseEnv));
  api.check(api->DisableTelemetryEvents(state_->environment.get()));
}

OnnxEnvironment::~OnnxEnvironment() = default;

std::string OnnxEnvironment::version() const { return fmt::format("ONNX Runtime {}", state_->base.GetVersionString()); }
const std::string& OnnxEnvironment::provider() const { return state_->provider; }
int OnnxEnvironment::threads() const { return state_->threads; }

struct OnnxSession::State {
  Api api;
  Owned<OrtSession> session;
  OrtAllocator* allocator = api.get<OrtAllocator*>(api->GetAllocatorWithDefaultOptions);
  Strings input_names, output_names;
  std::vector<Owned<OrtValue>> inputs;

  void add_input(std::size_t index, const OnnxModel& model) {
    const std::string name =
        api.take(allocator, api.get<char*>(api->SessionGetInputName, session.get(), index, allocator));
    if (!model.inputs.contains(name))
      fail("ONNX Runtime asks for the input {}, which archcast took for a weight", excerpt(name));
    const graph::Shape& shape = model.inputs.at(name);
    const Owned<OrtTypeInfo> info(api.get<OrtTypeInfo*>(api->SessionGetInputTypeInfo, session.get(), index),
                                  api->ReleaseTypeInfo);
    const auto type = api.get<ONNXTensorElementDataType>(
        api->GetTensorElementType,
        api.get<const OrtTensorTypeAndShapeInfo*>(api->CastTypeInfoToTensorInfo, info.get()));
    inputs.emplace_back(api.get<OrtValue*>(api->CreateTensorAsOrtValue, allocator, shape.data(), shape.size(), type),
                        api->ReleaseValue);
    fill_input(api.get<void*>(api->GetTensorMutableData, inputs.back().get()), type,
               static_cast<std::size_t>(graph::count_elements(shape)));
    input_names.push_back(name);
  }

  std::vector<Owned<OrtValue>> run() const {
    std::vector<const OrtValue*> given;
    for (const Owned<OrtValue>& input : inputs) given.push_back(input.get());
    std::vector<OrtValue*> results(output_names.size());
    api.check(api->Run(session.get(), nullptr, as_c_strings(input_names).data(), given.data(), given.size(),
                       as_c_strings(output_names).data(), results.size(), results.data()));
    std::vector<Owned<OrtValue>> owned;
    for (OrtValue* result : results) owned.emplace_back(result, api->ReleaseValue);
    return owned;
  }

  std::span<float> floats_of(OrtValue* value) const {
    const Owned<OrtTensorTypeAndShapeInfo> info(api.get<OrtTensorTypeAndShapeInfo*>(api->GetTensorTypeAndShape, value),
                                                api->ReleaseTensorTypeAndShapeInfo);
    return {static_cast<float*>(api.get<void*>(api->GetTensorMutableData, value)),
            api.get<std::size_t>(api->GetTensorShapeElementCount, info.get())};
  }
};

OnnxSession::OnnxSession(const OnnxEnvironment& environment, const OnnxModel& model, const Path& profile_prefix) {
  const Api& api = environment.state_->api;
  const Owned<OrtSessionOptions> options(api.get<OrtSessionOptions*>(api->CreateSessionOptions),
                                         api->ReleaseSessionOptions);
  api.check(api->SetIntraOpNumThreads(options.get(), environment.threads()));
  // Otherwise its threads would spin on after a run, and slow down the next session that is timed.
  api.check(api->AddSessionConfigEntry(options.get(), "session.force_spinning_stop", "1"));
  if (!profile_prefix.empty()) api.check(api->EnableProfiling(options.get(), profile_prefix.c_str()));
  add_provider(api, options.get(), environment.provider());

  const OrtEnv* shared = environment.state_->environment.get();
  OrtSession* session = model.bytes.empty()
                            ? api.get<OrtSession*>(api->CreateSession, shared, model.file.c_str(), options.get())
                            : api.get<OrtSession*>(api->CreateSessionFromArray, shared, model.bytes.data(),
                                                   model.bytes.size(), options.get());
  state_ = std::make_unique<State>(api, Owned<OrtSession>(session, api->ReleaseSession));
  for (std::size_t at = 0; at < api.get<std::size_t>(api->SessionGetInputCount, session); ++at)
    state_->add_input(at, model);
  for (std::size_t at = 0; at < api.get<std::size_t>(api->SessionGetOutputCount, session); ++at)
    state_->output_names.push_back(
        api.take(state_->allocator, api.get<char*>(api->SessionGetOutputName, session, at, state_->allocator)));
}

OnnxSession::~OnnxSession() = default;

void OnnxSession::run() { state_->run(); }

std::vector<float> OnnxSession::run(std::span<const float> input) {
  const std::span<float> own = state_->floats_of(state_->inputs.front().get());
  std::ranges::copy(input.first(std::min(input.size(), own.size())), own.begin());
  const auto results = state_->run();
  const std::span<const float> output = state_->floats_of(results.front().get());
  return {output.begin(), output.end()};
}

Path OnnxSession::end_profiling() {
  const Api& api = state_->api;
  return api.take(state_->allocator,
                  api.get<char*>(api->SessionEndProfiling, state_->session.get(), state_->allocator));
}

}  // namespace archcast::measure
