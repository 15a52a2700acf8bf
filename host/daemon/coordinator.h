#pragma once

#include <cstdint>

#include "host/base/config.h"
#include "host/base/loop.h"
#include "host/fleet/fleet.h"
#include "host/scheduler/activity_tracker.h"
#include "host/scheduler/scheduler.h"
#include "host/store/store.h"

namespace paddock {

// Synchronizes this host with the store: sends its heartbeat, publishes its devices, passes queued
// tasks and cancellations to the scheduler, and fails over the tasks of offline devices.
class Coordinator {
 public:
  Coordinator(const Config& config, Loop& loop, Store& store, Fleet& fleet, Scheduler& scheduler,
              ActivityTracker& activity_tracker)
      : config_(config),
        loop_(loop),
        store_(store),
        fleet_(fleet),
        scheduler_(scheduler),
        activity_tracker_(activity_tracker) {}

  // Call on a dedicated thread.
  [[noreturn]] void Run();

 private:
  absl::Status RunOnce(uint64_t tick);

  const Config& config_;
  Loop& loop_;
  Store& store_;
  Fleet& fleet_;
  Scheduler& scheduler_;
  ActivityTracker& activity_tracker_;
  uint64_t seen_change_count_ = 0;
  int64_t last_heartbeat_ms_ = 0;
  int64_t stable_since_ms_ = 0;  // the end of the last gap in this host's heartbeats
};

}  // namespace paddock
