// The parts of a comparison other than its ratio.
#pragma once

#include "proto/compare.pb.h"

namespace paddock {

// Adds the secondary metrics and, if both results have a profile, the operators. `comparison` must
// already have its ratio.
void AddMetricChanges(const Result& base, const Result& next, Comparison* comparison);

void AddOutputChanges(const Result& base, const Result& next, const Pairing& pairing,
                      Comparison* comparison);

// Adds a note for each measurement condition in which two stored results differ.
void AddConditionNotes(const Result& base, const Result& next, Comparison* comparison);

}  // namespace paddock
