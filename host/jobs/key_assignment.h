#pragma once

#include "host/jobs/job_options.h"
#include "host/store/job_store.h"

namespace paddock {

// Sets the key of each of the job's cases and of their bases. A model whose file name is not unique
// in the project gets a directory prefix in its case's name, and a note on the job reports the
// prefix. Fails if two cases with different files or commands would have the same key.
absl::Status AssignCaseKeys(Store& store, const FileHeadReader& read_head, NewJob* job);

}  // namespace paddock
