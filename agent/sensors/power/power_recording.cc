#include "agent/sensors/power/power_recording.h"

#include <algorithm>

namespace paddock {
namespace {

// One step of the load can change a noiseless sensor's value twice, regardless of its update
// period.
constexpr size_t kMinUpdateIntervalCount = 3;

std::vector<RawReading> SelectChangedReadings(std::span<const RawReading> readings) {
  std::vector<RawReading> changes;
  for (size_t index = 1; index < readings.size(); ++index) {
    if (readings[index].value != readings[index - 1].value) changes.push_back(readings[index]);
  }
  return changes;
}

// Uses the lower quartile, because an update that repeats the previous value is not observable.
std::optional<int64_t> EstimateUpdatePeriodNs(const std::vector<RawReading>& changes) {
  if (changes.size() <= kMinUpdateIntervalCount) return std::nullopt;
  std::vector<int64_t> intervals_ns;
  for (size_t index = 1; index < changes.size(); ++index) {
    intervals_ns.push_back(changes[index].at_ns - changes[index - 1].at_ns);
  }
  std::sort(intervals_ns.begin(), intervals_ns.end());
  return intervals_ns[intervals_ns.size() / 4];
}

PowerChannel CreatePowerChannel(std::string name, std::span<const RawReading> readings) {
  PowerChannel channel{.name = std::move(name)};
  if (readings.empty()) return channel;
  channel.first_reading_ns = readings.front().at_ns;
  channel.last_reading_ns = readings.back().at_ns;
  channel.update_period_ns = EstimateUpdatePeriodNs(SelectChangedReadings(readings));
  return channel;
}

}  // namespace

std::optional<double> PowerChannel::ComputeMeanWatts(int64_t start_ns, int64_t end_ns) const {
  double weighted_sum = 0;
  double total_ns = 0;
  for (auto sample = std::ranges::upper_bound(samples, start_ns, {}, &PowerSample::end_ns);
       sample != samples.end() && sample->end_ns <= end_ns; ++sample) {
    weighted_sum += sample->watts * static_cast<double>(sample->duration_ns);
    total_ns += static_cast<double>(sample->duration_ns);
  }
  if (total_ns > 0) return weighted_sum / total_ns;
  const int64_t midpoint_ns = start_ns + (end_ns - start_ns) / 2;
  const bool was_read = first_reading_ns <= midpoint_ns && midpoint_ns <= last_reading_ns;
  return is_counter && was_read ? std::optional(0.0) : std::nullopt;
}

PowerChannel ConvertPowerReadings(std::string name, std::span<const RawReading> readings,
                                  double watts_per_unit) {
  PowerChannel channel = CreatePowerChannel(std::move(name), readings);
  for (size_t index = 1; index < readings.size(); ++index) {
    const RawReading& reading = readings[index];
    channel.samples.push_back(
        {reading.at_ns, reading.at_ns - readings[index - 1].at_ns, reading.value * watts_per_unit});
  }
  return channel;
}

PowerChannel ConvertEnergyReadings(std::string name, std::span<const RawReading> readings,
                                   std::optional<double> range_uj) {
  PowerChannel channel = CreatePowerChannel(std::move(name), readings);
  channel.is_counter = true;
  // Only a reading that differs from its predecessor has a known update time.
  const std::vector<RawReading> changes = SelectChangedReadings(readings);
  for (size_t index = 1; index < changes.size(); ++index) {
    const int64_t duration_ns = changes[index].at_ns - changes[index - 1].at_ns;
    double energy_uj = changes[index].value - changes[index - 1].value;
    if (range_uj && energy_uj < -*range_uj / 2) energy_uj += *range_uj;
    if (energy_uj < 0 || duration_ns <= 0) continue;
    channel.samples.push_back(
        {changes[index].at_ns, duration_ns, 1000 * energy_uj / static_cast<double>(duration_ns)});
  }
  return channel;
}

}  // namespace paddock
