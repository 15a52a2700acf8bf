// Validates a case. The CLI, the daemon and the agent all use it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/base/files.h"
#include "common/base/status.h"
#include "proto/case.pb.h"

namespace paddock {

inline constexpr uint32_t kMaxCasesInJob = 100'000;
inline constexpr uint32_t kMaxThreads = 1024;
inline constexpr uint32_t kMaxLaunches = 100'000;
inline constexpr uint32_t kMaxIterationsInCase = 5'000'000;
inline constexpr int kMaxFilesInCase = 1000;
inline constexpr size_t kMaxCaseBytes = 512 << 10;
inline constexpr double kMaxTimeoutS = 7 * 24 * 3600;
inline constexpr double kDefaultTimeoutS = 600;  // added to Case.sustain_s
inline constexpr uint32_t kDefaultSampleHz = 100;
inline constexpr uint32_t kDefaultRetries = 2;

inline uint32_t GetSustainedPairCount(const CompareOptions& options) {
  return options.has_pairs() ? options.pairs() : 3;
}

inline double GetCaseTimeoutS(const Case& spec) {
  if (spec.has_timeout_s()) return spec.timeout_s();
  if (!spec.has_base()) return kDefaultTimeoutS + spec.sustain_s();
  // Each sustained launch also waits for the device to cool.
  const double launch_s = spec.has_sustain_s() ? spec.sustain_s() + kDefaultTimeoutS : 0;
  return std::min(kMaxTimeoutS, kDefaultTimeoutS + spec.compare().budget_s() +
                                    2 * launch_s * GetSustainedPairCount(spec.compare()));
}

// Checks everything that needs neither a device nor file content. Does not check hashes.
absl::Status CheckCase(const Case& spec);

}  // namespace paddock
