#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "agent/runner/core/timed_loop.h"
#include "common/base/unique_fd.h"

namespace paddock::runner {

// The performance monitoring unit of one core type, as perf_event_attr identifies it.
struct CorePmu {
  uint32_t type = 0;
  uint64_t cycles_config = 0;
  std::optional<uint64_t> instructions_config;
  int cpu = -1;  // the only CPU on which the events count, or -1 for all
};

// Returns one PMU per core type in `devices_directory`. If that directory is unreadable, as on
// Android, returns the kernel's generic events for each CPU of the caller's affinity mask.
std::vector<CorePmu> FindCorePmus(
    const std::filesystem::path& devices_directory = "/sys/bus/event_source/devices");

// Matches the kernel's read format. Both times advance only while a counted thread is on a CPU.
struct EventReading {
  uint64_t value = 0;
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;
};

// Sums one event's readings over all PMUs. Returns nullopt if the count is 0 or covers only part of
// the time, because the counter was multiplexed or a thread ran on a core without a counter.
std::optional<EventReading> SumIfComplete(std::span<const EventReading> readings);

struct Counts {
  std::optional<uint64_t> cycles;
  std::optional<uint64_t> instructions;
  std::optional<uint64_t> counted_ns;  // the CPU time during which `cycles` was counted
  // If true, the counts exclude kernel mode but `counted_ns` does not, so the derived frequency is
  // a lower bound.
  bool user_mode_only = false;
};

// Counts the constructing thread and every thread started afterwards. If the kernel has no counters
// or denies access, every count is absent.
class CycleCounter : public Meter {
 public:
  explicit CycleCounter(const std::vector<CorePmu>& pmus);

  void Start() override;
  void Stop() override;
  // Returns the counts since the previous call.
  Counts ReadAndReset();

 private:
  struct Event {
    UniqueFd fd;
    EventReading last_reading;
  };

  void OpenEvents(const std::vector<CorePmu>& pmus);
  static std::optional<EventReading> ReadDeltaSum(std::vector<Event>& events);

  bool user_mode_only_ = false;
  std::vector<Event> cycles_;  // Group leaders: each also enables its instruction counter.
  std::vector<Event> instructions_;
};

}  // namespace paddock::runner
