// Energy in results, comparisons and history. docs/energy.md has the rules.
#pragma once

#include "proto/compare.pb.h"

namespace paddock {

// Validates the Energy that the agent reported, and adds the energy findings to `result`. The
// status of `result` must be final. Sets Energy.problem if a successful case requested energy but
// has no measurement.
void SummarizeEnergy(const Case& spec, Result* result);

// If `base` and `next` have energy from the same source, adds the change in energy and a note with
// its confidence interval. If the energy is not comparable, adds a note with the reason. Both
// results must be valid.
void AddEnergyChange(const Result& base, const Result& next, Comparison* comparison);

// Replaces the primary metric with joules per inference. Retains only the points that have the same
// energy source as the latest point with energy.
void ConvertToEnergySeries(Series* series);

}  // namespace paddock
