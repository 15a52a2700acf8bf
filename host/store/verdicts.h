// The queries that compute and save Job.verdict. GetJob and ListJobs return a saved verdict.
#pragma once

#include <span>

#include "host/domain/verdict.h"
#include "host/store/store.h"
#include "proto/lab.pb.h"

namespace paddock {

// Counts the results of a job that has ended. It reads only the results that are not valid, and
// releases the store's lock between pages.
absl::StatusOr<ResultCounts> ReadResultCounts(Store& store, const Job& job);

// Saves each job's verdict, failures and summary, unless the job already has them.
absl::Status SaveVerdicts(Store& store, std::span<Job* const> jobs);

}  // namespace paddock
