// Estimates the energy for each unit of work, net of idle power. docs/energy.md has the method.
#pragma once

#include <string>
#include <vector>

#include "agent/energy/energy_cycle.h"
#include "common/base/status.h"
#include "common/stats/statistics.h"

namespace paddock {

struct EnergyEstimate {
  double joules_per_unit = 0;
  double margin_joules = 0;  // the half-width of the 95% interval for the random error
  Interval interval;         // also includes the bounds of the systematic errors
  double watts = 0;
  double idle_watts = 0;
  // Whether the net power still rises significantly within the windows.
  bool is_unsettled = false;
};

class EnergyEstimator {
 public:
  // Fails if a channel has no reading in a window, or the channels differ from an earlier batch's.
  absl::Status AddBatch(const CycleBatch& batch);

  // These two methods require at least two cycles.
  EnergyEstimate EstimateTotal() const { return Estimate(total_levels_); }
  EnergyEstimate EstimateChannel(size_t index) const { return Estimate(channel_levels_[index]); }

  const std::vector<std::string>& channel_names() const { return channel_names_; }
  const std::vector<LoadWindow>& loads() const { return loads_; }

 private:
  // The power in one cycle.
  struct CycleLevels {
    double load_watts = 0;
    double idle_watts = 0;
    double late_net_watts = 0;  // from only the second half of each window
  };

  EnergyEstimate Estimate(const std::vector<CycleLevels>& levels) const;

  std::vector<std::string> channel_names_;
  // loads_, total_levels_ and each vector in channel_levels_ have one element for each cycle.
  std::vector<LoadWindow> loads_;
  std::vector<CycleLevels> total_levels_;
  std::vector<std::vector<CycleLevels>> channel_levels_;  // by channel, then by cycle
};

}  // namespace paddock
