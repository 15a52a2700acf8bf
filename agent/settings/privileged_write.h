// Privileged changes to the device. Do not call these while a workload is being timed.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "agent/process/stop_signal.h"

namespace paddock {

enum class PrivilegeMethod { kDirect, kAospSu, kMagiskSu };

struct FileWrite {
  std::filesystem::path path;
  std::string value;
};

// Writes existing files in order. Continues after a failure, so that a restore is as complete as
// possible.
absl::Status WriteFiles(PrivilegeMethod method, const std::vector<FileWrite>& writes,
                        const StopSignal& stop);

// Returns the su syntax that grants write access to `target_path`. Changes nothing, so a late
// response to the prompt is harmless. If su times out, the error's cause is kProgramTimeout.
absl::StatusOr<PrivilegeMethod> FindSu(const std::filesystem::path& target_path,
                                       const StopSignal& stop);

// Runs `cmd power ARGUMENTS` and returns its stdout and stderr. If it exits with a non-zero status
// or is killed by a signal, the error's cause is kRejected.
absl::StatusOr<std::string> RunPowerCommand(std::vector<std::string> arguments,
                                            const StopSignal& stop);

}  // namespace paddock
