// Builds the job requests of `run`, `exec` and `probe`.
#pragma once

#include <vector>

#include "host/cli/command.h"
#include "host/suite/case_options.h"
#include "host/suite/local_job.h"

namespace paddock::cli {

// The job options, and the case options that apply to `workload` (all of them for kAny).
std::vector<Option> BuildJobOptions(CaseOption::Workload workload);
Option BuildRawOption();

// Adds $ANDROID_SERIAL to `on` if `on` is empty and the daemon is local.
void AddDefaultDevice(google::protobuf::RepeatedPtrField<std::string>* on);

// The operands are models or one suite.
absl::StatusOr<LocalJob> BuildRunJob(const Arguments& arguments);

// The operands are the command.
absl::StatusOr<LocalJob> BuildExecJob(const Arguments& arguments);

absl::StatusOr<LocalJob> BuildProbeJob(const Arguments& arguments);

}  // namespace paddock::cli
