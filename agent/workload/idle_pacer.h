#pragma once

#include <cstdint>
#include <optional>

#include "agent/workload/runner_client.h"

namespace paddock {

// Prevents core control from discarding a runner's affinity mask. The mask is discarded when the
// runner wakes on a core that was halted while the runner slept. The agent therefore performs long
// sleeps on the runner's behalf, and wakes the cores before it resumes the runner.
class IdlePacer {
 public:
  // Call immediately before sending `request`. If `request` has a long pause or period, sleeps for
  // that time and reduces `request` to one unpaced iteration.
  absl::Status PrepareBlock(RunnerClient::Block* request, CpuWaker* waker, const StopSignal& stop);

 private:
  std::optional<int64_t> last_frame_ns_;
};

}  // namespace paddock
