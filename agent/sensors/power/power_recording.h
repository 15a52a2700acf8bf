// Power over time, and its conversion from sensor readings. Times are on the clock of NowNs().
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace paddock {

struct RawReading {
  int64_t at_ns = 0;
  double value = 0;
};

// The power that a sensor reported at `end_ns` for the preceding `duration_ns`.
struct PowerSample {
  int64_t end_ns = 0;
  int64_t duration_ns = 0;
  double watts = 0;
};

// One rail, domain or battery.
struct PowerChannel {
  // Returns the mean of the samples that end in (`start_ns`, `end_ns`], or nullopt if the sensor
  // was not read in that interval.
  std::optional<double> ComputeMeanWatts(int64_t start_ns, int64_t end_ns) const;

  std::string name;
  bool is_in_total = true;  // false if it overlaps other channels
  bool is_counter = false;  // a counter has no sample while its value is constant
  int64_t first_reading_ns = 0;
  int64_t last_reading_ns = 0;
  std::optional<int64_t> update_period_ns;  // absent if the value changed too few times
  std::vector<PowerSample> samples;         // in time order
};

struct PowerRecording {
  std::vector<PowerChannel> channels;
  // If true, any channel may include any other, so the channels must not be added.
  bool has_unknown_topology = false;
};

// Converts readings of power, in time order. Sample N has the value of reading N + 1.
PowerChannel ConvertPowerReadings(std::string name, std::span<const RawReading> readings,
                                  double watts_per_unit);

// Converts readings of an energy counter, in microjoules and in time order. The counter wraps at
// `range_uj`. Omits an interval in which the counter was reset.
PowerChannel ConvertEnergyReadings(std::string name, std::span<const RawReading> readings,
                                   std::optional<double> range_uj);

}  // namespace paddock
