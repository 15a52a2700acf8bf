#pragma once

#include <filesystem>

#include "host/artifacts/artifacts.h"
#include "host/artifacts/install_tree.h"
#include "host/jobs/device_service.h"
#include "host/scheduler/activity_tracker.h"
#include "host/scheduler/scheduler.h"
#include "host/store/job_store.h"

namespace paddock {

// Converts requests to queued jobs, cancels jobs, and notifies the scheduler of new and cancelled
// jobs. Methods block, and can be called on any thread except the loop thread.
class JobService {
 public:
  // The referenced objects must outlive the service.
  struct Dependencies {
    Loop& loop;
    Store& store;
    const Artifacts& artifacts;
    InstallTree& install_tree;
    const DeviceService& device_service;
    Scheduler& scheduler;
    ActivityTracker& activity_tracker;
    std::filesystem::path state_directory;  // new jobs are rejected if its disk is nearly full
  };

  explicit JobService(Dependencies dependencies) : dependencies_(std::move(dependencies)) {}

  absl::StatusOr<Job> SubmitJob(const Submitter& submitter, const JobRequest& request) const;
  absl::StatusOr<Job> CancelJob(const std::string& id) const;
  // Starts each waiting job that now has a matching device, and fails those that have timed out.
  absl::Status StartWaitingJobs() const;

 private:
  // On failure, sets `*is_device_unavailable` to true if the cause is the lack of an available
  // matching device.
  absl::Status AddDevices(const Submitter& submitter, const JobRequest& request,
                          bool wait_for_discovery, NewJob* job, bool* is_device_unavailable) const;
  void WakeDevices(const NewJob& job) const;

  const Dependencies dependencies_;
};

}  // namespace paddock
