// Observes and selects the Vulkan device of an accelerator library. Neither LiteRT nor ONNX Runtime
// reports its adapter, and the adapter cannot be predicted: their WebGPU implementation skips a GPU
// that lacks a required feature, and then uses a software renderer.
#pragma once

#include <optional>
#include <string>

#include "agent/runner/core/gpu_adapter.h"

namespace paddock::runner {

// Call before the library that contains `library_address` starts Vulkan. From then on, that library
// enumerates only the devices whose names match `requested_name`. `requires_vulkan` is false if the
// library may use another API.
void ObserveVulkan(const void* library_address, const std::string& requested_name,
                   bool requires_vulkan);

// Returns the adapter of the last device that an observed library created.
std::optional<GpuAdapter> GetObservedVulkanAdapter();

// Throws Unsupported, with the cause, if an observed library needs a Vulkan device and has no such
// device.
void CheckVulkanDevice();

}  // namespace paddock::runner
