// Finds the stored results that `--baseline` selects. The results are ordered by `source_job`,
// which indicates when a job's files were submitted. A schedule that reruns old files therefore
// does not take precedence over a newer job.
#pragma once

#include "host/domain/case_matching.h"
#include "host/store/job_labels.h"
#include "host/store/store.h"

namespace paddock {

struct BaselineQuery {
  std::string project;
  Labels labels;
  std::string device_id;  // empty: any device
  int64_t before_task = INT64_MAX;
  std::string excluded_job;
  bool reruns = false;  // The caller runs the baseline's case again, and ignores its result.
};

// Returns, for each case key named `case_name`, its newest valid result in a job that has
// `query.labels`. The candidates are ordered newest first.
absl::StatusOr<std::vector<BaselineCandidate>> ListBaselineCandidates(Store& store,
                                                                      const BaselineQuery& query,
                                                                      const std::string& case_name);

// Returns the baseline of each of `keys`, or nullopt if it has none. `keys` must contain the keys
// of all of a job's cases.
absl::StatusOr<std::vector<std::optional<BaselineCandidate>>> FindBaselines(
    Store& store, const BaselineQuery& query, const std::vector<const CaseKey*>& keys);

// For each series and each set of labels, calls `visit` with the project and the case of the newest
// result. Ignores labels that identify a single commit or CI run, because every job would otherwise
// be visited.
absl::Status ForEachCurrentBaseline(
    Store& store, const std::function<absl::Status(const std::string&, const Case&)>& visit);

}  // namespace paddock
