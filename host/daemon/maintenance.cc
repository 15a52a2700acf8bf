#include "host/daemon/maintenance.h"

#include "common/base/clock.h"
#include "common/case/case_files.h"
#include "host/daemon/periodic.h"
#include "host/jobs/scheduled_jobs.h"
#include "host/store/artifact_index.h"
#include "host/store/baselines.h"
#include "host/store/device_store.h"
#include "host/store/retention.h"
#include "host/store/schedule_store.h"
#include "host/store/wall_clock.h"

namespace paddock {
namespace {

constexpr int64_t kMsPerDay = 86'400'000;

}  // namespace

void MaintenanceLoop::Run() {
  RunPeriodically(std::chrono::seconds(1), [this](uint64_t tick) { return RunOnce(tick); });
}

absl::Status MaintenanceLoop::RunOnce(uint64_t tick) {
  absl::Status status = job_service_.StartWaitingJobs();
  // Submit health checks before soak jobs occupy the idle devices.
  status.Update(SubmitHealthChecks(store_, artifacts_, config_));
  status.Update(SubmitDueSchedules(store_, device_service_, job_service_));
  if (tick % 3600 == 0) status.Update(ApplyRetention());
  if (tick % 60 != 0) return status;
  status.Update(PruneQueues(store_));
  ASSIGN_OR_RETURN(has_scheduled_work_, HasScheduledWork(store_));
  return status;
}

absl::Status MaintenanceLoop::ApplyRetention() const {
  artifacts_.RemoveStaleFiles();
  for (size_t pruned_count = config_.raw_retention_days; pruned_count > 0;) {
    ASSIGN_OR_RETURN(pruned_count, PruneEvents(store_, GetWallClockMs() -
                                                           config_.raw_retention_days * kMsPerDay));
  }
  if (config_.file_retention_days == 0) return absl::OkStatus();
  // Retain the files of schedules and current baselines, regardless of when they last ran.
  const auto mark_files_used = [this](const std::string& project, const Case& spec) {
    absl::Status status;
    ForEachFile(spec, [&](const FileRef& file) {
      status.Update(TouchIndexedFile(store_, {project, file.sha256()}).status());
    });
    return status;
  };
  ASSIGN_OR_RETURN(std::vector<StoredSchedule> schedules, ListSchedules(store_, ""));
  for (StoredSchedule& stored : schedules) {
    for (Case& spec : *stored.schedule.mutable_request()->mutable_cases()) {
      for (const Case* side : GetComparisonSides(spec)) {
        RETURN_IF_ERROR(mark_files_used(stored.schedule.project(), *side));
      }
    }
  }
  RETURN_IF_ERROR(ForEachCurrentBaseline(store_, mark_files_used));
  return artifacts_.Prune(GetWallClockMs() - config_.file_retention_days * kMsPerDay);
}

}  // namespace paddock
