#include "agent/monitor/start_policy.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "agent/sensors/vitals.h"
#include "common/base/clock.h"

namespace paddock {
namespace {

// Returns the wait time in seconds and the unmet start condition, if any.
std::pair<int, std::string> SimulateCooldown(const std::function<double(int)>& cpu_c_at,
                                             StartPolicy::ThermalBaseline* baseline) {
  const Case spec;
  StartPolicy policy(spec, baseline);
  for (int s = 0;; ++s) {
    StartPolicy::Reading reading{.waited_ns = s * kNsPerS};
    reading.vitals[kCpuC] = cpu_c_at(s);
    if (const auto verdict = policy.EvaluateReading(reading); verdict.may_start)
      return {s, verdict.reason};
  }
}

TEST(StartPolicy, CooldownEndsAtTargetPlateauOrTimeout) {
  using ::testing::HasSubstr;
  using ::testing::Pair;
  StartPolicy::ThermalBaseline baseline;
  EXPECT_THAT(SimulateCooldown([](int) { return 35; }, &baseline), Pair(0, ""));
  EXPECT_THAT(SimulateCooldown([](int s) { return 80 - s; }, &baseline), Pair(30, ""));
  EXPECT_THAT(SimulateCooldown([](int s) { return 99 - s / 10.0; }, &baseline),
              Pair(180, HasSubstr("81 C")));
  EXPECT_THAT(SimulateCooldown([](int) { return 85; }, &baseline), Pair(15, HasSubstr("85 C")));
  EXPECT_THAT(SimulateCooldown([](int s) { return std::min(55 + 5 * s, 95); }, &baseline),
              Pair(180, HasSubstr("95 C")));
  // A board that idles at 60 C causes only one cooldown wait.
  EXPECT_THAT(SimulateCooldown([](int) { return 60; }, &baseline), Pair(15, ""));
  EXPECT_THAT(SimulateCooldown([](int) { return 61; }, &baseline), Pair(0, ""));
}

TEST(StartPolicy, WaitsForChargeOnlyWhileCharging) {
  const Case spec;
  StartPolicy::ThermalBaseline baseline;
  StartPolicy::Reading reading{.charging = true};
  reading.vitals[kChargePercent] = 15;
  EXPECT_FALSE(StartPolicy(spec, &baseline).EvaluateReading(reading).may_start);
  reading.charging = false;
  EXPECT_TRUE(StartPolicy(spec, &baseline).EvaluateReading(reading).may_start);
}

}  // namespace
}  // namespace paddock
