// Code that is shared by the adapters for TensorFlow Lite's benchmark_model and for LiteRT's
// benchmark_model, which is derived from it.
#pragma once

#include <string_view>

#include "host/tools/flags.h"
#include "host/tools/log.h"

namespace paddock {

inline constexpr double kMsPerUs = 1e-3;

// The arguments for the model, the threads, the run counts and the pause.
ToolArguments BuildBenchmarkModelArguments(const Case& spec);

// Completes `latency` from the last line of statistics, if there is one. The mean in that line must
// equal the mean in `latency`, which may have been rounded by up to `rounding_ms`.
absl::Status ReadBenchmarkModelStatistics(const ToolLog& log, double rounding_ms, Latency* latency);

// Whether `log` is from LiteRT's benchmark_model rather than TensorFlow Lite's. The two programs
// have the same file name.
bool IsLitertBenchmarkLog(const ToolLog& log);

}  // namespace paddock
