#pragma once

#include "common/base/status.h"
#include "proto/result.pb.h"

namespace paddock {

void AddFinding(Finding::Code code, const std::string& detail, Result* result);

// Clears all measurements. Partial data from a failed or skipped workload is not reported.
void DropMeasurements(Result* result);

void MarkResultFailed(const absl::Status& status, Result* result);

// Appends the findings derived from `result` to those that the agent reported, and sets `valid`.
void EvaluateValidity(const Case& spec, const Device& device, Result* result);

bool IsInvalidating(const Finding& finding);

// Whether a device condition invalidated `result`, as opposed to the workload. If so, a retry may
// succeed.
bool HasRetryableFinding(const Result& result);

}  // namespace paddock
