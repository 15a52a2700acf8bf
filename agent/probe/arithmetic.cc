#include "agent/probe/arithmetic.h"

#include "agent/probe/slices.h"
#include "common/base/clock.h"

namespace paddock::probe {
namespace {

constexpr int kMaxPeakAttempts = 4;
// Android's governors sample the load every 4 to 20 ms, and need several samples to reach the
// maximum frequency.
constexpr int64_t kClockSampleNs = 20 * kNsPerMs;
constexpr int kMaxClockSamples = 20;
constexpr int kRequiredSteadySamples = 2;

}  // namespace

double SettleClock(double cap_ghz) {
  SliceTimer chain_timer(RunClockChain, kSliceNs);
  double ghz = 0;
  for (int sample = 0, steady_count = 0;
       sample < kMaxClockSamples && steady_count < kRequiredSteadySamples; ++sample) {
    chain_timer.Clear();
    const int64_t end_ns = NowNs() + kClockSampleNs;
    do {
      chain_timer.RunSlice();
    } while (NowNs() < end_ns);
    const double previous_ghz =
        std::exchange(ghz, chain_timer.GetUndisturbedRate() * kChainCyclesPerLoop);
    steady_count = ghz < 1.02 * previous_ghz && ghz > 0.85 * cap_ghz ? steady_count + 1 : 0;
  }
  return ghz;
}

Peak MeasurePeak(const PeakKernel& kernel) {
  SliceTimer chain_timer(RunClockChain, kSliceNs / 4);
  SliceTimer kernel_timer(kernel.run, kSliceNs);
  Peak peak;
  peak.set_type(kernel.type);
  peak.set_isa(kernel.isa);
  peak.set_disturbed(true);
  for (int attempt = 0; attempt < kMaxPeakAttempts && peak.disturbed(); ++attempt) {
    chain_timer.Clear();
    kernel_timer.Clear();
    while (kernel_timer.count() < kSlicesPerMeasurement) {
      chain_timer.RunSlice();
      kernel_timer.RunSlice();
    }
    const double gops = kernel_timer.GetUndisturbedRate() * kernel.ops_per_loop;
    // If the timing slices are steady but much slower than in an earlier attempt, then every slice
    // was disturbed.
    const bool is_undisturbed =
        kernel_timer.IsSteady() && chain_timer.IsSteady() && gops > 0.95 * peak.gops();
    if (!is_undisturbed && gops < peak.gops()) continue;
    peak.set_gops(gops);
    peak.set_ops_per_cycle(gops / (chain_timer.GetUndisturbedRate() * kChainCyclesPerLoop));
    peak.set_disturbed(!is_undisturbed);
  }
  return peak;
}

}  // namespace paddock::probe
