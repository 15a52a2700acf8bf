#include <fmt/core.h>

#include "host/report/comparison_report.h"
#include "host/report/export/entries.h"
#include "host/report/export/formats.h"
#include "host/report/job_report.h"
#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli::exports {

Document WriteMarkdown(const Job& job) {
  std::string text = job.has_summary() ? FormatComparisonMarkdown(job) + "\n" : "";
  text += fmt::format("### {}\n\n{}\n\n",
                      EscapeMarkdown(JoinNonEmpty({"Paddock job " + job.job(), job.name()}, ": ")),
                      EscapeMarkdown(JoinNonEmpty(
                          {FormatVerdict(job),
                           fmt::format("{}, {} valid", FormatCount(job.results_size(), "result"),
                                       job.valid_count()),
                           FormatLabels(job.labels()), DescribeIncompleteJob(job)},
                          "; ")));
  if (!job.has_summary()) text += FormatCausesAsMarkdown(job);
  MarkdownTable table({{"case"},
                       {"device"},
                       {"round", true},
                       {"result", true},
                       {"95% interval of p50", true},
                       {"p90 ms", true},
                       {"runs", true},
                       {"verdict"}});
  std::string remarks;
  for (const Entry& entry : BuildEntries(job)) {
    const Result& result = *entry.result;
    const Latency& latency = IsValid(result) ? result.latency_ms() : Latency::default_instance();
    table.Add({entry.subject, entry.device, std::to_string(result.round()),
               TextIf(IsValid(result), FormatMainFigures(result)), FormatMedianInterval(latency),
               TextIf(latency.has_p90(), FormatNumber(latency.p90())),
               TextIf(latency.has_count(), std::to_string(latency.count())),
               FormatMarkedVerdict(result)});
    if (const std::string result_remarks = FormatRemarks(result); !result_remarks.empty()) {
      // The verdict comes first, since a name such as "1. a" or "- a" would start a list.
      remarks += "- " +
                 EscapeMarkdown(fmt::format("{}, {}: {}", FormatResultVerdict(result), entry.name,
                                            result_remarks)) +
                 "\n";
    }
  }
  for (const Device& device : job.left_out()) {
    remarks += "- " + EscapeMarkdown(FormatOmittedDevice(device)) + "\n";
  }
  return {text + table.text() + TextIf(!remarks.empty(), "\n" + remarks), {}};
}

}  // namespace paddock::cli::exports
