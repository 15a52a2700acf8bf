#include "host/cli/command.h"
#include "host/cli/job_request.h"
#include "host/cli/run_job.h"

namespace paddock::cli {
namespace {

absl::StatusOr<Exit> ProbeDevices(const Arguments& arguments) {
  ASSIGN_OR_RETURN(LocalJob job, BuildProbeJob(arguments));
  return RunJob(std::move(job), arguments, Detail::kTable);
}

// One probe measures all selected cores sequentially, so --cpus and --mask do not sweep.
std::vector<Option> BuildProbeOptions() {
  std::vector<Option> options = BuildJobOptions(CaseOption::Workload::kProbe);
  for (Option& option : options) {
    if (option.name == "cpus" || option.name == "mask") option.repeats = false;
    if (option.name == "cpus") {
      option.help =
          "the cores to probe: little, big, prime, all, cluster:N or a list such\n"
          "as 0,4-7 (default: one core of each cluster)";
    }
  }
  return options;
}

}  // namespace

Command BuildProbeCommand() {
  return {.name = "probe",
          .summary = "Measure each core's frequency, peak throughput, caches and memory",
          .options = BuildProbeOptions(),
          .examples = {"paddock probe", "paddock probe --cpus all --on 'model=Pixel 8'",
                       "paddock probe --mask 80 --lock-clocks --json"},
          .run = ProbeDevices};
}

}  // namespace paddock::cli
