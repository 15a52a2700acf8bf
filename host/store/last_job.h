#pragma once

#include <string>

#include "host/store/store.h"

namespace paddock {

// Returns the id of the job that "last" refers to for `user`. That is the user's newest foreground
// job. If there is none, it is the user's newest background job (from a schedule or `paddock
// doctor`). If there is none either, it is the project's newest job. Returns NOT_FOUND if the
// project has no job.
absl::StatusOr<std::string> FindLastJobId(Store& store, const std::string& project,
                                          const std::string& user);

}  // namespace paddock
