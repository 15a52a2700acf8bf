#include "host/report/job_report.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <vector>

#include "common/base/text.h"
#include "host/report/comparison_report.h"
#include "host/report/energy_format.h"
#include "host/report/probe_format.h"
#include "host/report/profile_format.h"
#include "host/report/result_format.h"
#include "host/report/results_table.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

constexpr size_t kMaxResultsPerNote = 3;
constexpr size_t kMaxProfileRows = 15;
constexpr int kMaxFailureLines = 20;

// Lists each distinct error and finding once, with the results that have it.
std::string FormatResultNotes(const Results& all_results, const VaryingColumns& varying) {
  std::vector<std::string> notes;
  std::map<std::string, Results> results_by_note;
  for (const Result* each : all_results) {
    const Result& result = *each;
    std::set<std::string> seen_notes;
    const auto add_note = [&](const std::string& note) {
      if (!seen_notes.insert(note).second) return;
      if (results_by_note[note].empty()) notes.push_back(note);
      results_by_note[note].push_back(&result);
    };
    // "CANCELLED: cancelled" would add nothing to the table.
    if (!result.error().empty() &&
        !absl::EqualsIgnoreCase(result.error(), FormatResultVerdict(result))) {
      add_note(FormatResultVerdict(result) + ": " + result.error());
    }
    for (const Finding& finding : result.findings()) {
      add_note(TextIf(result.valid(), "* ") + FormatFinding(finding));
    }
    if (result.has_sustained() || result.has_frames()) add_note(FormatPacing(result));
    for (const Result& attempt : result.attempts()) add_note(FormatAttempt(attempt));
    if (!result.logcat().empty()) add_note("paddock show prints the last lines of logcat");
  }
  std::string text;
  for (const std::string& note : notes) {
    const std::string escaped = EscapeControlCharacters(note, /*preserve_lines=*/true);
    text +=
        absl::StrReplaceAll(absl::StripTrailingAsciiWhitespace(escaped), {{"\n", "\n    "}}) + "\n";
    const Results& results = results_by_note[note];
    if (results.size() == all_results.size()) continue;
    std::vector<std::string> labels;
    for (size_t i = 0; i < std::min(results.size(), kMaxResultsPerNote); ++i) {
      labels.push_back(varying.FormatLabel(*results[i]));
    }
    if (results.size() > labels.size()) {
      labels.push_back(fmt::format("and {} more", results.size() - labels.size()));
    }
    text += "    on " + absl::StrJoin(labels, "; ") + "\n";
  }
  return text;
}

std::string FormatProbeSection(const Result& result, const VaryingColumns& varying) {
  const std::string& model = result.device().model();
  const std::string notes = FormatResultNotes({&result}, varying);
  return varying.FormatLabel(result) +
         TextIf(!model.empty(), " (" + EscapeControlCharacters(model) + ")") +
         TextIf(result.conditions().has_clock_lock(), ", clocks locked") + ": " +
         FormatMarkedVerdict(result) + "\n" + FormatProbe(result) +
         TextIf(!notes.empty(), "\n" + notes);
}

std::string FormatCommandOutputs(const Job& job, const VaryingColumns& varying) {
  std::string text;
  for (const Result& result : job.results()) {
    std::string output;
    for (const std::string* stream : {&result.stdout(), &result.stderr()}) {
      if (stream->empty()) continue;
      output += EscapeControlCharacters(absl::StrReplaceAll(*stream, {{"\r\n", "\n"}}),
                                        /*preserve_lines=*/true);
      if (!output.ends_with('\n')) output += '\n';
    }
    if (output.empty()) continue;
    text += TextIf(job.results_size() > 1, "--- " + varying.FormatLabel(result) + "\n") + output;
  }
  return text;
}

std::string FormatJobSummary(const Job& job) {
  const bool is_partial = job.has_result_total() && job.result_total() != job.result_count();
  return fmt::format("Job {} {}: {}{}, {} valid.\n", EscapeControlCharacters(job.job()),
                     FormatJobState(job),
                     TextIf(is_partial, fmt::format("{} of ", job.result_count())),
                     FormatCount(is_partial ? job.result_total() : job.result_count(), "result"),
                     job.valid_count());
}

}  // namespace

std::string FormatJobState(const Job& job) {
  return absl::AsciiStrToLower(Job::State_Name(job.state()));
}

std::string FormatVerdict(const Job& job) {
  return TextIf(job.verdict() != Job::VERDICT_UNSPECIFIED, Job::Verdict_Name(job.verdict()));
}

std::vector<std::string> ListFailures(const Job& job) {
  std::vector<std::string> lines;
  for (const Job::Failure& failure : job.failures() | std::views::take(kMaxFailureLines)) {
    lines.push_back(EscapeControlCharacters(failure.message()));
  }
  if (job.failures_size() > kMaxFailureLines) {
    lines.push_back(fmt::format("and {} more causes", job.failures_size() - kMaxFailureLines));
  }
  return lines;
}

std::string FormatOmittedDevice(const Device& device) {
  return EscapeControlCharacters(
      fmt::format("omitted device {}: {}", device.serial(), device.problem()));
}

std::string FormatJobReport(const Job& job, Detail detail, size_t width) {
  std::string footer;
  for (const Device& device : job.left_out()) footer += FormatOmittedDevice(device) + "\n";
  for (const std::string& note : job.notes()) footer += EscapeControlCharacters(note) + "\n";
  footer += TextIf(!job.error().empty(), EscapeControlCharacters(job.error()) + "\n") +
            FormatJobSummary(job);
  if (const std::string verdict = FormatVerdict(job); !verdict.empty()) {
    footer += "Verdict: " + verdict + "\n";
    for (const std::string& line : ListFailures(job)) footer += "  " + line + "\n";
  }
  if (job.has_summary()) footer = FormatComparisonReport(job, width) + "\n" + footer;
  const bool all_compared = job.comparisons_size() == job.results_size() &&
                            std::ranges::all_of(job.results(), [](const Result& result) {
                              return result.case_().has_base();
                            });
  if (job.results().empty() || (all_compared && detail == Detail::kTable)) return footer;
  Results results;
  for (const Result& result : job.results()) results.push_back(&result);
  const VaryingColumns varying(results);
  std::vector<std::string> sections;
  if (detail == Detail::kOutput) sections.push_back(FormatCommandOutputs(job, varying));
  if (detail == Detail::kFull) {
    for (const Result& result : job.results()) {
      sections.push_back(varying.FormatLabel(result) + "\n" + FormatResultDetail(result));
      if (!result.has_base()) continue;
      Result base = result.base();
      *base.mutable_case_() = result.case_().base();
      *base.mutable_device() = result.device();
      sections.push_back("BASE result\n" + FormatResultDetail(base));
    }
  }
  Results rows;
  for (const Result* result : results) {
    if (result->case_().probe()) {
      sections.push_back(FormatProbeSection(*result, varying));
    } else {
      rows.push_back(result);
    }
  }
  if (!rows.empty()) {
    const VaryingColumns row_columns(rows);
    sections.push_back(FormatResultsTable(rows, row_columns, width));
    sections.push_back(FormatResultNotes(rows, row_columns));
    for (const Result* result : rows) {
      const std::string energy = FormatEnergyDetail(result->energy());
      if (energy.empty() || detail == Detail::kFull) continue;
      sections.push_back(
          "Energy of a run on " + row_columns.FormatLabel(*result) + "\n  " +
          absl::StrReplaceAll(EscapeControlCharacters(energy, /*preserve_lines=*/true),
                              {{"\n", "\n  "}}) +
          "\n");
    }
    for (const Result* result : rows) {
      if (result->ops().empty() && result->op_types().empty()) continue;
      sections.push_back(
          "Profile on " + row_columns.FormatLabel(*result) + "\n" +
          FormatProfile(*result, detail == Detail::kFull ? SIZE_MAX : kMaxProfileRows, width));
    }
  }
  sections.push_back(footer);
  std::erase(sections, "");
  return absl::StrJoin(sections, "\n");
}

}  // namespace paddock::cli
