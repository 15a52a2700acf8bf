// The time intervals of an energy measurement. Times are on the clock of NowNs().
#pragma once

#include <cstdint>
#include <vector>

#include "agent/sensors/power/power_recording.h"

namespace paddock {

struct TimeWindow {
  int64_t GetDurationNs() const { return end_ns - start_ns; }
  int64_t GetMidpointNs() const { return start_ns + GetDurationNs() / 2; }

  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

// Completed work. The unit is the workload's choice: an inference, a run or a token.
struct WorkDone {
  double unit_count = 0;
  int64_t busy_ns = 0;  // excludes the agent's overhead between units
};

// A window that contains whole units of work, at least one.
struct LoadWindow {
  TimeWindow window;
  WorkDone work;
};

// Each idle period and each load starts with an unmeasured settling time of `settle_ns`.
struct EnergySchedule {
  int64_t settle_ns = 0;
  int64_t window_ns = 0;
};

// One recording of alternating windows. Load N is between idle windows N and N + 1.
struct CycleBatch {
  PowerRecording recording;
  std::vector<TimeWindow> idle_windows;
  std::vector<LoadWindow> loads;
};

}  // namespace paddock
