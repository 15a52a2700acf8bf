#pragma once

#include <functional>

#include "host/cli/command.h"
#include "host/report/job_report.h"
#include "host/suite/local_job.h"

namespace paddock::cli {

// Prints a job that has ended, instead of the default report.
using JobPrinter = std::function<absl::Status(const Job&)>;

// Uploads the job's files and submits the job. Unless --detach is set, waits for the job to end.
// Then prints the job. An interrupt cancels the job.
absl::StatusOr<Exit> RunJob(LocalJob local_job, const Arguments& arguments, Detail detail,
                            const JobPrinter& print_job = nullptr);

}  // namespace paddock::cli
