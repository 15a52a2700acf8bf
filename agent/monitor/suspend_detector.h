#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>

#include "agent/device/system_files.h"
#include "common/base/clock.h"

namespace paddock {

// Detects a system suspend since construction. The monotonic clock stops during a suspend, so the
// measured times do not show it, but caches are cold and frequencies low afterwards.
class SuspendDetector {
 public:
  explicit SuspendDetector(const SystemFiles* system) : system_(*system) {}

  // Compares CLOCK_BOOTTIME with CLOCK_MONOTONIC. It is cheap enough to call for every sample.
  std::optional<std::string> CheckClocks() const {
    const int64_t suspended_ns = ReadSuspendedTime().min_ns - initial_suspended_ns_;
    if (suspended_ns < kNsPerMs) return std::nullopt;
    return fmt::format("the device was suspended for {:.0f} ms{}", NsToMs(suspended_ns), kRemedy);
  }

  // Reads the kernel's suspend counter, which also covers short or untimed suspends.
  std::optional<std::string> CheckCount() const {
    if (!initial_suspend_count_ || ReadSuspendCount() <= initial_suspend_count_) {
      return std::nullopt;
    }
    return std::string("the kernel counted a suspend") + kRemedy;
  }

 private:
  static constexpr const char* kRemedy = ": connect a phone by USB, or keep its screen on";

  struct Bounds {
    int64_t min_ns;
    int64_t max_ns;
  };
  // Returns a lower and an upper bound, since the thread can be preempted between the clock reads.
  static Bounds ReadSuspendedTime() {
    const int64_t before_ns = NowNs();
    const int64_t boot_ns = NowNs(CLOCK_BOOTTIME);
    return {boot_ns - NowNs(), boot_ns - before_ns};
  }
  std::optional<int64_t> ReadSuspendCount() const {
    return system_.ReadNumber("/sys/power/suspend_stats/success");
  }

  const SystemFiles& system_;
  const int64_t initial_suspended_ns_ = ReadSuspendedTime().max_ns;
  const std::optional<int64_t> initial_suspend_count_ = ReadSuspendCount();
};

}  // namespace paddock
