// Submits automatic jobs: schedules, soak tests and health checks. These functions block.
#pragma once

#include "host/base/config.h"
#include "host/jobs/job_service.h"
#include "proto/lab.pb.h"

namespace paddock {

// Returns the first due time after `now_ms`. Returns INVALID_ARGUMENT if `schedule` does not have
// exactly one valid recurrence rule.
absl::StatusOr<int64_t> ComputeNextDueTimeMs(const Schedule& schedule, int64_t now_ms);

absl::Status SubmitDueSchedules(Store& store, const DeviceService& device_service,
                                const JobService& job_service);
absl::Status SubmitHealthChecks(Store& store, const Artifacts& artifacts, const Config& config);

}  // namespace paddock
