#include "host/cli/command.h"
#include "host/cli/follow_job.h"
#include "host/cli/job_request.h"
#include "host/cli/output.h"
#include "host/cli/save_files.h"

namespace paddock::cli {
namespace {

absl::StatusOr<Exit> ShowJob(const Arguments& arguments) {
  RETURN_IF_ERROR(CheckOutputDirectory(arguments));
  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  ASSIGN_OR_RETURN(const std::string id, ResolveJob(*farm, arguments.operands.front()));
  Progress progress;
  ASSIGN_OR_RETURN(const Job job,
                   ReadJob(*farm, BuildWatchRequest(id, arguments, false), progress));
  RETURN_IF_ERROR(PrintJob(arguments, job, Detail::kFull));
  return arguments.Has("output-dir") ? SaveFiles(*farm, job, arguments, Exit::kOk) : Exit::kOk;
}

}  // namespace

Command BuildShowCommand() {
  return {.name = "show",
          .summary = "Print the full details of a job's available results",
          .operands = Command::Operands::kOne,
          .operand_usage = "JOB | last",
          .options = {BuildRawOption(),
                      {"output-dir", "DIR", "save the result files in this directory"}},
          .examples = {"paddock show last", "paddock show last --json --raw > iterations.json"},
          .run = ShowJob};
}

}  // namespace paddock::cli
