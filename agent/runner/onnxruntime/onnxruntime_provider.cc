#include "agent/runner/onnxruntime/onnxruntime_provider.h"

#include <onnxruntime/onnxruntime_session_options_config_keys.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <sstream>
#include <vector>

#include "agent/runner/core/accelerator_options.h"
#include "agent/runner/core/gpu_adapter.h"
#include "agent/runner/core/vulkan_observer.h"
#include "agent/runner/onnxruntime/onnxruntime_option_keys.h"

namespace paddock::runner::ort {
namespace {

constexpr const char* kQnn = "QNNExecutionProvider";
constexpr const char* kNnapi = "NnapiExecutionProvider";
constexpr const char* kXnnpack = "XnnpackExecutionProvider";
constexpr const char* kWebGpu = "WebGpuExecutionProvider";
constexpr const char* kQnnPlugin = "libonnxruntime_providers_qnn.so";
constexpr const char* kWebGpuPlugin = "libonnxruntime_providers_webgpu.so";

// In the order of OrtHardwareDeviceType.
constexpr std::array<std::string_view, 3> kHardwareTypes = {"cpu", "gpu", "npu"};

#if defined(__x86_64__)
constexpr bool kHexagonIsSimulated = true;
#else
constexpr bool kHexagonIsSimulated = false;
#endif

// Debian's package lacks nnapi_provider_factory.h, which declares this function and its flags.
using AppendNnapiProvider = OrtStatus*(OrtSessionOptions* session_options, uint32_t flags);

uint32_t ParseNnapiFlags(const std::map<std::string, std::string>& options) {
  const std::map<std::string, uint32_t> flag_by_option = {
      {"use_fp16", 1}, {"use_nchw", 2}, {"cpu_disabled", 4}, {"cpu_only", 8}};
  uint32_t flags = 0;
  for (const auto& [key, value] : options) {
    if (!flag_by_option.contains(key) || (value != "0" && value != "1")) {
      throw std::runtime_error("NNAPI's option " + key +
                               " is not valid; set use_fp16, use_nchw, cpu_disabled or cpu_only "
                               "to 0 or 1");
    }
    if (value == "1") flags |= flag_by_option.at(key);
  }
  return flags;
}

// The runtime inserts Transpose nodes around the nodes of a provider that requires a channels-last
// layout.
bool IsAddedForLayout(std::string_view name, std::string_view type) {
  return type == "Transpose" && (name == type || name.starts_with("Transpose_token_"));
}

template <typename Owner, typename Item>
std::span<const Item* const> GetBorrowedArray(const Api& api,
                                              OrtStatus* (*list)(const Owner*, const Item* const**,
                                                                 size_t*),
                                              const Owner* owner) {
  const Item* const* items = nullptr;
  size_t count = 0;
  api.CheckStatus(list(owner, &items, &count));
  return {items, count};
}

template <typename Owner>
std::string GetStringProperty(const Api& api, OrtStatus* (*get)(const Owner*, const char**),
                              const Owner* owner) {
  const char* text = nullptr;
  api.CheckStatus(get(owner, &text));
  return text;
}

}  // namespace

Provider::Provider(const Api& api, OrtEnv* environment, const Accelerator& accelerator, int threads)
    : api_(api), environment_(environment), label_(accelerator.name) {
  SetOptions(accelerator);
  const std::string& name = accelerator.name;
  const std::string library_file_name = std::filesystem::path(accelerator.library).filename();
  const bool has_qnn = IsBuiltIn(kQnn) || std::filesystem::exists(kQnnPlugin);
  if (name == "qnn" || name == "hexagon" || library_file_name == kQnnPlugin ||
      (library_file_name.empty() && (name == "npu" || (name == "gpu" && has_qnn)))) {
    ChooseQnn(accelerator);
  } else if (library_file_name.empty() ? name == "gpu"
                                       : MatchesAdapterName(library_file_name, "webgpu")) {
    ChooseWebGpu(accelerator);
  } else if (!library_file_name.empty()) {
    const bool is_hardware_name = name == "gpu" || name == "npu";
    const std::string hardware =
        accelerator.device.empty() && is_hardware_name ? name : accelerator.device;
    name_ = std::filesystem::path(library_file_name).stem();
    ChoosePlugin(accelerator.library, hardware, !hardware.empty());
    const OrtHardwareDeviceType type = api->HardwareDevice_Type(api->EpDevice_Device(device_));
    label_ = name_ + " " + std::string(kHardwareTypes.at(type));
  } else if (!accelerator.device.empty()) {
    throw Unsupported("ONNX Runtime does not support a device name for " + name + "; remove '" +
                      accelerator.device + "'");
  } else if (name == "nnapi") {
    RequireBuiltIn(kNnapi);
    // Otherwise NNAPI may silently run the graph on its CPU reference implementation.
    if (!options_.contains("cpu_only")) options_.emplace("cpu_disabled", "1");
  } else if (name == "xnnpack") {
    RequireBuiltIn(kXnnpack);
    options_.emplace("intra_op_num_threads", std::to_string(threads));
    if (options_.size() > 1) {
      throw std::runtime_error(
          "ONNX Runtime's xnnpack ignores every --accelerator-option except intra_op_num_threads; "
          "remove the others");
    }
  } else {
    throw Unsupported("ONNX Runtime has no accelerator '" + name +
                      "'; use gpu, npu, hexagon, qnn, nnapi, xnnpack or a provider's library");
  }
}

void Provider::SetOptions(const Accelerator& accelerator) {
  options_ = {accelerator.options.begin(), accelerator.options.end()};
}

void Provider::ChooseWebGpu(const Accelerator& accelerator) {
  SetOptions(ValidateOptionKeys("ONNX Runtime's WebGPU provider", kWebGpuOptionKeys, accelerator));
  label_ = "webgpu";
  // If a library is specified, `accelerator.device` may be a hardware type, as it may for every
  // plugin.
  const bool is_hardware_type =
      !accelerator.library.empty() && (accelerator.device == "gpu" || accelerator.device == "cpu");
  if (!is_hardware_type) requested_adapter_ = accelerator.device;
  const bool is_linux = std::string_view(kPlatform).starts_with("Linux");
  if (accelerator.library.empty() && IsBuiltIn(kWebGpu)) {
    RequireBuiltIn(kWebGpu);
    return ObserveVulkan(api_.library().Find<void>("OrtGetApiBase"), requested_adapter_, is_linux);
  }
  const std::string plugin = accelerator.library.empty() ? kWebGpuPlugin : accelerator.library;
  if (!std::filesystem::exists(plugin)) {
    throw Unsupported("this build of " + api_.GetDisplayName() + " has no " + kWebGpu +
                      "; specify a provider's library, or for a Linux board install the package "
                      "paddock-gpu on the host");
  }
  // Otherwise the plugin requires a GPU that ONNX Runtime's own device discovery has found.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no session has started a thread yet.
  setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1", 1);
  name_ = kWebGpu;
  ChoosePlugin(plugin, "gpu", false);
  const SharedLibrary library(std::filesystem::absolute(plugin));
  ObserveVulkan(library.Find<void>("CreateEpFactories"), requested_adapter_, is_linux);
}

void Provider::ChooseQnn(const Accelerator& accelerator) {
  SetOptions(ValidateOptionKeys("ONNX Runtime's QNN provider", kQnnOptionKeys, accelerator));
  const std::map<std::string, std::string> library_by_backend = {
      {"htp", "libQnnHtp.so"}, {"gpu", "libQnnGpu.so"}, {"cpu", "libQnnCpu.so"}};
  std::string backend = accelerator.device;
  if (backend.empty()) backend = accelerator.name == "gpu" ? "gpu" : "htp";
  if (backend == "npu") backend = "htp";
  if (!library_by_backend.contains(backend)) {
    throw std::runtime_error("QNN has no device '" + backend + "'; use htp, gpu or cpu");
  }
  if (const auto type = options_.find("backend_type"); type != options_.end()) {
    backend = type->second;
  } else {
    const auto path = options_.emplace("backend_path", library_by_backend.at(backend)).first;
    backend = std::filesystem::path(path->second).filename();
    for (const auto& [backend_name, library] : library_by_backend) {
      if (backend == library) backend = backend_name;
    }
  }
  label_ = "qnn " + backend + (backend == "htp" && kHexagonIsSimulated ? " simulator" : "");

  std::string plugin = accelerator.library;
  if (plugin.empty() && std::filesystem::exists(kQnnPlugin)) plugin = kQnnPlugin;
  if (plugin.empty()) return RequireBuiltIn(kQnn);
  name_ = kQnn;  // QNN recognizes its cache only under this name.
  ChoosePlugin(plugin, backend == "htp" ? "npu" : backend, false);
}

void Provider::ChoosePlugin(const std::string& library, const std::string& hardware,
                            bool require_hardware) {
  if (!api_.SupportsVersion(kPluginApiVersion)) {
    throw Unsupported(api_.GetDisplayName() +
                      " cannot load a provider's library; use 1.22 or later");
  }
  const auto known_devices = GetBorrowedArray(api_, api_->GetEpDevices, environment_);
  const std::vector<const OrtEpDevice*> built_in_devices(known_devices.begin(),
                                                         known_devices.end());
  // A relative path would be resolved against the runtime's directory.
  const auto path = std::filesystem::absolute(library).lexically_normal();
  if (OrtStatus* status =
          api_->RegisterExecutionProviderLibrary(environment_, name_.c_str(), path.c_str())) {
    throw Unsupported("ONNX Runtime cannot use " + path.filename().string() + ": " +
                      api_.ConsumeStatusMessage(status) +
                      ". Specify a plugin provider built for this device, and its dependencies");
  }
  int best_rank = -1;
  for (const OrtEpDevice* device : GetBorrowedArray(api_, api_->GetEpDevices, environment_)) {
    if (std::find(built_in_devices.begin(), built_in_devices.end(), device) !=
        built_in_devices.end())
      continue;
    const int type = api_->HardwareDevice_Type(api_->EpDevice_Device(device));
    const bool is_requested_type = kHardwareTypes.at(type) == hardware;
    const int rank = is_requested_type ? static_cast<int>(kHardwareTypes.size()) : type;
    if (rank <= best_rank || (require_hardware && !is_requested_type)) continue;
    best_rank = rank;
    device_ = device;
  }
  if (device_ == nullptr) {
    throw Unsupported(path.filename().string() + " found no " +
                      (require_hardware
                           ? "'" + hardware + "' device; valid device types are cpu, gpu and npu"
                           : "supported hardware on this device"));
  }
  name_ = api_->EpDevice_EpName(device_);
}

bool Provider::IsBuiltIn(const std::string& name) const {
  char** names = nullptr;
  int count = 0;
  api_.CheckStatus(api_->GetAvailableProviders(&names, &count));
  const bool found = std::find(names, names + count, name) != names + count;
  api_.CheckStatus(api_->ReleaseAvailableProviders(names, count));
  return found;
}

void Provider::RequireBuiltIn(const std::string& name) {
  if (!IsBuiltIn(name)) {
    throw Unsupported("this build of " + api_.GetDisplayName() + " has no " + name +
                      "; specify a provider's library, or a pack with a build that has it");
  }
  // Older versions can neither report nor disable CPU fallback.
  if (!api_.SupportsVersion(kFallbackControlApiVersion)) {
    throw Unsupported(api_.GetDisplayName() + " is too old for an accelerator; use 1.24 or later");
  }
  name_ = name;
}

bool Provider::has_own_threads() const { return name_ == kXnnpack; }
bool Provider::can_cache() const {
  return name_ == kQnn || (device_ != nullptr && name_ != kWebGpu);
}

void Provider::AppendTo(OrtSessionOptions* session_options,
                        const std::string& qnn_events_path) const {
  api_.CheckStatus(api_->AddSessionConfigEntry(session_options,
                                               api_.SupportsVersion(kGraphAssignmentApiVersion)
                                                   ? kOrtSessionOptionsRecordEpGraphAssignmentInfo
                                                   : kOrtSessionOptionsDisableCPUEPFallback,
                                               "1"));
  auto options = options_;
  if (name_ == kQnn && !qnn_events_path.empty()) {
    options["profiling_level"] = "detailed";
    options["profiling_file_path"] = qnn_events_path;
  }
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : options) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  OrtStatus* status = nullptr;
  if (device_ != nullptr) {
    status = api_->SessionOptionsAppendExecutionProvider_V2(
        session_options, environment_, &device_, 1, keys.data(), values.data(), keys.size());
  } else if (name_ == kNnapi) {
    status =
        api_.library().Find<AppendNnapiProvider>("OrtSessionOptionsAppendExecutionProvider_Nnapi")(
            session_options, ParseNnapiFlags(options));
  } else {
    const char* short_name = name_ == kQnn ? "QNN" : name_ == kXnnpack ? "XNNPACK" : "WebGPU";
    status = api_->SessionOptionsAppendExecutionProvider(session_options, short_name, keys.data(),
                                                         values.data(), keys.size());
  }
  if (status == nullptr) return;
  const std::string reason = api_.ConsumeStatusMessage(status);
  CheckVulkanDevice();
  throw std::runtime_error("ONNX Runtime cannot use the accelerator: " + reason +
                           ". Check its options");
}

Placement Provider::CreatePlacement() const {
  Placement placement{{.accelerator = label_}, name_, {}};
  placement.is_asynchronous =
      name_ == kWebGpu ||
      (name_ != kQnn && device_ != nullptr &&
       api_->HardwareDevice_Type(api_->EpDevice_Device(device_)) == OrtHardwareDeviceType_GPU);
  if (name_ == kWebGpu) {
    CheckVulkanDevice();
    AddGpuAdapter(requested_adapter_, placement.delegation);
  } else if (label_.ends_with(" simulator")) {
    placement.delegation.adapter = "Hexagon simulator";
    placement.delegation.software = true;
  }
  return placement;
}

Placement Provider::ParsePlacement(const std::string& verbose_log) const {
  constexpr std::string_view kCountPrefix = "]. Number of nodes: ";
  int64_t nodes = 0;
  int64_t delegated_nodes = 0;
  std::istringstream lines(verbose_log);
  for (std::string line; std::getline(lines, line);) {
    const size_t index = line.find(kCountPrefix);
    if (index == std::string::npos || line.find(" placed on [") == std::string::npos) continue;
    const int64_t count = std::strtoll(&line[index + kCountPrefix.size()], nullptr, 10);
    nodes += count;
    if (line.find("[" + name_ + "]") != std::string::npos) delegated_nodes += count;
  }
  Placement placement = CreatePlacement();
  Delegation& delegation = placement.delegation;
  delegation.is_share_unknown = nodes == 0;  // A minimal build does not log the placement.
  if (delegation.is_share_unknown) return placement;
  delegation.complete = delegated_nodes == nodes;
  if (delegated_nodes > 0) delegation.precision = InferPrecision(false);
  if (delegated_nodes == 0 || name_ == kWebGpu || name_ == kXnnpack) {
    delegation.nodes = nodes;
    delegation.delegated_nodes = delegated_nodes;
  } else {  // Any other provider may have compiled each partition into one node.
    delegation.partitions = delegated_nodes;
  }
  return placement;
}

Placement Provider::GetPlacement(const OrtSession* session) const {
  Placement placement = CreatePlacement();
  Delegation& delegation = placement.delegation;
  if (!api_.SupportsVersion(kGraphAssignmentApiVersion)) {
    delegation.complete = true;  // CPU fallback was disabled for the session.
    return placement;
  }
  int64_t nodes = 0;
  int64_t delegated_nodes = 0;
  int64_t partitions = 0;
  bool quantized = false;
  for (const OrtEpAssignedSubgraph* partition :
       GetBorrowedArray(api_, api_->Session_GetEpGraphAssignmentInfo, session)) {
    const bool is_delegated =
        GetStringProperty(api_, api_->EpAssignedSubgraph_GetEpName, partition) == name_;
    partitions += is_delegated ? 1 : 0;
    for (const OrtEpAssignedNode* node :
         GetBorrowedArray(api_, api_->EpAssignedSubgraph_GetNodes, partition)) {
      const std::string name = GetStringProperty(api_, api_->EpAssignedNode_GetName, node);
      const std::string type = GetStringProperty(api_, api_->EpAssignedNode_GetOperatorType, node);
      if (is_delegated) placement.node_types[name.empty() ? type : name] = type;
      if (IsAddedForLayout(name, type)) continue;
      ++nodes;
      delegated_nodes += is_delegated ? 1 : 0;
      quantized |= is_delegated && (type == "QuantizeLinear" || type.starts_with("QLinear"));
    }
  }
  delegation.nodes = nodes;
  delegation.delegated_nodes = delegated_nodes;
  // A provider that has a kernel for each operator is assigned single nodes, not partitions.
  if (name_ != kWebGpu && name_ != kXnnpack && partitions <= delegated_nodes) {
    delegation.partitions = partitions;
  }
  delegation.complete = delegated_nodes > 0 && delegated_nodes == nodes;
  if (delegated_nodes > 0) delegation.precision = InferPrecision(quantized);
  return placement;
}

// No provider reports its precision, so infer it from the graph and the options.
std::string Provider::InferPrecision(bool quantized) const {
  if (quantized) return "quantised";
  for (const char* key : {"use_fp16", "enable_htp_fp16_precision"}) {
    const auto option = options_.find(key);
    if (option != options_.end() && option->second == "1") return "fp16 allowed";
  }
  return name_ == kWebGpu || name_ == kXnnpack || name_ == kNnapi ? kModelPrecision : "";
}

}  // namespace paddock::runner::ort
