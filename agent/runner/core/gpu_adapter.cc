#include "agent/runner/core/gpu_adapter.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>

#include "agent/runner/core/vulkan_observer.h"

namespace paddock::runner {
namespace {

// Returns null unless one of the libraries is already loaded and exports `symbol`.
template <typename Function>
Function* FindLoadedFunction(std::initializer_list<const char*> libraries, const char* symbol) {
  for (const char* library : libraries) {
    if (void* handle = dlopen(library, RTLD_NOW | RTLD_NOLOAD)) {
      if (void* address = dlsym(handle, symbol)) return reinterpret_cast<Function*>(address);
    }
  }
  return nullptr;
}

// LiteRT and TensorFlow Lite use the first GPU of the first platform.
std::string ReadOpenClDeviceName() {
  constexpr uint64_t kDeviceTypeGpu = 4;
  constexpr uint32_t kDeviceName = 0x102b;
  const auto libraries = {"libOpenCL.so", "libOpenCL.so.1"};
  auto* get_platforms =
      FindLoadedFunction<int(uint32_t, void**, uint32_t*)>(libraries, "clGetPlatformIDs");
  auto* get_devices = FindLoadedFunction<int(void*, uint64_t, uint32_t, void**, uint32_t*)>(
      libraries, "clGetDeviceIDs");
  auto* get_info = FindLoadedFunction<int(void*, uint32_t, size_t, void*, size_t*)>(
      libraries, "clGetDeviceInfo");
  void* platform = nullptr;
  void* device = nullptr;
  std::array<char, 1024> name{};
  if (get_platforms == nullptr || get_devices == nullptr || get_info == nullptr ||
      get_platforms(1, &platform, nullptr) != 0 ||
      get_devices(platform, kDeviceTypeGpu, 1, &device, nullptr) != 0 ||
      get_info(device, kDeviceName, name.size() - 1, name.data(), nullptr) != 0) {
    return "";
  }
  return name.data();
}

std::string ReadOpenGlRendererName() {
  constexpr uint32_t kRenderer = 0x1f01;
  auto* get_context =
      FindLoadedFunction<void*()>({"libEGL.so", "libEGL.so.1"}, "eglGetCurrentContext");
  auto* get_string = FindLoadedFunction<const char*(uint32_t)>(
      {"libGLESv3.so", "libGLESv2.so", "libGLESv2.so.2"}, "glGetString");
  if (get_context == nullptr || get_string == nullptr || get_context() == nullptr) return "";
  const char* name = get_string(kRenderer);
  return name == nullptr ? "" : name;
}

}  // namespace

bool MatchesAdapterName(std::string_view name, std::string_view substring) {
  const auto to_lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return substring.empty() ||
         std::search(name.begin(), name.end(), substring.begin(), substring.end(),
                     [&](char a, char b) { return to_lower(a) == to_lower(b); }) != name.end();
}

std::optional<GpuAdapter> FindActiveGpuAdapter() {
  if (std::optional<GpuAdapter> adapter = GetObservedVulkanAdapter()) return adapter;
  // Check OpenGL first, because the runtime may have loaded an OpenCL library and then chosen
  // OpenGL instead.
  GpuAdapter adapter{ReadOpenGlRendererName()};
  if (adapter.name.empty()) adapter.name = ReadOpenClDeviceName();
  if (adapter.name.empty()) return std::nullopt;
  for (const char* renderer : {"SwiftShader", "llvmpipe", "softpipe"}) {
    adapter.is_software |= MatchesAdapterName(adapter.name, renderer);
  }
  return adapter;
}

void AddGpuAdapter(const std::string& requested_name, Delegation& delegation) {
  if (const std::optional<GpuAdapter> adapter = FindActiveGpuAdapter()) {
    delegation.adapter = adapter->name;
    delegation.software = adapter->is_software;
  }
  if (MatchesAdapterName(delegation.adapter, requested_name)) return;
  throw Unsupported("--accelerator-device '" + requested_name +
                    (delegation.adapter.empty()
                         ? "' cannot be checked, because the GPU's name is unknown; remove it"
                         : "' is not part of the GPU's name, '" + delegation.adapter + "'"));
}

}  // namespace paddock::runner
