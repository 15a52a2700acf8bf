#include "agent/settings/fixed_performance.h"

#include <algorithm>

#include "agent/process/error_cause.h"
#include "agent/settings/cpufreq_lock.h"
#include "common/base/text.h"

namespace paddock {
namespace {

constexpr const char* kFixedModeEntry = "fixed-performance-mode";
// The vendor's service applies the mode asynchronously, after `cmd` returns.
constexpr int64_t kModeSettleNs = 50 * kNsPerMs;
constexpr int kMaxModeCheckCount = 10;

absl::Status SetFixedMode(const char* enabled, const StopSignal& stop) {
  ASSIGN_OR_RETURN(const std::string output,
                   RunPowerCommand({"set-fixed-performance-mode-enabled", enabled}, stop));
  // Success prints nothing; old Android versions print an error but exit with status 0.
  if (output.empty()) return absl::OkStatus();
  return MakeTypedError(ErrorCause::kRejected,
                        "cmd power failed: " + EscapeControlCharacters(output.substr(0, 200)));
}

}  // namespace

absl::Status EnterFixedPerformance(const std::vector<Cpufreq>& policies, Journal* journal,
                                   const StopSignal& stop) {
  RETURN_IF_ERROR(journal->RecordEntry(kFixedModeEntry));
  const absl::Status status = SetFixedMode("true", stop);
  // Only an explicit rejection proves that there is nothing to undo.
  if (const ErrorCause cause = GetErrorCause(status);
      cause == ErrorCause::kRejected || cause == ErrorCause::kProgramNotFound) {
    journal->EraseEntry(kFixedModeEntry);
  }
  RETURN_IF_ERROR(status);
  // Some power HALs accept the mode and ignore it. A change of the limits does not prove that the
  // mode is active, since an input boost also changes them.
  const auto is_fixed = [](const Cpufreq& policy) {
    const std::optional<ClockLimits> limits = policy.ReadCurrentLimits();
    return limits && limits->floor_khz == limits->cap_khz;
  };
  for (int check_count = 1;; ++check_count) {
    RETURN_IF_ERROR(stop.Sleep(kModeSettleNs));
    const auto unfixed_policy = std::find_if_not(policies.begin(), policies.end(), is_fixed);
    if (unfixed_policy == policies.end()) return absl::OkStatus();
    if (check_count == kMaxModeCheckCount) {
      return absl::FailedPreconditionError("enabling it had no effect, or did not fix the clock: " +
                                           DescribeLimits(*unfixed_policy));
    }
  }
}

absl::Status ExitFixedPerformance(Journal* journal, const StopSignal& stop) {
  if (!journal->FindEntry(kFixedModeEntry)) return absl::OkStatus();
  RETURN_IF_ERROR(SetFixedMode("false", stop));
  journal->EraseEntry(kFixedModeEntry);
  stop.Sleep(kModeSettleNs).IgnoreError();
  return absl::OkStatus();
}

}  // namespace paddock
