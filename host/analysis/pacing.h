// Computes the result fields for --sustain and --rate.
#pragma once

#include "proto/result.pb.h"

namespace paddock {

// A sustained case measures throttling, so a THROTTLED finding is replaced by the time to throttle.
void SummarizeSustained(const Raw& raw, Result* result);

void SummarizeFrames(const Raw& raw, double rate_hz, Result* result);

}  // namespace paddock
