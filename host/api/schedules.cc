#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "host/api/farm.h"
#include "host/jobs/admission.h"
#include "host/jobs/scheduled_jobs.h"
#include "host/store/schedule_store.h"
#include "host/store/wall_clock.h"

namespace paddock {
namespace {

constexpr size_t kMaxSchedulesPerProject = 200;

Schedule BuildScheduleSummary(StoredSchedule stored) {
  stored.schedule.mutable_request()->clear_cases();
  if (!stored.schedule.soak()) stored.schedule.set_next_at(FormatWallClock(stored.next_ms));
  return std::move(stored.schedule);
}

}  // namespace

absl::StatusOr<Schedule> FarmApi::AddSchedule(const Caller& caller, const Schedule& request) const {
  const JobRequest& job = request.request();
  if ((job.has_rounds() && job.rounds() == 0) || !job.lease().empty()) {
    return absl::InvalidArgumentError(
        "a scheduled job must end, so rounds must not be 0, and it cannot use a lease");
  }
  RETURN_IF_ERROR(CheckDevicesSpecified(caller, !job.on().empty()));
  RETURN_IF_ERROR(device_service_.GetSnapshot(caller, job.on()).status());
  RETURN_IF_ERROR(AdmitRequest(job, caller.project, store_, artifacts_).status());
  ASSIGN_OR_RETURN(const auto existing_schedules, paddock::ListSchedules(store_, caller.project));
  if (existing_schedules.size() >= kMaxSchedulesPerProject) {
    return absl::FailedPreconditionError(
        fmt::format("a project has at most {} schedules: remove one", kMaxSchedulesPerProject));
  }
  StoredSchedule stored{caller.ToSchedule(job)};
  stored.schedule.set_id(GenerateRandomHex(4));
  stored.schedule.set_daily_at(request.daily_at());
  stored.schedule.set_every_s(request.every_s());
  stored.schedule.set_soak(request.soak());
  ASSIGN_OR_RETURN(stored.next_ms, ComputeNextDueTimeMs(stored.schedule, GetWallClockMs()));
  RETURN_IF_ERROR(paddock::AddSchedule(store_, stored));
  return BuildScheduleSummary(std::move(stored));
}

absl::StatusOr<ScheduleList> FarmApi::ListSchedules(const Caller& caller,
                                                    const NoArguments& /*request*/) const {
  ASSIGN_OR_RETURN(auto schedules, paddock::ListSchedules(store_, caller.project));
  ScheduleList list;
  for (StoredSchedule& stored : schedules)
    *list.add_schedules() = BuildScheduleSummary(std::move(stored));
  return list;
}

absl::StatusOr<Schedule> FarmApi::RemoveSchedule(const Caller& caller, const Id& request) const {
  ASSIGN_OR_RETURN(const ScheduleList list, ListSchedules(caller, {}));
  const auto found = std::ranges::find(list.schedules(), request.id(), &Schedule::id);
  if (found == list.schedules().end()) {
    return absl::NotFoundError("no schedule has that id: run paddock schedule --list to list them");
  }
  RETURN_IF_ERROR(caller.CheckCanActFor(found->user()));
  RETURN_IF_ERROR(paddock::RemoveSchedule(store_, request.id()));
  return *found;
}

}  // namespace paddock
