#include "host/cli/run_job.h"

#include <fmt/core.h>

#include "common/base/text.h"
#include "host/cli/dry_run.h"
#include "host/cli/follow_job.h"
#include "host/cli/interrupts.h"
#include "host/cli/output.h"
#include "host/cli/save_files.h"
#include "host/client/upload.h"

namespace paddock::cli {
namespace {

absl::StatusOr<Job> SubmitAndFollow(FarmClient& farm, const JobRequest& request,
                                    const Arguments& arguments, Progress& progress) {
  // Defer interrupts before Submit, so that Ctrl-C cannot exit without cancelling the job.
  const DeferredInterrupt interrupt;
  progress.Draw({"finding devices"});
  ASSIGN_OR_RETURN(Job submitted, farm.CallUnary<Job>("Submit", request));
  // With --detach or --json there is no text report, so print the omitted devices and the notes
  // here.
  if (arguments.Has("detach") || arguments.Has("json")) {
    for (const Device& device : submitted.left_out()) {
      progress.PrintMessage(FormatOmittedDevice(device));
    }
    for (const std::string& note : submitted.notes()) progress.PrintMessage(note);
  }
  if (arguments.Has("detach") && !interrupt.WasRaised()) return submitted;

  const std::string& id = submitted.job();
  std::optional<absl::Status> cancel_status;
  const auto cancel_if_interrupted = [&] {
    if (interrupt.WasRaised() && !cancel_status) {
      CancelJobRequest cancel;
      cancel.set_job(id);
      cancel_status = farm.CallUnary<Job>("Cancel", cancel).status();
      if (cancel_status->ok()) {
        progress.PrintMessage(
            fmt::format("cancelling job {}; press Ctrl-C again to exit without waiting", id));
      }
    }
    return !cancel_status || cancel_status->ok();
  };
  absl::StatusOr<Job> job =
      ReadJob(farm, BuildWatchRequest(id, arguments, true), progress, cancel_if_interrupted);
  if (cancel_status && !cancel_status->ok()) {
    return absl::InternalError(fmt::format("{}; job {} may still run: try paddock cancel {}",
                                           GetMessage(*cancel_status), id, id));
  }
  // The job was accepted, so no error may map to the exit status of a rejected request.
  if (!job.ok()) return absl::InternalError(GetMessage(job.status()));
  return job;
}

}  // namespace

absl::StatusOr<Exit> RunJob(LocalJob local_job, const Arguments& arguments, Detail detail,
                            const JobPrinter& print_job) {
  if (local_job.is_dry_run) return PrintDryRun(local_job, arguments);
  RETURN_IF_ERROR(CheckOutputDirectory(arguments));
  ASSIGN_OR_RETURN(const std::unique_ptr<FarmClient> farm, ConnectToFarm());
  Progress progress;
  ASSIGN_OR_RETURN(JobRequest request,
                   UploadFilesWithUserCache(*farm, progress, std::move(local_job)));
  // The idempotency key makes Submit safe to retry if the daemon exits before it responds.
  if (request.idempotency_key().empty()) request.set_idempotency_key(GenerateRandomHex(12));
  ASSIGN_OR_RETURN(const Job job, SubmitAndFollow(*farm, request, arguments, progress));
  progress.Erase();
  if (!job.error().empty()) return absl::FailedPreconditionError(job.error());
  if (arguments.Has("detach")) {
    RETURN_IF_ERROR(
        PrintReply(arguments, job, [&] { return EscapeControlCharacters(job.job()) + "\n"; }));
    return job.state() == Job::CANCELLED ? Exit::kCaseFailure : Exit::kOk;
  }
  ASSIGN_OR_RETURN(const Exit exit, GetExitStatus(job));
  RETURN_IF_ERROR(print_job ? print_job(job) : PrintJob(arguments, job, detail));
  return SaveFiles(*farm, job, arguments, exit);
}

}  // namespace paddock::cli
