#include "agent/runner/core/vulkan_observer.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "agent/runner/core/import_hook.h"
#include "agent/runner/core/runtime.h"

namespace paddock::runner {
namespace {

// The part of Vulkan 1.2's ABI that the observer needs.
using VulkanHandle = void*;
constexpr int kVulkanSuccess = 0;
constexpr int kVulkanIncomplete = 5;
constexpr int kVulkanDeviceTypeCpu = 4;
constexpr int kVulkan12FeaturesType = 51;
constexpr int kVulkanFloat16FeaturesType = 1'000'082'000;

struct VulkanStructure {
  int type;
  const VulkanStructure* next;
};

struct VulkanDeviceProperties {
  std::array<uint32_t, 4> versions_and_ids;
  int device_type;
  std::array<char, 256> name;
  std::array<uint64_t, 72> limits;
};

// The hooks have no context parameter. They run only while a model loads, on the loading thread.
struct VulkanObservation {
  void* (*get_function)(VulkanHandle instance, const char* name) = nullptr;
  int (*enumerate_devices)(VulkanHandle instance, uint32_t* count, VulkanHandle* out) = nullptr;
  void (*get_properties)(VulkanHandle device, VulkanDeviceProperties* out) = nullptr;
  int (*create_device)(VulkanHandle device, const VulkanStructure* info, const void* allocator,
                       VulkanHandle* out) = nullptr;
  bool requires_vulkan = false;
  std::string requested_name;
  std::string device_names;  // All of the driver's devices, quoted and separated by commas.
  bool has_matching_device = false;
  std::optional<GpuAdapter> adapter;
};
VulkanObservation vulkan_observation;

GpuAdapter DescribeVulkanDevice(VulkanHandle device) {
  VulkanDeviceProperties properties{};
  vulkan_observation.get_properties(device, &properties);
  return {properties.name.data(), properties.device_type == kVulkanDeviceTypeCpu};
}

bool EnablesShaderFloat16(const VulkanStructure* structure) {
  for (; structure != nullptr; structure = structure->next) {
    const auto* features = reinterpret_cast<const uint32_t*>(structure + 1);
    if (structure->type == kVulkanFloat16FeaturesType) return features[0] != 0;
    if (structure->type == kVulkan12FeaturesType) return features[7] != 0;
  }
  return false;
}

int EnumerateMatchingVulkanDevices(VulkanHandle instance, uint32_t* count, VulkanHandle* out) {
  VulkanObservation& state = vulkan_observation;
  std::array<VulkanHandle, 64> devices{};
  auto device_count = static_cast<uint32_t>(devices.size());
  const int status = state.enumerate_devices(instance, &device_count, devices.data());
  if (status < 0) return status;
  std::vector<VulkanHandle> matches;
  state.device_names.clear();
  for (uint32_t i = 0; i < device_count; ++i) {
    const std::string name = DescribeVulkanDevice(devices[i]).name;
    state.device_names += (i == 0 ? "'" : ", '") + name + "'";
    if (MatchesAdapterName(name, state.requested_name)) matches.push_back(devices[i]);
  }
  state.has_matching_device = !matches.empty();
  const auto match_count = static_cast<uint32_t>(matches.size());
  *count = out == nullptr ? match_count : std::min(*count, match_count);
  if (out != nullptr) std::copy_n(matches.begin(), *count, out);
  return *count < match_count ? kVulkanIncomplete : kVulkanSuccess;
}

int CreateObservedVulkanDevice(VulkanHandle device, const VulkanStructure* info,
                               const void* allocator, VulkanHandle* out) {
  const int status = vulkan_observation.create_device(device, info, allocator, out);
  if (status != kVulkanSuccess) return status;
  vulkan_observation.adapter = DescribeVulkanDevice(device);
  vulkan_observation.adapter->is_fp16_enabled = EnablesShaderFloat16(info);
  return status;
}

// Stores `original` in `saved_original`, and returns the address of `hook`.
template <typename Function>
void* InstallVulkanHook(void* original, Function*& saved_original, Function* hook) {
  saved_original = reinterpret_cast<Function*>(original);
  return reinterpret_cast<void*>(hook);
}

void* GetObservedVulkanFunction(VulkanHandle instance, const char* name) {
  VulkanObservation& state = vulkan_observation;
  void* function = state.get_function(instance, name);
  if (function == nullptr) return nullptr;
  if (std::string_view(name) == "vkCreateDevice") {
    return InstallVulkanHook(function, state.create_device, CreateObservedVulkanDevice);
  }
  if (std::string_view(name) != "vkEnumeratePhysicalDevices") return function;
  state.get_properties = reinterpret_cast<decltype(state.get_properties)>(
      state.get_function(instance, "vkGetPhysicalDeviceProperties"));
  return InstallVulkanHook(function, state.enumerate_devices, EnumerateMatchingVulkanDevices);
}

// Replaces dlsym in an observed library. That library obtains every Vulkan function through this
// function.
void* FindObservedSymbol(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr || std::string_view(name) != "vkGetInstanceProcAddr") return address;
  return InstallVulkanHook(address, vulkan_observation.get_function, GetObservedVulkanFunction);
}

}  // namespace

void ObserveVulkan(const void* library_address, const std::string& requested_name,
                   bool requires_vulkan) {
  if (!ReplaceImport(library_address, "dlsym", reinterpret_cast<void*>(FindObservedSymbol))) return;
  vulkan_observation.requested_name = requested_name;
  vulkan_observation.requires_vulkan = requires_vulkan;
}

std::optional<GpuAdapter> GetObservedVulkanAdapter() { return vulkan_observation.adapter; }

void CheckVulkanDevice() {
  const VulkanObservation& state = vulkan_observation;
  if (!state.requires_vulkan || state.adapter) return;
  if (state.get_function == nullptr) {
    if (dlopen("libvulkan.so.1", RTLD_NOW) != nullptr) return;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): dlerror's state is thread-local.
    const std::string reason = dlerror();
    throw Unsupported("the device has no usable Vulkan loader (" + reason +
                      "). On a Linux board, install the loader (Debian's libvulkan1) and the GPU's "
                      "Vulkan driver. On Android, give the runtime's .aar to --runtime-library");
  }
  if (state.device_names.empty()) {
    throw Unsupported(
        "the device's Vulkan loader found no GPU. Install the GPU's Vulkan driver, and check that "
        "vulkaninfo lists the GPU for the user that runs the agent");
  }
  if (!state.has_matching_device) {
    throw Unsupported("--accelerator-device '" + state.requested_name +
                      "' is not part of the name of any Vulkan device: " + state.device_names);
  }
  throw Unsupported("WebGPU cannot use any Vulkan device (" + state.device_names +
                    "); the log has the reason. Install a newer Vulkan driver");
}

}  // namespace paddock::runner
