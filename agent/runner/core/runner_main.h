// The command line that every runner executable shares.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "agent/runner/core/runtime.h"

namespace paddock::runner {

struct NamedRuntimeFactory {
  const char* name;  // The name of the runtime's directory.
  std::unique_ptr<Runtime> (*open)(const RuntimeLibrary& library);
};

// Serves the agent's requests with the runtime that `args` names, and returns the exit status.
int RunMain(std::span<const NamedRuntimeFactory> factories, const std::vector<std::string>& args);

}  // namespace paddock::runner
