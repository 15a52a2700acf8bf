#include "host/cli/command.h"
#include "host/cli/job_request.h"
#include "host/cli/run_job.h"

namespace paddock::cli {
namespace {

absl::StatusOr<Exit> ExecuteOnDevices(const Arguments& arguments) {
  ASSIGN_OR_RETURN(LocalJob job, BuildExecJob(arguments));
  return RunJob(std::move(job), arguments, Detail::kOutput);
}

}  // namespace

Command BuildExecCommand() {
  return {.name = "exec",
          .summary = "Run and time a command on pinned cores (one run by default)",
          .operands = Command::Operands::kOneOrMore,
          .operand_usage = "-- COMMAND...",
          .options = BuildJobOptions(CaseOption::Workload::kCommand),
          .examples = {"paddock exec -- uname -a",
                       "paddock exec --push bench --cpus little --runs 20 --warmup 2 -- ./bench",
                       "paddock exec --mask f0 -- sh -c 'grep Cpus_allowed /proc/self/status'"},
          .run = ExecuteOnDevices};
}

}  // namespace paddock::cli
