#include "agent/energy/sensor_response.h"

#include <algorithm>

#include "common/base/clock.h"

namespace paddock {
namespace {

// The governor and the runtime also need time to reach a steady state.
constexpr int64_t kMinSettleNs = 500 * kNsPerMs;
constexpr int64_t kMinWindowNs = kNsPerS;
constexpr int kMinUpdatesPerWindow = 5;
// Assumed for a sensor without noise, whose updates are not observable.
constexpr int64_t kDefaultUpdatePeriodNs = kNsPerS;
// The fall time ends when this fraction of the power step remains. After twice the fall time, 1% of
// the step remains in a sensor that reports an exponential average.
constexpr double kFallTimeRemainder = 0.1;
// Noise can make a channel's power step appear larger than the step of the supply channel that
// includes it.
constexpr double kMinSupplyStepFraction = 0.8;

struct ChannelStep {
  const PowerChannel* channel = nullptr;
  double idle_watts = 0;
  double step_watts = 0;
};

// Selects the channel with the highest idle power among the channels whose power step is close to
// the largest. If the channels are nested, this selects the outermost one.
std::optional<ChannelStep> FindMainStep(const PowerRecording& recording, const TimeWindow& load,
                                        const TimeWindow& idle) {
  std::vector<ChannelStep> steps;
  for (const PowerChannel& channel : recording.channels) {
    const std::optional<double> load_watts = channel.ComputeMeanWatts(load.start_ns, load.end_ns);
    const std::optional<double> idle_watts = channel.ComputeMeanWatts(idle.start_ns, idle.end_ns);
    // The 0.1% margin excludes rounding errors in the means of a constant value.
    if (channel.is_in_total && load_watts && idle_watts && *load_watts > 1.001 * *idle_watts) {
      steps.push_back({&channel, *idle_watts, *load_watts - *idle_watts});
    }
  }
  if (steps.empty()) return std::nullopt;
  const double max_step_watts = std::ranges::max(steps, {}, &ChannelStep::step_watts).step_watts;
  std::erase_if(steps, [&](const ChannelStep& step) {
    return step.step_watts < kMinSupplyStepFraction * max_step_watts;
  });
  return std::ranges::max(steps, {}, &ChannelStep::idle_watts);
}

int64_t MeasureFallTimeNs(const ChannelStep& step, int64_t load_end_ns) {
  const double threshold_watts = step.idle_watts + kFallTimeRemainder * step.step_watts;
  int64_t fall_time_ns = 0;
  // An energy counter that stops advancing at idle has no sample below the threshold.
  for (const PowerSample& sample : step.channel->samples) {
    if (sample.end_ns <= load_end_ns) continue;
    fall_time_ns = sample.end_ns - load_end_ns;
    if (sample.watts <= threshold_watts) break;
  }
  return fall_time_ns;
}

}  // namespace

std::optional<SensorResponse> AnalyzeSensorResponse(const PowerRecording& recording,
                                                    const TimeWindow& load,
                                                    const TimeWindow& idle) {
  const std::optional<ChannelStep> step = FindMainStep(recording, load, idle);
  if (!step) return std::nullopt;
  const int64_t fall_time_ns = MeasureFallTimeNs(*step, load.end_ns);
  const int64_t period_ns = step->channel->update_period_ns.value_or(kDefaultUpdatePeriodNs);
  // Require 1.5 update periods instead of 2, to tolerate the jitter of polling.
  const bool has_two_updates = 3 * period_ns / 2 <= idle.GetDurationNs();
  if (load.end_ns + fall_time_ns > idle.start_ns || !has_two_updates) return std::nullopt;
  const int64_t settle_ns = std::max({kMinSettleNs, 2 * fall_time_ns, 2 * period_ns});
  return SensorResponse{
      step->channel->name,
      {settle_ns, std::max({kMinWindowNs, kMinUpdatesPerWindow * period_ns, settle_ns})}};
}

}  // namespace paddock
