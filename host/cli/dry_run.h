#pragma once

#include "host/cli/command.h"
#include "host/suite/local_job.h"

namespace paddock::cli {

// Prints the job's cases, with their resolved shapes. Does not contact the daemon.
absl::StatusOr<Exit> PrintDryRun(const LocalJob& job, const Arguments& arguments);

}  // namespace paddock::cli
