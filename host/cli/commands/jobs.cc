#include <fmt/core.h>

#include "host/cli/unary_command.h"
#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

std::string FormatJobsTable(const JobList& list) {
  if (list.jobs().empty()) return "No job yet. Start one with paddock run.\n";
  Table table({{"job"},
               {"created"},
               {"user"},
               {"state"},
               {"verdict"},
               {"results", true},
               {"valid", true},
               {.heading = "name", .max_width = 48},
               {.heading = "labels", .max_width = 60},
               {.heading = "cause", .max_width = 60}});
  for (const Job& job : list.jobs()) {
    std::string results = std::to_string(job.result_count());
    if (job.has_result_total()) results += fmt::format("/{}", job.result_total());
    table.Add({job.job(), FormatLocalTime(job.created_at()),
               TextIf(job.user() != "owner", job.user()), FormatJobState(job), FormatVerdict(job),
               results, std::to_string(job.valid_count()), job.name(), FormatLabels(job.labels()),
               job.failures().empty() ? "" : job.failures(0).message()});
  }
  return table.Render();
}

absl::StatusOr<Exit> ListJobs(const Arguments& arguments) {
  ListJobsRequest request;
  ASSIGN_OR_RETURN(const uint32_t limit, ParseCountOption(arguments, "limit"));
  request.set_limit(limit);
  return CallAndPrint<JobList>(arguments, "ListJobs", request, FormatJobsTable);
}

}  // namespace

Command BuildJobsCommand() {
  return {.name = "jobs",
          .summary = "List jobs, newest first",
          .options = {{"limit", "N", "maximum number of jobs (default: 20)"}},
          .examples = {"paddock jobs", "paddock jobs --limit 100 --json"},
          .run = ListJobs};
}

}  // namespace paddock::cli
