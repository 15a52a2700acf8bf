#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "agent/device/system_files.h"

namespace paddock {

// Splits the time of the measured CPUs into idle time, workload time and other time (other
// processes, interrupts and hypervisor steal time).
class LoadMeter {
 public:
  // Cumulative totals, with a resolution of 10 ms.
  struct Totals {
    double elapsed_s = 0;
    double idle_s = 0;
    double workload_s = 0;
  };
  // In cores: 1 is 100% of one core.
  struct Load {
    double workload = 0;
    double others = 0;
    double error = 0;  // error bound of both values
  };

  LoadMeter(const SystemFiles* system, const CpuSet& cpus) : system_(*system), cpus_(cpus) {}

  // `processes` are the workload's unreaped processes. Returns nullopt if /proc/stat omits a CPU.
  std::optional<Totals> Read(const std::vector<pid_t>& processes) const;
  Load ComputeLoad(const Totals& earlier, const Totals& later) const;

 private:
  const SystemFiles& system_;
  const CpuSet cpus_;
};

}  // namespace paddock
