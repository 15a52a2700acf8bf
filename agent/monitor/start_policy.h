// Start conditions and safety limits. docs/method.md explains the values.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "agent/sensors/vitals.h"
#include "common/base/status.h"
#include "proto/case.pb.h"

namespace paddock {

// Returns an ErrorCause::kSafetyLimit error if a reading exceeds a safety limit.
absl::Status CheckSafetyLimits(const Case& spec, const Vitals& vitals);

// Decides when one cooldown ends. The caller supplies the elapsed time and the readings.
class StartPolicy {
 public:
  using CapsKhz = std::map<uint32_t, double>;  // by the first CPU of each policy

  // State that persists across cooldowns. It can shorten a cooldown but never lengthens one.
  struct ThermalBaseline {
    // The idle temperature of a board that idles above the default start limit; 0 if unknown.
    double idle_cpu_c = 0;
    CapsKhz permanent_caps_khz;            // lowered caps that did not rise after the device cooled
    std::deque<std::string> charged_jobs;  // the latest jobs that have waited for charge
  };
  struct Reading {
    int64_t waited_ns = 0;
    Vitals vitals;
    std::optional<bool> charging;
    bool has_clock_limits = true;   // see HasReadableClockLimits
    bool is_throttled = false;      // a limit of a measured core is below its baseline cap
    CapsKhz lowered_caps_khz = {};  // the measured policies' caps that are below their maximum
  };
  struct Decision {
    bool may_start = false;
    std::string reason;  // the start condition that is not met, if any
  };

  StartPolicy(const Case& spec, ThermalBaseline* baseline, std::string job = "");
  Decision EvaluateReading(const Reading& reading);

 private:
  enum class HeatSource { kThermalStatus, kBattery, kClockLimit, kCpu };
  struct Overheating {
    HeatSource source;
    std::string message;
  };

  // Returns the first thermal start condition that `reading` does not meet.
  std::optional<Overheating> CheckOverheating(const Reading& reading);
  // Each method returns whether the cooldown must continue for the reason in its name.
  bool IsWaitingForCharge(const Reading& reading);
  bool IsWaitingForCapRelease(const Reading& reading);

  const Case& spec_;
  ThermalBaseline* const baseline_;
  const std::string job_;
  bool may_wait_for_charge_;
  int64_t timeout_ns_;
  CapsKhz last_caps_khz_;
  int64_t caps_changed_ns_ = 0;
  double min_cpu_c_ = 1000;
  int64_t min_cpu_at_ns_ = 0;
};

}  // namespace paddock
