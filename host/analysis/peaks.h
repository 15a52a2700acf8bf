// Compares a probe's fp32 peaks with those of earlier probes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/domain/device_class.h"
#include "proto/result.pb.h"

namespace paddock {

// PeaksByKind and PeakHistory are keyed by the kind of core, which includes the clock lock method.
using PeaksByKind = std::map<std::string, double>;  // in 10^9 operations per second
struct ReferencePeaks {
  std::vector<double> own_gops;  // from the device's recent clean probes (see IsCleanProbe)
  // From the latest clean probe of each other device of the same class.
  std::vector<double> peer_gops;
};
using PeakHistory = std::map<std::string, ReferencePeaks>;

// The median of the cores' best fp32 peaks, for each kind of core that was measured.
PeaksByKind ComputePeaksByKind(const Result& result, const Device& device);

// Whether `result` is clean: no interference lowered its peaks, so it can be a reference for later
// probes.
bool IsCleanProbe(const Result& result);

// Adds LOW_PEAK for each core whose peak is below 80% of the median in `history`.
void CheckPeaks(const PeakHistory& history, const Device& device, Result* result);

// Clears each infinite or NaN field, or removes its row if the field is not optional.
void DropNonFinite(ProbeReport* report);

}  // namespace paddock
