#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "host/domain/verdict.h"
#include "host/report/comparison_report.h"
#include "host/report/export/entries.h"
#include "host/report/export/formats.h"
#include "host/report/export/quoting.h"
#include "host/report/job_report.h"
#include "host/report/result_format.h"

namespace paddock::cli::exports {
namespace {

struct JunitCase {
  std::string name;
  std::string element;  // "failure", "error" or "skipped"; empty if it passed
  std::string type;
  std::string message;
  std::string output = {};
  double time_s = 0;
};

struct JunitCounts {
  void Add(const JunitCase& test) {
    ++test_count;
    ++counts_by_element[test.element];
    time_s += test.time_s;
  }
  std::string FormatAttributes() {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" time="{:.3f}")", test_count,
                       counts_by_element["failure"], counts_by_element["error"], time_s);
  }

  size_t test_count = 0;
  std::map<std::string, size_t> counts_by_element;
  double time_s = 0;
};

class JunitReport {
 public:
  void Add(const std::string& suite_name, const JunitCase& test) {
    Suite& suite = suites_[suite_name];
    suite.counts.Add(test);
    counts_.Add(test);
    suite.text += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}">)",
                              EscapeMarkup(suite_name), EscapeMarkup(names_.MakeUnique(test.name)),
                              test.time_s);
    if (!test.element.empty()) {
      suite.text +=
          fmt::format(R"(<{0}{1} message="{2}">{3}</{0}>)", test.element,
                      TextIf(test.element != "skipped", fmt::format(R"( type="{}")", test.type)),
                      EscapeMarkup(test.message.substr(0, test.message.find('\n'))),
                      EscapeMarkup(test.message));
    }
    if (!test.output.empty()) {
      suite.text += "<system-out>" + EscapeMarkup(test.output) + "</system-out>";
    }
    suite.text += "</testcase>\n";
  }

  // The JUnit schema allows no properties in the root element, so the properties are repeated in
  // each suite.
  void AddProperty(const std::string& name, const std::string& value) {
    if (value.empty()) return;
    properties_ += fmt::format(R"(<property name="{}" value="{}"/>)", name, EscapeMarkup(value));
  }

  bool HasFailureOrError() {
    return counts_.counts_by_element["failure"] + counts_.counts_by_element["error"] > 0;
  }

  std::string Render(const std::string& name) {
    std::string text =
        fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{}\" {}>\n",
                    EscapeMarkup(name), counts_.FormatAttributes());
    for (auto& [suite_name, suite] : suites_) {
      text +=
          fmt::format("  <testsuite name=\"{}\" {} skipped=\"{}\">\n", EscapeMarkup(suite_name),
                      suite.counts.FormatAttributes(), suite.counts.counts_by_element["skipped"]);
      if (!properties_.empty()) text += "    <properties>" + properties_ + "</properties>\n";
      text.append(suite.text).append("  </testsuite>\n");
    }
    text += "</testsuites>\n";
    return text;
  }

 private:
  struct Suite {
    JunitCounts counts;
    std::string text;
  };
  std::map<std::string, Suite> suites_;
  JunitCounts counts_;
  UniqueNames names_;
  std::string properties_;
};

const char* GetJunitElement(Job::Verdict verdict) {
  return verdict == Job::FARM_ERROR ? "error" : "failure";
}

const char* GetJunitElement(const Result& result, bool tolerates_loss) {
  if (IsValid(result)) return "";
  if (result.status() == Result::SKIPPED) return "skipped";
  if (result.status() == Result::LOST) return tolerates_loss ? "skipped" : "error";
  return result.status() == Result::CANCELLED ? "error" : "failure";
}

JunitCase BuildJunitCase(const Entry& entry, bool tolerates_loss) {
  const Result& result = *entry.result;
  return {entry.name,
          GetJunitElement(result, tolerates_loss),
          FormatResultVerdict(result),
          JoinNonEmpty({FormatResultVerdict(result), FormatRemarks(result)}, ": "),
          IsValid(result) ? JoinNonEmpty({FormatMainFigures(result), FormatRemarks(result)}, "\n")
                          : JoinNonEmpty({result.stdout(), result.stderr(), result.logcat()}, "\n"),
          result.duration_ms() / 1000};
}

// `failure` is the element of Job.failures that names the comparison, or null.
JunitCase BuildJunitCase(const Comparison& comparison, const Job::Failure* failure) {
  const std::string text =
      TextIf(comparison.has_ratio(), FormatOutcome(comparison) + ": ") + FormatChange(comparison);
  JunitCase test{"compare " + FormatComparisonName(comparison), "",
                 Comparison::Outcome_Name(comparison.outcome()), text, text};
  if (!comparison.has_ratio()) test.element = "skipped";
  if (failure == nullptr) return test;
  test.element = GetJunitElement(failure->verdict());
  if (comparison.outcome() != Comparison::SLOWER) {
    test.type = Job::Verdict_Name(failure->verdict());
    test.message = failure->message();
  }
  return test;
}

}  // namespace

Document WriteJunit(const Job& job) {
  // A lost result or device is an error only if the job has a FARM_ERROR failure, or no verdict.
  const bool tolerates_loss =
      job.verdict() != Job::VERDICT_UNSPECIFIED &&
      !std::ranges::contains(job.failures(), Job::FARM_ERROR, &Job::Failure::verdict);
  std::vector<const Job::Failure*> comparison_failures(job.comparisons_size());
  for (const Job::Failure& failure : job.failures()) {
    if (failure.has_comparison_index() && failure.comparison_index() < comparison_failures.size()) {
      comparison_failures[failure.comparison_index()] = &failure;
    }
  }

  JunitReport report;
  for (const Entry& entry : BuildEntries(job)) {
    report.Add(entry.device, BuildJunitCase(entry, tolerates_loss));
  }
  for (int index = 0; index < job.comparisons_size(); ++index) {
    report.Add("comparisons", BuildJunitCase(job.comparisons(index), comparison_failures[index]));
  }
  for (const Device& device : job.left_out()) {
    report.Add("job", {"device " + device.serial(),
                       IsFarmFault(device) && !tolerates_loss ? "error" : "skipped",
                       Device::State_Name(device.state()), FormatOmittedDevice(device)});
  }
  if (const std::string incomplete_reason = DescribeIncompleteJob(job);
      !incomplete_reason.empty()) {
    report.Add("job", {"the job ran to its end", "error", Job::State_Name(job.state()),
                       incomplete_reason});
  }
  const std::string causes = JoinNonEmpty(ListFailures(job), "\n");
  // Some causes, such as too few devices, belong to no result or comparison.
  if (!job.failures().empty() && !report.HasFailureOrError()) {
    report.Add("job", {"verdict", GetJunitElement(job.verdict()), FormatVerdict(job), causes});
  }
  report.AddProperty("verdict", FormatVerdict(job));
  report.AddProperty("causes", causes);
  return {report.Render(JoinNonEmpty({"Paddock job " + job.job(), job.name()}, ": ")), {}};
}

}  // namespace paddock::cli::exports
