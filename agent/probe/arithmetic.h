// Measures the frequency and peak throughput of the core that the calling thread is pinned to.
#pragma once

#include "agent/probe/kernels.h"
#include "proto/probe.pb.h"

namespace paddock::probe {

// Loads the core until its governor stops raising the frequency, and returns the frequency in GHz.
// Waits longer if the frequency is well below `cap_ghz`, because the governor may raise it again.
double SettleClock(double cap_ghz = 0);

// Alternates `kernel` with the loop that measures the frequency, so that drift does not affect the
// operations per cycle. Retries a few times if the timing samples vary too much.
Peak MeasurePeak(const PeakKernel& kernel);

}  // namespace paddock::probe
