#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/runner/core/runtime.h"

namespace paddock::runner {

struct GpuAdapter {
  std::string name;
  bool is_software = false;
  std::optional<bool> is_fp16_enabled = {};
};

// Whether `name` contains `substring`, ignoring case.
bool MatchesAdapterName(std::string_view name, std::string_view substring);

// Returns the adapter that this process uses through Vulkan, OpenGL ES or OpenCL. Call it on the
// thread that compiled the model. This function loads no driver.
std::optional<GpuAdapter> FindActiveGpuAdapter();

// Sets `adapter` and `software` from FindActiveGpuAdapter. Throws Unsupported unless
// `requested_name` is empty or matches that adapter.
void AddGpuAdapter(const std::string& requested_name, Delegation& delegation);

}  // namespace paddock::runner
