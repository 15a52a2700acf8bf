#include "host/cli/command.h"
#include "host/cli/compare_request.h"
#include "host/cli/follow_job.h"
#include "host/cli/job_request.h"
#include "host/cli/output.h"
#include "host/cli/run_job.h"
#include "host/client/farm_client.h"
#include "host/report/comparison_report.h"

namespace paddock::cli {
namespace {

absl::StatusOr<Exit> RunComparison(const Arguments& arguments) {
  if (arguments.Has("markdown") && (arguments.Has("json") || arguments.Has("detach"))) {
    return absl::InvalidArgumentError("--markdown cannot be combined with --json or --detach");
  }
  const auto print_job = [&](const Job& job) -> absl::Status {
    RETURN_IF_ERROR(arguments.Has("markdown") ? Print(FormatComparisonMarkdown(job))
                                              : PrintJob(arguments, job, Detail::kTable));
    if (!arguments.Has("markdown") && !arguments.Has("json")) return absl::OkStatus();
    // Standard output is probably redirected, so repeat the problems and failures on standard
    // error for the CI log.
    for (const std::string& line : ListNotCompared(job)) PrintNote(line);
    for (const std::string& line : ListFailures(job)) PrintNote(line);
    return absl::OkStatus();
  };
  if (IsStoredJobComparison(arguments)) {
    ASSIGN_OR_RETURN(const CompareJobsRequest request, BuildStoredComparisonRequest(arguments));
    ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
    ASSIGN_OR_RETURN(const Job job, farm->CallUnary<Job>("CompareJobs", request));
    ASSIGN_OR_RETURN(const Exit exit, GetExitStatus(job));
    if (arguments.Has("json")) {
      for (const std::string& note : job.notes()) PrintNote(note);
    }
    RETURN_IF_ERROR(print_job(job));
    return exit;
  }
  std::vector<std::string> notes;
  ASSIGN_OR_RETURN(LocalJob job, BuildComparisonJob(arguments, notes));
  for (const std::string& note : notes) PrintNote(note);
  return RunJob(std::move(job), arguments, Detail::kTable, print_job);
}

}  // namespace

Command BuildCompareCommand() {
  std::vector<Option> options = {
      {"base", "OPTION=VALUE", "set an option for BASE only, such as threads=1; repeatable", true},
      {"new", "OPTION=VALUE", "set an option for NEW only; repeatable", true},
      {"commands", "", "treat BASE and NEW as quoted commands"},
      {"baseline", "KEY=VALUE",
       "use each case's latest valid result with this label to select BASE;\nrepeatable", true},
      {"threshold", "PERCENT", "minimum change to report (default: 1%)"},
      {"budget", "TIME",
       "stop after this time and at least six pairs, or earlier if the result\nis conclusive "
       "(default: 2.5s to 8s)"},
      {"launches", "N", "exact number of launch pairs; overrides the time budget"},
      {"separately", "", "never load BASE and NEW at the same time"},
      {"fail-on", "CONDITIONS",
       "conditions that exit with status 3 in addition to slower: undecided,\nfaster, outputs, "
       "not-compared; never disables all of them",
       true},
      {"min-devices", "N", "require N compared devices, and tolerate the loss of the others"},
      {"markdown", "", "print a Markdown summary for a pull request"}};
  for (Option& option : BuildJobOptions(CaseOption::Workload::kAny)) {
    option.is_hidden = option.name == "precision";
    if (option.name != "budget" && option.name != "launches") options.push_back(option);
  }
  return {
      .name = "compare",
      .summary = "Test whether NEW is slower than BASE by interleaving them on the same cores",
      .operands = Command::Operands::kOneOrMore,
      .operand_usage = "BASE NEW",
      .options = std::move(options),
      .examples = {"paddock compare old.tflite new.tflite",
                   "paddock compare net.tflite --base runtime=tflite --new runtime=litert",
                   "paddock compare net.onnx --new runtime-library=./libonnxruntime.so --profile",
                   "paddock compare --commands --push old --push new './old 100' './new 100'",
                   "paddock compare suite.toml --baseline branch=main --markdown",
                   "paddock compare 3f9c01ab7e last"},
      .run = RunComparison};
}

}  // namespace paddock::cli
