#include "host/jobs/scheduled_jobs.h"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "common/base/text.h"
#include "host/jobs/admission.h"
#include "host/scheduler/host_errors.h"
#include "host/store/device_store.h"
#include "host/store/job_store.h"
#include "host/store/queue_store.h"
#include "host/store/schedule_store.h"
#include "host/store/wall_clock.h"

namespace paddock {
namespace {

constexpr double kMinDeviceWaitS = 120;
constexpr double kMaxSchedulePeriodS = 366 * 24 * 3600;

Submitter GetSubmitter(const StoredSchedule& stored) {
  Submitter submitter = Submitter::FromSchedule(stored.schedule);
  submitter.source_job = stored.source_job;
  return submitter;
}

struct ScheduleRun {
  std::optional<Job> job;   // the last job that was submitted
  bool is_skipped = false;  // the schedule's previous job is unfinished
};

absl::StatusOr<ScheduleRun> SubmitScheduledJob(Store& store, const JobService& job_service,
                                               const StoredSchedule& stored) {
  const Schedule& schedule = stored.schedule;
  if (!schedule.last_job().empty()) {
    ASSIGN_OR_RETURN(const Job last_job, GetJob(store, schedule.last_job()));
    if (last_job.finished_at().empty()) return ScheduleRun{.is_skipped = true};
  }
  JobRequest request = schedule.request();
  // Allow time for device discovery, because the daemon may have just started.
  request.set_wait_s(std::max<double>(request.wait_s(), kMinDeviceWaitS));
  // The key prevents duplicate jobs: every host submits a due schedule, and a host may crash before
  // it advances the schedule.
  request.set_idempotency_key(fmt::format("schedule {} at {}", schedule.id(), stored.next_ms));
  ASSIGN_OR_RETURN(Job job, job_service.SubmitJob(GetSubmitter(stored), request));
  return ScheduleRun{std::move(job)};
}

// Submits one random case to each idle device of this host.
absl::StatusOr<ScheduleRun> SubmitSoakJobs(Store& store, const DeviceService& device_service,
                                           const JobService& job_service,
                                           const StoredSchedule& stored) {
  const Schedule& schedule = stored.schedule;
  const Submitter submitter = GetSubmitter(stored);
  ASSIGN_OR_RETURN(
      const FarmSnapshot snapshot,
      device_service.GetSnapshot(submitter, schedule.request().on(), /*wait_for_discovery=*/false));
  ASSIGN_OR_RETURN(const DeviceChoice choice,
                   ChooseDevices(snapshot.selectors, snapshot.devices, snapshot.adb_problem));
  ASSIGN_OR_RETURN(const std::vector<Device> busy_devices, ListDevicesWithTasks(store));
  std::random_device random;
  std::optional<Job> last_job;
  absl::Status submit_status;
  for (const Device& device : choice.chosen) {
    if (device.host() != store.host() ||
        std::ranges::contains(busy_devices, device.id(), &Device::id)) {
      continue;
    }
    const auto& cases = schedule.request().cases();
    JobRequest request;
    request.set_name(schedule.request().name());
    *request.mutable_labels() = schedule.request().labels();
    *request.add_cases() = cases[static_cast<int>(random() % cases.size())];
    request.add_on(device.id());
    request.set_priority(-kMaxPriority);
    absl::StatusOr<Job> job = job_service.SubmitJob(submitter, request);
    submit_status.Update(job.status());
    if (job.ok()) last_job = *std::move(job);
  }
  if (!last_job) RETURN_IF_ERROR(submit_status);
  return ScheduleRun{std::move(last_job)};
}

}  // namespace

absl::StatusOr<int64_t> ComputeNextDueTimeMs(const Schedule& schedule, int64_t now_ms) {
  const bool is_daily = !schedule.daily_at().empty();
  if (int{is_daily} + int{schedule.every_s() != 0} + int{schedule.soak()} != 1) {
    return absl::InvalidArgumentError("a schedule needs one of --at, --every and --soak");
  }
  if (schedule.soak()) return 0;
  if (!is_daily) {
    if (schedule.every_s() >= 1 && schedule.every_s() <= kMaxSchedulePeriodS) {
      return now_ms + static_cast<int64_t>(1000 * schedule.every_s());
    }
    return absl::InvalidArgumentError(
        fmt::format("--every is {:g} s; it must be from 1 s to 366 days", schedule.every_s()));
  }
  absl::Time time_of_day;
  if (!absl::ParseTime("%H:%M", schedule.daily_at(), &time_of_day, nullptr) ||
      time_of_day < absl::UnixEpoch() || time_of_day >= absl::UnixEpoch() + absl::Hours(24)) {
    return absl::InvalidArgumentError(
        fmt::format("--at is \"{}\"; it must be a time of day, such as 02:30",
                    EscapeControlCharacters(schedule.daily_at().substr(0, 32))));
  }
  const absl::TimeZone zone = absl::LocalTimeZone();
  const absl::Time now = absl::FromUnixMillis(now_ms);
  for (absl::CivilDay day = absl::ToCivilDay(now, zone);; ++day) {
    const absl::Time due =
        absl::FromCivil(absl::CivilSecond(day) + absl::ToUnixSeconds(time_of_day), zone);
    if (due > now) return absl::ToUnixMillis(due);
  }
}

absl::Status SubmitDueSchedules(Store& store, const DeviceService& device_service,
                                const JobService& job_service) {
  ASSIGN_OR_RETURN(std::vector<StoredSchedule> due, ListSchedules(store, "", GetWallClockMs()));
  for (StoredSchedule& stored : due) {
    Schedule& schedule = stored.schedule;
    const absl::StatusOr<ScheduleRun> run =
        schedule.soak() ? SubmitSoakJobs(store, device_service, job_service, stored)
                        : SubmitScheduledJob(store, job_service, stored);
    const auto [job, is_skipped] = run.value_or(ScheduleRun());
    const std::string error = is_skipped
                                  ? "a run was skipped because the previous job had not finished"
                                  : GetMessage(run.status());
    // A soak schedule is always due, so write it to the store only if a field has changed.
    if (schedule.soak() && !job && schedule.last_error() == error) continue;
    schedule.set_last_error(error);
    if (job) schedule.set_last_job(job->job());
    const int64_t previous_due_ms = stored.next_ms;
    // A full disk or a store error may be transient or local to this host, so the schedule stays
    // due.
    if (!IsTransientHostError(run.status())) {
      ASSIGN_OR_RETURN(stored.next_ms, ComputeNextDueTimeMs(schedule, GetWallClockMs()));
    }
    RETURN_IF_ERROR(AdvanceSchedule(store, stored, previous_due_ms));
  }
  return absl::OkStatus();
}

absl::Status SubmitHealthChecks(Store& store, const Artifacts& artifacts, const Config& config) {
  using std::chrono::milliseconds;
  const milliseconds healthy_interval =
      config.probe_interval.value_or(std::chrono::hours(config.is_shared() ? 24 : 0));
  // This interval allows several probes of a quarantined device before its queued tasks fail over.
  const milliseconds quarantined_interval = milliseconds(config.reconnect_timeout) / 4;
  ASSIGN_OR_RETURN(
      const std::vector<Device> devices,
      ClaimDevicesDueForProbe(store, healthy_interval.count(), quarantined_interval.count()));
  if (devices.empty()) return absl::OkStatus();
  JobRequest request;
  request.set_name("health check");
  request.add_cases()->set_probe(true);
  ASSIGN_OR_RETURN(NewJob job, AdmitRequest(request, kHealthProject, store, artifacts));
  job.user = "paddockd";
  job.lease = kHealthLease;
  for (const Device& device : devices) job.task_groups.push_back({{device}, {0}});
  return AddJob(store, job).status();
}

}  // namespace paddock
