#include "agent/runner/litert/litert_accelerator.h"

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <vector>

#include "agent/runner/core/vulkan_observer.h"
#include "agent/runner/litert/litert_option_keys.h"
#include "agent/runner/tflite/tflite_delegates.h"

namespace paddock::runner::litert {
namespace {

constexpr const char* kGpuSymbol = "LiteRtAcceleratorImpl";
constexpr const char* kWebGpuLibrary = "./libLiteRtWebGpuAccelerator.so";

std::string FormatTomlValue(const std::string& value) {
  if (value.find_first_of("\"\\\r\n") != std::string::npos) {
    throw std::runtime_error("LiteRT option value '" + value +
                             "' must not contain a quote, a backslash or a line break");
  }
  const bool is_number =
      !value.empty() && value.find_first_not_of("-0123456789") == std::string::npos;
  return is_number || value == "true" || value == "false" ? value : '"' + value + '"';
}

std::string FormatTomlLine(const std::string& key, const std::string& value) {
  return key + " = " + FormatTomlValue(value) + "\n";
}

void AddAcceleratorOptions(int hardware, const Accelerator& accelerator, Sections& sections) {
  if (!accelerator.device.empty()) {
    if (hardware != kGpuAccelerator)
      throw Unsupported("LiteRT supports a device name ('" + accelerator.device +
                        "') only for the gpu accelerator");
    sections["gpu_options"] += FormatTomlLine("preferred_device_substr", accelerator.device);
  }
  for (const auto& [key, value] : accelerator.options) {
    if (hardware == kCpuAccelerator) {
      throw std::runtime_error("xnnpack has no option '" + key + "'; it accepts no options");
    }
    if (hardware == kGpuAccelerator && key == "precision") {
      sections["gpu_options"] +=
          FormatTomlLine(key, GetRequestedPrecision(accelerator) == "fp16" ? "1" : "2");
    } else if (hardware == kGpuAccelerator) {
      sections["gpu_options"] += FormatTomlLine(key, value);
    } else {
      const size_t dot_index = key.find('.');
      sections[key.substr(0, dot_index)] += FormatTomlLine(key.substr(dot_index + 1), value);
    }
  }
}

// By default LiteRT's GPU delegates return once the work is enqueued. benchmark_mode makes the
// OpenCL, OpenGL and WebGPU back ends wait for its completion, regardless of wait_type.
void RequireGpuCompletion(const Accelerator& accelerator, Sections& sections) {
  for (const auto& [key, value] : accelerator.options) {
    if (key != "benchmark_mode" || value == "true") continue;
    throw std::runtime_error("--accelerator-option benchmark_mode=" + value +
                             " would time only the enqueue of the GPU's work; remove it");
  }
  sections["gpu_options"] += FormatTomlLine("benchmark_mode", "true");
}

bool HasAccelerator(const Api& api, Handle environment, int hardware) {
  size_t count = 0;
  CheckStatus(Call(api, "LiteRtGetNumAccelerators", environment, &count));
  for (size_t i = 0; i < count; ++i) {
    Handle accelerator = nullptr;
    int supported_hardware = 0;
    CheckStatus(Call(api, "LiteRtGetAccelerator", environment, i, &accelerator));
    CheckStatus(Call(api, "LiteRtGetAcceleratorHardwareSupport", accelerator, &supported_hardware));
    if ((supported_hardware & hardware) != 0) return true;
  }
  return false;
}

// LiteRT registers its NPU accelerator even if no vendor dispatch library is present.
bool HasDispatchLibrary() {
  const std::filesystem::directory_iterator files(".");
  return std::any_of(begin(files), end(files), [](const auto& file) {
    return file.path().filename().string().starts_with("libLiteRtDispatch");
  });
}

Option MakePointerOption(int key, int kind, const void* address) {
  return {.key = key, .value_kind = kind, .value = reinterpret_cast<intptr_t>(address)};
}

// An Android build selects among several GPU libraries, and usually selects the OpenCL library.
void ObserveGpuLibrary(const Accelerator& accelerator) {
  const std::string path = accelerator.library.empty() ? kWebGpuLibrary : accelerator.library;
  const bool is_webgpu = MatchesAdapterName(path, "WebGpu");
  const bool is_linux = std::string_view(kPlatform).starts_with("Linux");
  if (!(is_linux || (is_webgpu && !accelerator.library.empty())) ||
      !std::filesystem::exists(path)) {
    return;
  }
  ObserveVulkan(OpenAcceleratorLibrary(path).Find<void>(kGpuSymbol), accelerator.device,
                is_webgpu && is_linux);
}

}  // namespace

int SelectHardware(const Accelerator& accelerator) {
  const std::string& name = accelerator.name;
  if (!accelerator.library.empty()) {
    const SharedLibrary library = OpenAcceleratorLibrary(accelerator.library);
    if ((name.empty() || name == "gpu") && library.Has(kGpuSymbol)) return kGpuAccelerator;
    // LiteRT 2.4 replaced LiteRtDispatchGetApi with LiteRtDispatchQueryInterface.
    const bool is_dispatch_library =
        library.Has("LiteRtDispatchGetApi") || library.Has("LiteRtDispatchQueryInterface");
    if (name == "npu" || (name.empty() && is_dispatch_library)) return kNpuAccelerator;
    throw Unsupported(accelerator.library +
                      " is not a LiteRT GPU accelerator or NPU dispatch library; for a delegate, "
                      "use --runtime tflite");
  }
  if (name.empty() || name == "xnnpack") return kCpuAccelerator;
  if (name == "gpu") return kGpuAccelerator;
  if (name == "npu") return kNpuAccelerator;
  throw Unsupported("LiteRT has no accelerator '" + name +
                    "'; use xnnpack, gpu or npu, or --runtime tflite for nnapi, hexagon and qnn");
}

std::string GetHardwareName(int hardware) {
  if (hardware == kCpuAccelerator) return "xnnpack";
  return hardware == kGpuAccelerator ? "gpu" : "npu";
}

OwnedHandle CreateEnvironment(const Api& api, int hardware, const LoadOptions& load) {
  std::vector<Option> options = {
      {.key = kAcceleratorsToRegister, .value = hardware | kCpuAccelerator},
      {.key = kMinLogLevel, .value = kLogWarnings},
  };
  if (hardware == kNpuAccelerator) {
    if (!HasDispatchLibrary()) {
      throw Unsupported(
          "LiteRT's npu accelerator requires the vendor's libLiteRtDispatch library; specify its "
          "path");
    }
    options.push_back(MakePointerOption(kCompilerPluginDirectory, kTextValue, "."));
    options.push_back(MakePointerOption(kDispatchDirectory, kTextValue, "."));
    if (!load.cache_directory.empty()) {
      options.push_back(
          MakePointerOption(kCompilerCacheDirectory, kTextValue, load.cache_directory.c_str()));
    }
  } else if (hardware == kGpuAccelerator && !load.accelerator.library.empty()) {
    const SharedLibrary library(load.accelerator.library);
    options.push_back(
        MakePointerOption(kGpuDefinition, kPointerValue, library.Find<void>(kGpuSymbol)));
  }
  if (hardware == kGpuAccelerator) ObserveGpuLibrary(load.accelerator);
  Handle handle = nullptr;
  CheckStatus(api.create_environment(static_cast<int>(options.size()), options.data(), &handle));
  OwnedHandle environment(handle, api.destroy_environment);
  if (hardware != kCpuAccelerator && !HasAccelerator(api, handle, hardware)) {
    throw Unsupported("LiteRT could not load the " + GetHardwareName(hardware) +
                      " accelerator; specify its library" +
                      (hardware == kGpuAccelerator
                           ? ", or for a Linux board install the package paddock-gpu on the host"
                           : ""));
  }
  return environment;
}

Sections BuildOptionSections(int hardware, const LoadOptions& load) {
  Sections sections;
  // Without a reporter, operator errors are discarded. Mode 1 writes them to stderr.
  sections["runtime_options_string"] =
      FormatTomlLine("error_reporter_mode", "1") +
      FormatTomlLine("enable_profiling", load.profile ? "true" : "false");
  std::string cpu_options = FormatTomlLine("num_threads", std::to_string(load.threads));
  if (!load.cache_directory.empty()) {
    cpu_options +=
        FormatTomlLine("weight_cache_file_path", load.cache_directory + "/xnnpack.weights");
    if (hardware == kGpuAccelerator) {
      sections["gpu_options"] = FormatTomlLine("serialization_dir", load.cache_directory) +
                                FormatTomlLine("model_cache_key", "model") +
                                FormatTomlLine("serialize_program_cache", "true");
    }
  }
  // LiteRT ignores unknown sections, so set both names: older versions use "xnnpack" instead of
  // "cpu_options".
  sections["cpu_options"] = sections["xnnpack"] = cpu_options;
  const Accelerator accelerator = ValidateOptions(hardware, load.accelerator);
  AddAcceleratorOptions(hardware, accelerator, sections);
  if (hardware == kGpuAccelerator) RequireGpuCompletion(accelerator, sections);
  return sections;
}

std::string GetRequestedPrecision(const Accelerator& accelerator) {
  std::string precision;
  for (const auto& [key, value] : accelerator.options) {
    if (key != "precision" && key != "+precision") continue;
    if (value != "fp16" && value != "fp32") {
      throw std::runtime_error("the option precision must be fp16 or fp32, not '" + value + "'");
    }
    precision = value;
  }
  return precision;
}

}  // namespace paddock::runner::litert
