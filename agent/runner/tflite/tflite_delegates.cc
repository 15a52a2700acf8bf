#include "agent/runner/tflite/tflite_delegates.h"

#include <tensorflow/lite/delegates/external/external_delegate_interface.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <vector>

#include "agent/runner/tflite/tflite_types.h"

namespace paddock::runner {
namespace {

// Debian's package has no headers for these delegates. Each options struct is returned by value, so
// it ends with padding for fields that later versions add.
using Padding = std::array<uint64_t, 32>;

struct XnnpackOptions {
  int32_t threads;
  Padding padding;
};

struct GpuOptions {
  int32_t precision_loss_allowed;
  int32_t preference;
  std::array<int32_t, 3> priorities;
  int64_t flags;
  int32_t max_partitions;
  const char* cache_directory;
  const char* model_token;
  Padding padding;
};

struct NnapiOptions {
  int preference;
  const char* device;
  const char* cache_directory;
  const char* model_token;
  int disallow_cpu;
  int allow_fp16;
  int max_partitions;
  Padding padding;
};

struct HexagonOptions {
  int debug_level;
  int powersave_level;
  std::array<bool, 2> print;
  int max_partitions;
  int min_nodes_per_partition;
  Padding padding;
};

constexpr const char* kModelToken = "model";  // A cache directory contains one model.

void ParseIntegerOptions(const Accelerator& accelerator,
                         const std::map<std::string, int*>& fields) {
  for (const auto& [key, text] : accelerator.options) {
    const auto field = fields.find(key);
    if (field == fields.end()) {
      std::string message = accelerator.name + " has no option '" + key + "'; valid options:";
      for (const auto& known : fields) message += " " + known.first;
      throw std::runtime_error(fields.empty() ? message + " none" : message);
    }
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), *field->second);
    if (error != std::errc() || end != text.data() + text.size()) {
      throw std::runtime_error("the option " + key + " must be an integer, not '" + text + "'");
    }
  }
}

// Returns the user's library if one is specified. Otherwise returns `runtime` if it exports
// `symbol`, and `default_library` if it does not.
SharedLibrary FindDelegateLibrary(const char* symbol, const SharedLibrary& runtime,
                                  const Accelerator& accelerator,
                                  const char* default_library = nullptr) {
  SharedLibrary library = runtime;
  if (!accelerator.library.empty()) {
    library = OpenAcceleratorLibrary(accelerator.library);
  } else if (!runtime.Has(symbol) && default_library != nullptr) {
    library = OpenAcceleratorLibrary(default_library);
  }
  if (!library.Has(symbol)) {
    throw Unsupported("this TensorFlow Lite has no " + accelerator.name +
                      " delegate; specify a library that exports " + symbol);
  }
  return library;
}

template <typename Options>
OwnedPointer<TfLiteDelegate> CreateDelegateHandle(const SharedLibrary& library,
                                                  const char* create_symbol,
                                                  const char* destroy_symbol,
                                                  const Options& options) {
  return {library.Find<TfLiteDelegate*(const Options*)>(create_symbol)(&options),
          library.Find<void(TfLiteDelegate*)>(destroy_symbol)};
}

CreatedDelegate CreateXnnpack(const SharedLibrary& runtime, const LoadOptions& load) {
  constexpr const char* kCreateSymbol = "TfLiteXNNPackDelegateCreate";
  const SharedLibrary library = FindDelegateLibrary(kCreateSymbol, runtime, load.accelerator);
  auto options = library.Find<XnnpackOptions()>("TfLiteXNNPackDelegateOptionsDefault")();
  options.threads = load.threads;
  ParseIntegerOptions(load.accelerator, {});
  return {CreateDelegateHandle(library, kCreateSymbol, "TfLiteXNNPackDelegateDelete", options),
          "xnnpack", kModelPrecision};
}

CreatedDelegate CreateGpu(const SharedLibrary& runtime, const LoadOptions& load) {
  constexpr const char* kCreateSymbol = "TfLiteGpuDelegateV2Create";
  constexpr int64_t kEnableSerializationFlag = 8;
  const SharedLibrary library =
      FindDelegateLibrary(kCreateSymbol, runtime, load.accelerator, "libtensorflowlite_gpu_jni.so");
  auto options = library.Find<GpuOptions()>("TfLiteGpuDelegateOptionsV2Default")();
  ParseIntegerOptions(load.accelerator,
                      {{"is_precision_loss_allowed", &options.precision_loss_allowed},
                       {"inference_preference", &options.preference},
                       {"max_delegated_partitions", &options.max_partitions}});
  if (!load.cache_directory.empty()) {
    options.flags |= kEnableSerializationFlag;
    options.cache_directory = load.cache_directory.c_str();
    options.model_token = kModelToken;
  }
  return {CreateDelegateHandle(library, kCreateSymbol, "TfLiteGpuDelegateV2Delete", options), "gpu",
          options.precision_loss_allowed > 0 ? "fp16 allowed" : "fp32"};
}

CreatedDelegate CreateNnapi(const SharedLibrary& runtime, const LoadOptions& load) {
  constexpr const char* kCreateSymbol = "TfLiteNnapiDelegateCreate";
  const SharedLibrary library = FindDelegateLibrary(kCreateSymbol, runtime, load.accelerator);
  auto options = library.Find<NnapiOptions()>("TfLiteNnapiDelegateOptionsDefault")();
  options.disallow_cpu = 1;
  ParseIntegerOptions(load.accelerator,
                      {{"execution_preference", &options.preference},
                       {"allow_fp16", &options.allow_fp16},
                       {"max_number_delegated_partitions", &options.max_partitions}});
  if (!load.accelerator.device.empty()) options.device = load.accelerator.device.c_str();
  if (!load.cache_directory.empty()) {
    options.cache_directory = load.cache_directory.c_str();
    options.model_token = kModelToken;
  }
  return {CreateDelegateHandle(library, kCreateSymbol, "TfLiteNnapiDelegateDelete", options),
          "nnapi", options.allow_fp16 != 0 ? "fp16 allowed" : kModelPrecision};
}

CreatedDelegate CreateHexagon(const SharedLibrary& runtime, const LoadOptions& load) {
  constexpr const char* kCreateSymbol = "TfLiteHexagonDelegateCreate";
  const SharedLibrary library = FindDelegateLibrary(kCreateSymbol, runtime, load.accelerator,
                                                    "libtensorflowlite_hexagon_jni.so");
  auto options = library.Find<HexagonOptions()>("TfLiteHexagonDelegateOptionsDefault")();
  ParseIntegerOptions(load.accelerator,
                      {{"powersave_level", &options.powersave_level},
                       {"max_delegated_partitions", &options.max_partitions},
                       {"min_nodes_per_partition", &options.min_nodes_per_partition}});
  library.Find<void()>("TfLiteHexagonInit")();
  return {CreateDelegateHandle(library, kCreateSymbol, "TfLiteHexagonDelegateDelete", options),
          "hexagon", "8-bit"};
}

CreatedDelegate CreateExternal(const LoadOptions& load) {
  constexpr const char* kCreateSymbol = "tflite_plugin_create_delegate";
  const Accelerator& accelerator = load.accelerator;
  const std::string path =
      accelerator.library.empty() ? "libQnnTFLiteDelegate.so" : accelerator.library;
  const SharedLibrary library = OpenAcceleratorLibrary(path);
  if (!library.Has(kCreateSymbol))
    throw std::runtime_error(path + " is not an external delegate: it does not export " +
                             kCreateSymbol);
  std::vector<const char*> keys;
  std::vector<const char*> values;
  const auto add_option = [&](const char* key, const char* value) {
    keys.push_back(key);
    values.push_back(value);
  };
  for (const auto& [key, value] : accelerator.options) add_option(key.c_str(), value.c_str());
  if (accelerator.name == "qnn") {
    if (std::none_of(keys.begin(), keys.end(),
                     [](std::string_view key) { return key == "backend_type"; })) {
      add_option("backend_type", accelerator.device.empty() ? "htp" : accelerator.device.c_str());
    }
    if (!load.cache_directory.empty()) {
      add_option("cache_dir", load.cache_directory.c_str());
      add_option("model_token", kModelToken);
    }
  }
  static std::string last_error;  // The callback has no context parameter.
  const auto report_error = [](const char* text) { last_error = text; };
  const auto create_delegate = PADDOCK_FIND_FUNCTION(library, tflite_plugin_create_delegate);
  OwnedPointer<TfLiteDelegate> handle(
      create_delegate(keys.data(), values.data(), keys.size(), report_error),
      PADDOCK_FIND_FUNCTION(library, tflite_plugin_destroy_delegate));
  if (!handle && !last_error.empty())
    throw Unsupported(path + " failed to initialize: " + last_error);
  return {std::move(handle), accelerator.name.empty()
                                 ? std::filesystem::path(path).filename().string()
                                 : accelerator.name};
}

CreatedDelegate CreateByName(const SharedLibrary& runtime, const LoadOptions& load) {
  const std::string& name = load.accelerator.name;
  if (name == "xnnpack") return CreateXnnpack(runtime, load);
  if (name == "gpu") return CreateGpu(runtime, load);
  if (name == "nnapi") return CreateNnapi(runtime, load);
  if (name == "hexagon") return CreateHexagon(runtime, load);
  if (name == "qnn" || !load.accelerator.library.empty()) return CreateExternal(load);
  throw Unsupported("TensorFlow Lite has no accelerator '" + name +
                    "'; use xnnpack, gpu, nnapi, hexagon, qnn or a delegate's library");
}

}  // namespace

SharedLibrary OpenAcceleratorLibrary(const std::string& path) {
  if (dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): dlerror's state is thread-local.
    throw Unsupported("cannot load the accelerator's library: " + std::string(dlerror()));
  }
  return SharedLibrary(path);
}

CreatedDelegate CreateDelegate(const SharedLibrary& runtime, const LoadOptions& load) {
  const Accelerator& accelerator = load.accelerator;
  if (!accelerator.device.empty() && accelerator.name != "nnapi" && accelerator.name != "qnn") {
    throw Unsupported("TensorFlow Lite supports a device name ('" + accelerator.device +
                      "') only for nnapi and qnn");
  }
  CreatedDelegate delegate = CreateByName(runtime, load);
  if (!delegate.handle)
    throw Unsupported("the delegate " + delegate.name +
                      " failed to initialize on this device; see the log");
  return delegate;
}

NodeCounter::NodeCounter()
    : delegate_{.data_ = this, .flags = kTfLiteDelegateFlagsAllowDynamicTensors} {
  delegate_.Prepare = [](TfLiteContext* context, TfLiteDelegate* self) {
    TfLiteIntArray* plan = nullptr;
    if (context->GetExecutionPlan(context, &plan) != kTfLiteOk) return kTfLiteError;
    Counts counts;
    for (const int index : tflite::GetElements(plan)) {
      TfLiteNode* node = nullptr;
      TfLiteRegistration* registration = nullptr;
      if (context->GetNodeAndRegistration(context, index, &node, &registration) != kTfLiteOk) {
        return kTfLiteError;
      }
      ++(node->delegate == nullptr ? counts.nodes : counts.partitions);
    }
    // Delegates are applied again when an input is resized.
    static_cast<NodeCounter*>(self->data_)->subgraphs_[context] = counts;
    return kTfLiteOk;
  };
}

NodeCounter::Counts NodeCounter::GetTotalCounts() const {
  Counts total;
  for (const auto& [context, counts] : subgraphs_) {
    total.nodes += counts.nodes;
    total.partitions += counts.partitions;
  }
  return total;
}

}  // namespace paddock::runner
