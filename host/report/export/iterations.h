#pragma once

#include <algorithm>

#include "proto/result.pb.h"

namespace paddock::cli::exports {

struct Iteration {
  int launch = 0;  // from 1
  const char* kind = "";
  bool is_measured = false;
  double start_ms = 0;
  double latency_ms = 0;
};

// Calls `visit` for each iteration, in launch order. Within a launch, the iterations of
// RawLaunch.dropped_start_ms come last.
template <typename Visitor>
void ForEachIteration(const Raw& raw, const Visitor& visit) {
  int launch_number = 0;
  for (const RawLaunch& launch : raw.launches()) {
    ++launch_number;
    for (int i = 0; i < std::min(launch.start_ms_size(), launch.latency_ms_size()); ++i) {
      const bool is_measured = static_cast<uint32_t>(i) >= launch.warmup_count();
      visit(Iteration{launch_number, is_measured ? "measured" : "warm-up", is_measured,
                      launch.start_ms(i), launch.latency_ms(i)});
    }
    const int dropped_count =
        std::min(launch.dropped_start_ms_size(), launch.dropped_latency_ms_size());
    for (int i = 0; i < dropped_count; ++i) {
      visit(Iteration{launch_number, "dropped", false, launch.dropped_start_ms(i),
                      launch.dropped_latency_ms(i)});
    }
  }
}

}  // namespace paddock::cli::exports
