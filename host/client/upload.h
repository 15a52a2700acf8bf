#pragma once

#include "host/client/farm_client.h"
#include "host/client/hash_cache.h"
#include "host/client/progress.h"
#include "host/suite/local_job.h"

namespace paddock::cli {

// Uploads each file of `job` that the daemon lacks, with datasets as archives. Returns the request
// to submit, in which each file reference has its hash and size.
absl::StatusOr<JobRequest> UploadFiles(FarmClient& farm, const HashCache& cache, Progress& progress,
                                       LocalJob job);

// Calls UploadFiles with the hash cache in the user's state directory.
absl::StatusOr<JobRequest> UploadFilesWithUserCache(FarmClient& farm, Progress& progress,
                                                    LocalJob job);

}  // namespace paddock::cli
