#pragma once

#include <span>
#include <string>

#include "common/base/status.h"

namespace paddock::probe {

// The agent binary runs a probe if this flag is its first argument. A separate process isolates the
// agent from the probe's memory use, and from a crash if a core misreports an instruction.
inline constexpr const char* kProbeArgument = "--probe";

// The first argument lists the cores to measure individually. Each further argument is NAME=CPUS, a
// group to measure together. Writes a ProbeReport to standard output.
absl::Status RunProbeProcess(std::span<const std::string> arguments);

}  // namespace paddock::probe
