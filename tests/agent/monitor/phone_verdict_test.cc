// The throttling and cooldown rules for phones, with injected readings and times.
#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <string>

#include "agent/monitor/baseline_cap.h"
#include "agent/monitor/effective_clock_detector.h"
#include "agent/monitor/start_policy.h"
#include "agent/monitor/throttle_detector.h"
#include "agent/sensors/sensors.h"
#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

Vitals MakeVitals(std::initializer_list<std::pair<Vital, double>> values) {
  Vitals vitals;
  for (const auto& [vital, value] : values) vitals[vital] = value;
  return vitals;
}

bool IsPolicyThrottled(const PolicyLimits& limits, const Vitals& vitals) {
  return ThrottleDetector(CpuSet::FromRange({7}), ComputeBaselineCapKhz(limits, vitals))
      .DetectThrottling(
          {.cap_khz = limits.cap_khz, .hardware_limit_khz = limits.hardware_limit_khz}, vitals)
      .has_value();
}

TEST(BaselineCap, LowCapIsThrottlingOnlyOnWarmDevice) {
  const PolicyLimits capped{5e5, 3e6, 5e5, 2.5e6, std::nullopt};
  const PolicyLimits uncapped{5e5, 3e6, 5e5, 3e6, std::nullopt};
  for (const Vitals& warm :
       {MakeVitals({{kSkinC, 37.5}, {kCpuC, 42}, {kThermalStatus, 0}}),
        MakeVitals({{kSkinC, 35.2}}), MakeVitals({{kThermalStatus, 1}}), MakeVitals({{kCpuC, 85}}),
        MakeVitals({{kCpuC, 40}, {kBatteryC, 36}}), MakeVitals({{kBatteryC, 31}})}) {
    EXPECT_TRUE(IsPolicyThrottled(capped, warm));
    EXPECT_FALSE(IsPolicyThrottled(uncapped, warm));
  }
  for (const Vitals& cool : {MakeVitals({{kSkinC, 33}, {kCpuC, 45}, {kBatteryC, 36}}),
                             MakeVitals({{kBatteryC, 26}}), Vitals()}) {
    EXPECT_FALSE(IsPolicyThrottled(capped, cool));
  }
}

TEST(BaselineCap, ExternalLockIsTrustedUnlessDeviceIsHot) {
  const PolicyLimits locked{5e5, 3e6, 1.5e6, 1.5e6, std::nullopt};
  EXPECT_FALSE(IsPolicyThrottled(locked, MakeVitals({{kSkinC, 36}})));
  EXPECT_TRUE(IsPolicyThrottled(locked, MakeVitals({{kCpuC, 85}})));
}

TEST(BaselineCap, HardwareLimitCountsOnlyBelowCap) {
  EXPECT_TRUE(IsPolicyThrottled({5e5, 3e6, 5e5, 3e6, 2e6}, {}));
  EXPECT_TRUE(IsPolicyThrottled({5e5, 3e6, 5e5, std::nullopt, 2e6}, {}));
  EXPECT_FALSE(IsPolicyThrottled({5e5, 3e6, 5e5, 1.8e6, 2e6}, {}));
}

TEST(BaselineCap, CpuLimitsDoNotCoverAcceleratorsOrOtherPolicies) {
  const testing::TempDirectory root;
  root.Write("sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq", "2000000\n");
  const CpuSet cpus = CpuSet::FromRange({0, 1});
  const SensorSet sensors = FindSensors(SystemFiles(root.path()), Device(), cpus);
  Case spec;
  EXPECT_TRUE(HasReadableClockLimits(spec, CpuSet::FromRange({0}), sensors.policies));
  EXPECT_FALSE(HasReadableClockLimits(spec, cpus, sensors.policies));
  spec.set_accelerator("gpu");
  EXPECT_FALSE(HasReadableClockLimits(spec, CpuSet::FromRange({0}), sensors.policies));
}

// Runs blocks of 100 ms: the first at `first_ghz`, and five more at 2 GHz. The governor requests
// 3 GHz.
bool DetectsEffectiveClockDrop(double first_ghz, double skin_c, bool is_user_mode_only,
                               size_t cpu_count = 1) {
  EffectiveClockDetector detector(cpu_count);
  bool is_throttled = false;
  for (const double ghz : {first_ghz, 2.0, 2.0, 2.0, 2.0, 2.0}) {
    is_throttled |=
        detector
            .DetectThrottling({ghz * 1e8, 100 * kNsPerMs, 100 * kNsPerMs, is_user_mode_only, 3e6},
                              MakeVitals({{kSkinC, skin_c}}))
            .has_value();
  }
  return is_throttled;
}

TEST(EffectiveClockDetector, RequiresBusyWarmCoresAndComparableClock) {
  EXPECT_TRUE(DetectsEffectiveClockDrop(3, 38, true));
  EXPECT_TRUE(DetectsEffectiveClockDrop(2, 38, false));
  EXPECT_FALSE(DetectsEffectiveClockDrop(2, 38, true));
  EXPECT_FALSE(DetectsEffectiveClockDrop(3, 28, false));
  EXPECT_FALSE(DetectsEffectiveClockDrop(3, 38, false, /*cpu_count=*/2));
}

// Returns the duration of a cooldown in seconds.
int SimulatePhoneCooldown(StartPolicy::ThermalBaseline* baseline,
                          const std::function<void(int, StartPolicy::Reading*)>& update_reading,
                          const std::string& job = "") {
  const Case spec;
  StartPolicy policy(spec, baseline, job);
  for (int s = 0;; ++s) {
    StartPolicy::Reading reading{.waited_ns = s * kNsPerS, .vitals = MakeVitals({{kSkinC, 30}})};
    update_reading(s, &reading);
    if (policy.EvaluateReading(reading).may_start) return s;
  }
}

TEST(PhoneCooldown, StatusDelaysStartOnlyIfSevereOrLimitsAreUnreadable) {
  const auto simulate_status = [](double status, bool has_clock_limits) {
    StartPolicy::ThermalBaseline baseline;
    return SimulatePhoneCooldown(&baseline, [&](int s, StartPolicy::Reading* reading) {
      reading->vitals[kThermalStatus] = s < 40 ? status : 0;
      reading->has_clock_limits = has_clock_limits;
    });
  };
  EXPECT_EQ(simulate_status(2, true), 0);
  EXPECT_EQ(simulate_status(3, true), 40);
  EXPECT_EQ(simulate_status(1, false), 40);
}

TEST(PhoneCooldown, WaitsForStepwiseReleaseWhateverTheAgentObserved) {
  // The phone is cool after 20 s, and then raises its cap every 7 s.
  const auto release_cap = [](int s, StartPolicy::Reading* reading) {
    reading->is_throttled = s < 20;
    const int released_steps = std::max(s - 20, 0) / 7;
    if (released_steps < 3) reading->lowered_caps_khz[8] = 2.5e6 + 1e5 * released_steps;
  };
  StartPolicy::ThermalBaseline baseline;
  EXPECT_EQ(SimulatePhoneCooldown(&baseline, release_cap), 41);
  EXPECT_EQ(SimulatePhoneCooldown(&baseline, [](int, StartPolicy::Reading*) {}), 0);
  EXPECT_EQ(SimulatePhoneCooldown(&baseline, release_cap), 41);
}

TEST(PhoneCooldown, PermanentCapDelaysOnlyFirstCase) {
  const auto keep_cap = [](int, StartPolicy::Reading* reading) {
    reading->lowered_caps_khz[8] = 2e6;
  };
  StartPolicy::ThermalBaseline baseline;
  EXPECT_EQ(SimulatePhoneCooldown(&baseline, keep_cap), 8);
  EXPECT_EQ(SimulatePhoneCooldown(&baseline, keep_cap), 0);
}

TEST(PhoneCooldown, InterleavedJobsEachWaitForChargeOnce) {
  const auto keep_charge = [](int, StartPolicy::Reading* reading) {
    reading->vitals[kChargePercent] = 15;
  };
  StartPolicy::ThermalBaseline baseline;
  for (const int expected_s : {180, 0}) {
    EXPECT_EQ(SimulatePhoneCooldown(&baseline, keep_charge, "a"), expected_s);
    EXPECT_EQ(SimulatePhoneCooldown(&baseline, keep_charge, "b"), expected_s);
  }
}

}  // namespace
}  // namespace paddock
