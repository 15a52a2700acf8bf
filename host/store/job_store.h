// Stores jobs, their idempotency keys and the jobs that wait for a device. A returned Job does not
// include its results.
#pragma once

#include <optional>

#include "host/store/job_labels.h"
#include "host/store/store.h"
#include "proto/lab.pb.h"

namespace paddock {

inline constexpr const char* kDefaultProject = "default";
inline constexpr const char* kHealthProject = "health";

struct NewJob {
  // Cases that run once per round, each on any one of `devices`.
  struct TaskGroup {
    std::vector<Device> devices;
    std::vector<uint32_t> case_indexes;
  };
  std::string name;
  uint32_t rounds = 1;  // 0: until cancelled
  std::vector<Case> cases;
  std::vector<TaskGroup> task_groups;
  std::vector<Device> left_out;
  Gate gate;
  Labels labels;
  std::string project = kDefaultProject;
  std::string user;
  int32_t priority = 0;
  std::string lease;
  bool can_fail_over = false;  // devices were selected by attributes, so tasks may fail over
  bool is_diagnostic = false;
  std::optional<int64_t> source_job;  // for a scheduled job, StoredSchedule::source_job
  std::vector<std::string> notes;
};

// A submission's idempotency key, as digests.
struct JobKey {
  std::string digest;
  std::string request_digest;
};

struct WaitingJob {
  std::string id;
  bool is_overdue = false;
  Schedule submission;
};

struct JobFilter {
  std::string project;
  uint32_t limit = 1;
  int64_t before_number = INT64_MAX;
  Labels labels;
  bool only_unfinished = false;
  bool only_comparisons = false;
  bool only_with_invalid = false;
};

struct NumberedJob {
  int64_t number = 0;  // in the store, in the order of submission
  Job job;
};

absl::StatusOr<Job> AddJob(Store& store, const NewJob& job);
absl::StatusOr<Job> GetJob(Store& store, const std::string& id);
// Returns the matching jobs, newest first.
absl::StatusOr<std::vector<NumberedJob>> ListJobs(Store& store, const JobFilter& filter);
// Queued tasks finish immediately. Running tasks finish when their attempts end.
absl::StatusOr<Job> CancelJob(Store& store, const std::string& id);
absl::Status MakeJobNotFoundError(const std::string& id);

// Fails if the key belongs to a different request.
absl::StatusOr<std::optional<Job>> FindJobByKey(Store& store, const JobKey& key);
absl::Status SetJobKey(Store& store, const JobKey& key, const std::string& job_id);

// Adds a job that has no matching device yet. The later operations that start or fail the job are
// idempotent.
absl::StatusOr<Job> AddWaitingJob(Store& store, const NewJob& job, const Schedule& submission);
absl::StatusOr<std::vector<WaitingJob>> ListWaitingJobs(Store& store);
absl::Status StartWaitingJob(Store& store, const std::string& id, const NewJob& job);
absl::Status FailPendingJob(Store& store, const std::string& id, const std::string& error);

}  // namespace paddock
