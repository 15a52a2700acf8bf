#pragma once

#include "agent/device/system_files.h"
#include "agent/process/stop_signal.h"
#include "proto/case.pb.h"
#include "proto/device.pb.h"

namespace paddock {

// Resolves a case's --cpus to an affinity mask that the kernel will not narrow. Use only from the
// plan thread.
class CpuChooser {
 public:
  struct Choice {
    CpuSet pinned;   // Empty if unpinned.
    CpuSet allowed;  // All CPUs that the kernel currently allows.
  };

  explicit CpuChooser(const SystemFiles* system) : system_(*system) {}

  // Wakes cores that are halted or offline because of low load. Fails, listing the usable CPUs, if
  // a requested core remains unusable. For a probe, returns the usable subset of the requested
  // cores, and fails only if that subset is empty.
  absl::StatusOr<Choice> ChooseCpus(const Case& spec, const Device& device, const StopSignal& stop);

 private:
  struct Availability {
    CpuSet allowed;
    CpuSet usable;
    CpuSet sleeping;
    CpuSet pinnable;
  };
  Availability ReadAvailability(const Device& device) const;
  Availability WakeCpus(const CpuSet& requested, const Device& device, int64_t timeout_ns,
                        const StopSignal& stop) const;

  const SystemFiles& system_;
};

}  // namespace paddock
