#include "common/base/clock.h"
#include "host/cli/command.h"
#include "host/cli/follow_job.h"
#include "host/cli/output.h"

namespace paddock::cli {
namespace {

constexpr int64_t kCancelTimeoutNs = 30 * kNsPerS;

absl::StatusOr<Exit> CancelJob(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  ASSIGN_OR_RETURN(const std::string id, ResolveJob(*farm, arguments.operands.front()));
  CancelJobRequest request;
  request.set_job(id);
  RETURN_IF_ERROR(farm->CallUnary<Job>("Cancel", request).status());

  Progress progress;
  const int64_t deadline_ns = NowNs() + kCancelTimeoutNs;
  ASSIGN_OR_RETURN(const Job job, ReadJob(*farm, BuildWatchRequest(id, arguments, true), progress,
                                          [&] { return NowNs() < deadline_ns; }));
  RETURN_IF_ERROR(PrintJob(arguments, job, Detail::kTable));
  if (job.state() == Job::DONE) PrintNote("the job had already ended");
  if (!HasEnded(job)) {
    PrintNote("a device has not stopped yet: run paddock watch " + id + " to wait for it");
  }
  return Exit::kOk;
}

}  // namespace

Command BuildCancelCommand() {
  return {.name = "cancel",
          .summary = "Cancel a job; its completed results are retained",
          .operands = Command::Operands::kOne,
          .operand_usage = "JOB | last",
          .examples = {"paddock cancel last"},
          .run = CancelJob};
}

}  // namespace paddock::cli
