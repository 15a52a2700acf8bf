#include <optional>

#include "host/cli/command.h"
#include "host/cli/follow_job.h"
#include "host/cli/interrupts.h"
#include "host/cli/job_request.h"
#include "host/cli/output.h"
#include "host/cli/save_files.h"

namespace paddock::cli {
namespace {

absl::StatusOr<Exit> WatchJob(const Arguments& arguments) {
  RETURN_IF_ERROR(CheckOutputDirectory(arguments));
  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  ASSIGN_OR_RETURN(const std::string id, ResolveJob(*farm, arguments.operands.front()));
  Progress progress;
  std::optional<DeferredInterrupt> interrupt(std::in_place);
  ASSIGN_OR_RETURN(const Job job, ReadJob(*farm, BuildWatchRequest(id, arguments, true), progress,
                                          [&] { return !interrupt->WasRaised(); }));
  RETURN_IF_ERROR(PrintJob(arguments, job, Detail::kTable));
  if (!interrupt->WasRaised()) {
    interrupt.reset();  // A single Ctrl-C must abort a long download.
    ASSIGN_OR_RETURN(const Exit exit, GetExitStatus(job));
    return SaveFiles(*farm, job, arguments, exit);
  }
  if (!HasEnded(job)) {
    PrintNote("the job is still running: run paddock cancel " + id + " to stop it");
  }
  return Exit::kInterrupted;
}

}  // namespace

Command BuildWatchCommand() {
  return {.name = "watch",
          .summary = "Follow a job until it ends; Ctrl-C does not cancel the job",
          .operands = Command::Operands::kOne,
          .operand_usage = "JOB | last",
          .options = {BuildRawOption(), BuildOutputDirectoryOption()},
          .examples = {"paddock watch last",
                       "paddock watch \"$(paddock run nightly.toml --detach)\" --json"},
          .run = WatchJob};
}

}  // namespace paddock::cli
