#include "agent/energy/energy_estimator.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/base/clock.h"

namespace paddock {
namespace {

// Adjacent cycles share an idle window, which raises the variance of their mean by a factor from 1
// (all noise is in the loads) to 2 (all noise is in the idle windows).
constexpr double kSharedIdleVarianceFactor = 1.5;
// The fraction of a power step that the sensor's lag can still hide after the settling time. This
// error is the same in every cycle.
constexpr double kResidualLagFraction = 0.01;
constexpr double kMaxSettledRiseFraction = 0.03;

struct LoadAndIdle {
  double load_watts = 0;
  double idle_watts = 0;
};

// Interpolates the idle power to the time of the load, which cancels linear drift.
std::optional<LoadAndIdle> ComputeCyclePower(const PowerChannel& channel, const CycleBatch& batch,
                                             size_t cycle_index, bool uses_second_halves) {
  std::array<TimeWindow, 3> windows = {batch.idle_windows[cycle_index],
                                       batch.loads[cycle_index].window,
                                       batch.idle_windows[cycle_index + 1]};
  std::array<double, 3> watts{};
  for (size_t index = 0; index < windows.size(); ++index) {
    TimeWindow& window = windows[index];
    if (uses_second_halves) window.start_ns = window.GetMidpointNs();
    const std::optional<double> mean = channel.ComputeMeanWatts(window.start_ns, window.end_ns);
    if (!mean) return std::nullopt;
    watts[index] = *mean;
  }
  const double fraction = NsToMs(windows[1].GetMidpointNs() - windows[0].GetMidpointNs()) /
                          NsToMs(windows[2].GetMidpointNs() - windows[0].GetMidpointNs());
  return LoadAndIdle{watts[1], std::lerp(watts[0], watts[2], fraction)};
}

double ComputeCycleMargin(const std::vector<double>& values) {
  const double mean = ComputeMean(values);
  const auto count = static_cast<double>(values.size());
  double variance = 0;
  for (const double value : values) variance += (value - mean) * (value - mean) / (count - 1);
  return ComputeStudentTCriticalValue(0.05, values.size() - 1) *
         std::sqrt(kSharedIdleVarianceFactor * variance / count);
}

}  // namespace

absl::Status EnergyEstimator::AddBatch(const CycleBatch& batch) {
  const std::vector<PowerChannel>& channels = batch.recording.channels;
  if (loads_.empty()) {
    for (const PowerChannel& channel : channels) channel_names_.push_back(channel.name);
    channel_levels_.resize(channels.size());
  }
  if (!std::ranges::equal(channels, channel_names_, {}, &PowerChannel::name)) {
    return absl::UnavailableError(
        "the set of power channels changed during the measurement: run the case again");
  }
  for (size_t cycle_index = 0; cycle_index < batch.loads.size(); ++cycle_index) {
    CycleLevels total;
    for (size_t channel_index = 0; channel_index < channels.size(); ++channel_index) {
      const PowerChannel& channel = channels[channel_index];
      const auto power = ComputeCyclePower(channel, batch, cycle_index, false);
      if (!power) {
        return absl::UnavailableError(fmt::format(
            "the power channel {} stopped reporting during the measurement: run the case again",
            channel.name));
      }
      const LoadAndIdle late_power =
          ComputeCyclePower(channel, batch, cycle_index, true).value_or(*power);
      const double late_net_watts = late_power.load_watts - late_power.idle_watts;
      channel_levels_[channel_index].push_back(
          {power->load_watts, power->idle_watts, late_net_watts});
      if (!channel.is_in_total) continue;
      total.load_watts += power->load_watts;
      total.idle_watts += power->idle_watts;
      total.late_net_watts += late_net_watts;
    }
    total_levels_.push_back(total);
    loads_.push_back(batch.loads[cycle_index]);
  }
  return absl::OkStatus();
}

EnergyEstimate EnergyEstimator::Estimate(const std::vector<CycleLevels>& levels) const {
  EnergyEstimate estimate;
  std::vector<double> energies_j;
  std::vector<double> rises_j;
  double overhead_fraction = 0;
  const auto cycle_count = static_cast<double>(levels.size());
  for (size_t index = 0; index < levels.size(); ++index) {
    const CycleLevels& level = levels[index];
    const double window_ms = NsToMs(loads_[index].window.GetDurationNs());
    const double seconds_per_unit = window_ms / 1000 / loads_[index].work.unit_count;
    const double net_watts = level.load_watts - level.idle_watts;
    energies_j.push_back(net_watts * seconds_per_unit);
    rises_j.push_back((level.late_net_watts - net_watts) * seconds_per_unit);
    estimate.watts += level.load_watts / cycle_count;
    estimate.idle_watts += level.idle_watts / cycle_count;
    overhead_fraction +=
        std::max(1 - NsToMs(loads_[index].work.busy_ns) / window_ms, 0.0) / cycle_count;
  }
  const double mean_j = ComputeMean(energies_j);
  const double rise_j = ComputeMean(rises_j);
  estimate.joules_per_unit = mean_j;
  estimate.margin_joules = ComputeCycleMargin(energies_j);
  estimate.is_unsettled =
      rise_j > std::max(kMaxSettledRiseFraction * mean_j, ComputeCycleMargin(rises_j));
  const double half_width_j = estimate.margin_joules + kResidualLagFraction * std::abs(mean_j);
  // The power during the agent's overhead is between 0 and the workload's power.
  const double overhead_j = overhead_fraction * std::max(mean_j - half_width_j, 0.0);
  estimate.interval = {mean_j - half_width_j - overhead_j,
                       mean_j + half_width_j + std::max(rise_j, 0.0)};
  return estimate;
}

}  // namespace paddock
