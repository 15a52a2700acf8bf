// A project's job, task and result totals, for the metrics endpoint.
#pragma once

#include "host/store/store.h"

namespace paddock {

struct ProjectCounts {
  int64_t unfinished_jobs = 0;
  int64_t open_tasks = 0;
  int64_t results = 0;
  int64_t valid_results = 0;
};

absl::StatusOr<ProjectCounts> ReadProjectCounts(Store& store, const std::string& project);

}  // namespace paddock
