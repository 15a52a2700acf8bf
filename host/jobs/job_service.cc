#include "host/jobs/job_service.h"

#include <fmt/core.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>

#include "common/case/validation.h"
#include "host/jobs/admission.h"
#include "host/scheduler/host_errors.h"
#include "host/store/lease_store.h"
#include "host/store/short_digest.h"

namespace paddock {
namespace {

JobKey BuildJobKey(const Submitter& submitter, const JobRequest& request) {
  std::string serialized_request;
  {
    google::protobuf::io::StringOutputStream stream(&serialized_request);
    google::protobuf::io::CodedOutputStream coded_stream(&stream);
    coded_stream.SetSerializationDeterministic(true);  // The order of a map's entries varies.
    request.SerializeToCodedStream(&coded_stream);
  }
  return {ComputeShortDigest(submitter.project + "\n" + submitter.user + "\n" +
                             request.idempotency_key()),
          ComputeShortDigest(serialized_request)};
}

}  // namespace

absl::Status JobService::AddDevices(const Submitter& submitter, const JobRequest& request,
                                    bool wait_for_discovery, NewJob* job,
                                    bool* is_device_unavailable) const {
  auto selector_texts = request.on();
  std::optional<Lease> lease;
  if (!request.lease().empty()) {
    ASSIGN_OR_RETURN(lease, FindLease(dependencies_.store, request.lease()));
    if (lease->user() != submitter.user) {
      return absl::PermissionDeniedError("lease " + lease->id() + " belongs to " + lease->user());
    }
    if (selector_texts.empty()) *selector_texts.Add() = lease->device_id();
  }
  ASSIGN_OR_RETURN(FarmSnapshot snapshot, dependencies_.device_service.GetSnapshot(
                                              submitter, selector_texts, wait_for_discovery));
  if (lease) {
    std::erase_if(snapshot.devices,
                  [&](const Device& device) { return device.id() != lease->device_id(); });
    for (Device& device : snapshot.devices) device.clear_leased();
  }
  absl::StatusOr<DeviceChoice> choice =
      ChooseDevices(snapshot.selectors, snapshot.devices, snapshot.adb_problem);
  *is_device_unavailable = !choice.ok();
  RETURN_IF_ERROR(choice.status());
  job->user = submitter.user;
  job->can_fail_over = std::ranges::none_of(snapshot.selectors, &Selector::is_name);
  return AdmitDevices(*std::move(choice), request.pick(), &dependencies_.install_tree, job);
}

void JobService::WakeDevices(const NewJob& job) const {
  std::vector<Device> devices;
  for (const NewJob::TaskGroup& task_group : job.task_groups) {
    std::ranges::copy_if(
        task_group.devices, std::back_inserter(devices),
        [&](const Device& device) { return device.host() == dependencies_.store.host(); });
  }
  dependencies_.loop.Spawn(dependencies_.scheduler.Wake(std::move(devices)));
}

absl::StatusOr<Job> JobService::SubmitJob(const Submitter& submitter,
                                          const JobRequest& request) const {
  Store& store = dependencies_.store;
  const bool has_key = !request.idempotency_key().empty();
  const JobKey key = has_key ? BuildJobKey(submitter, request) : JobKey();
  std::optional<Job> job;
  if (has_key) {
    ASSIGN_OR_RETURN(job, FindJobByKey(store, key));
    if (job) return *std::move(job);
  }
  if (!(request.wait_s() >= 0 && request.wait_s() <= kMaxTimeoutS)) {
    return absl::InvalidArgumentError(
        fmt::format("wait_s is {:g}; it must be from 0 to {}", request.wait_s(), kMaxTimeoutS));
  }
  RETURN_IF_ERROR(CheckFreeSpace(dependencies_.state_directory));
  ASSIGN_OR_RETURN(NewJob new_job, AdmitRequest(request, submitter.project, dependencies_.store,
                                                dependencies_.artifacts));
  new_job.user = submitter.user;
  new_job.source_job = submitter.source_job;
  bool is_device_unavailable = false;
  const absl::Status assignment_status =
      AddDevices(submitter, request, /*wait_for_discovery=*/true, &new_job, &is_device_unavailable);
  if (!is_device_unavailable || request.wait_s() == 0) RETURN_IF_ERROR(assignment_status);

  const auto add_job = [&]() -> absl::Status {
    if (has_key) {  // A concurrent request may have used the same key.
      ASSIGN_OR_RETURN(job, FindJobByKey(store, key));
      if (job) return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(job, assignment_status.ok()
                              ? AddJob(store, new_job)
                              : AddWaitingJob(store, new_job, submitter.ToSchedule(request)));
    return has_key ? SetJobKey(store, key, job->job()) : absl::OkStatus();
  };
  RETURN_IF_ERROR(store.Transact(add_job, [&] { WakeDevices(new_job); }));
  return std::move(job).value_or(Job());
}

absl::StatusOr<Job> JobService::CancelJob(const std::string& id) const {
  ASSIGN_OR_RETURN(Job job, paddock::CancelJob(dependencies_.store, id));
  dependencies_.loop.Spawn(dependencies_.scheduler.Cancel(id));
  dependencies_.activity_tracker.NotifyJobFinished();
  return job;
}

absl::Status JobService::StartWaitingJobs() const {
  ASSIGN_OR_RETURN(const std::vector<WaitingJob> jobs, ListWaitingJobs(dependencies_.store));
  if (!jobs.empty()) dependencies_.device_service.StartDiscovery();
  for (const WaitingJob& waiting_job : jobs) {
    const JobRequest& request = waiting_job.submission.request();
    const Submitter submitter = Submitter::FromSchedule(waiting_job.submission);
    absl::StatusOr<NewJob> job =
        AdmitRequest(request, submitter.project, dependencies_.store, dependencies_.artifacts);
    bool is_device_unavailable = false;
    const absl::Status assignment_status =
        job.ok() ? AddDevices(submitter, request, /*wait_for_discovery=*/false, &*job,
                              &is_device_unavailable)
                 : job.status();
    if (assignment_status.ok()) {
      RETURN_IF_ERROR(StartWaitingJob(dependencies_.store, waiting_job.id, *job));
      WakeDevices(*job);
    } else if (waiting_job.is_overdue ||
               (!is_device_unavailable && !IsStorageFault(assignment_status))) {
      const std::string timeout_prefix = fmt::format("after a wait of {:g} s, ", request.wait_s());
      RETURN_IF_ERROR(FailPendingJob(
          dependencies_.store, waiting_job.id,
          (waiting_job.is_overdue ? timeout_prefix : "") + GetMessage(assignment_status)));
      dependencies_.activity_tracker.NotifyJobFinished();
    }
  }
  return absl::OkStatus();
}

}  // namespace paddock
