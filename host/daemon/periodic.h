#pragma once

#include <spdlog/spdlog.h>

#include <chrono>
#include <cstdint>
#include <thread>

#include "common/base/status.h"

namespace paddock {

// Loops forever: calls `step` with the tick count, then sleeps for `interval`. Logs an error from
// `step` only if it differs from the previous status.
template <typename Step>
[[noreturn]] void RunPeriodically(std::chrono::milliseconds interval, Step step) {
  absl::Status previous_status;
  for (uint64_t tick = 0;; ++tick) {
    const absl::Status status = step(tick);
    if (!status.ok() && status != previous_status) spdlog::error("{}", GetMessage(status));
    previous_status = status;
    std::this_thread::sleep_for(interval);
  }
}

}  // namespace paddock
