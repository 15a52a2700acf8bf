#include "host/report/comparison_report.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "common/base/text.h"
#include "host/report/job_report.h"
#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

// GitHub rejects a comment of more than 65,536 characters.
constexpr size_t kMaxMarkdownRows = 100;
constexpr size_t kMaxMarkdownBytes = 60'000;
constexpr size_t kMaxListedOperators = 5;
constexpr size_t kMaxListedLines = 20;
constexpr size_t kMaxListedLineWidth = 300;

std::string FormatComparisonDevice(const Comparison& comparison) {
  return JoinNonEmpty(
      {comparison.serial(), TextIf(!comparison.model().empty(), "(" + comparison.model() + ")")},
      " ");
}

std::string FormatTransition(const std::string& base_text, const std::string& new_text) {
  return base_text == new_text || base_text.empty() ? new_text : base_text + " -> " + new_text;
}

std::string FormatComparisonCase(const Comparison& comparison) {
  return FormatTransition(comparison.base_name(), comparison.new_name()) + "; " +
         FormatTransition(comparison.base_configuration(), comparison.new_configuration());
}

std::vector<Table::Column> BuildComparisonColumns() {
  return {{"device"},
          {.heading = "case", .max_width = 100},
          {"base", true, 2},
          {"new", true, 2},
          {"change", true},
          {"95% interval", true},
          {"mean change", true, 1},
          {"pairs", true, 3},
          {"outcome"}};
}

std::vector<std::string> BuildComparisonCells(const Comparison& comparison) {
  const Change& primary_change =
      comparison.changes().empty() ? Change::default_instance() : comparison.changes(0);
  return {FormatComparisonDevice(comparison),
          FormatComparisonCase(comparison),
          TextIf(primary_change.has_base(),
                 FormatNumber(primary_change.base()) + " " + primary_change.unit()),
          TextIf(primary_change.has_new_(),
                 FormatNumber(primary_change.new_()) + " " + primary_change.unit()),
          TextIf(comparison.has_ratio(), FormatPercentChange(comparison.ratio())),
          TextIf(comparison.has_ratio_low(), FormatPercentChange(comparison.ratio_low()) + " to " +
                                                 FormatPercentChange(comparison.ratio_high())),
          FormatMeanChange(comparison),
          TextIf(comparison.has_pairs(), std::to_string(comparison.pairs())),
          FormatOutcome(comparison)};
}

std::string FormatOutputComparison(const Comparison& comparison) {
  if (comparison.outputs().empty()) return "";
  double max_error = 0;
  double min_cosine = 1;
  for (const Agreement& output : comparison.outputs()) {
    max_error = std::max(max_error, output.max_error());
    if (output.has_cosine()) min_cosine = std::min(min_cosine, output.cosine());
  }
  if (!comparison.outputs_changed()) {
    return max_error == 0 ? "the outputs are identical"
                          : fmt::format("the outputs agree to within {:.3g}", max_error);
  }
  return fmt::format("the outputs changed: largest error {:.3g}, cosine {:.4f}", max_error,
                     min_cosine);
}

// The details of `comparison` that are not in its table row.
std::vector<std::string> ListComparisonDetails(const Comparison& comparison) {
  std::vector<std::string> lines = {
      comparison.problem(),
      TextIf(!comparison.baseline_job().empty(), "BASE is from job " + comparison.baseline_job())};
  // Repeat the mean change here, because the table omits that column on a narrow terminal.
  if (std::ranges::contains(comparison.changed(), Comparison::MEAN)) {
    lines.push_back("the mean iteration time changed by " + FormatMeanChange(comparison));
  }
  const bool has_every_interval =
      comparison.has_ratio_low() && comparison.has_mean_ratio() == comparison.has_mean_ratio_low();
  if (comparison.outcome() == Comparison::UNDECIDED && has_every_interval) {
    double low = comparison.ratio_low();
    double high = comparison.ratio_high();
    if (comparison.has_mean_ratio()) {
      low = std::min(low, comparison.mean_ratio_low());
      high = std::max(high, comparison.mean_ratio_high());
    }
    lines.push_back(
        fmt::format("this rules out a change beyond {} or {}{}", FormatPercentChange(low),
                    FormatPercentChange(high),
                    TextIf(comparison.method() != "stored", "; a larger --budget narrows it")));
  }
  std::vector<std::string> metric_changes;
  for (int i = 1; i < comparison.changes_size(); ++i) {
    const Change& change = comparison.changes(i);
    metric_changes.push_back(fmt::format("{} {} -> {} {}", change.name(),
                                         FormatNumber(change.base()), FormatNumber(change.new_()),
                                         change.unit()));
  }
  lines.push_back(JoinNonEmpty(metric_changes));
  lines.push_back(FormatOutputComparison(comparison));
  for (int i = 0; i < std::min<int>(comparison.ops_size(), kMaxListedOperators); ++i) {
    const Change& op = comparison.ops(i);
    lines.push_back(fmt::format("{:+.3f} ms in {}: {} -> {}", op.new_() - op.base(), op.name(),
                                FormatNumber(op.base()), FormatNumber(op.new_())));
  }
  lines.insert(lines.end(), comparison.notes().begin(), comparison.notes().end());
  std::erase(lines, "");
  return lines;
}

std::string FormatComparisonSummary(const Job& job) {
  const ComparisonSummary& summary = job.summary();
  const auto format_count = [](uint32_t number, const char* label) {
    return TextIf(number > 0, fmt::format("{} {}", number, label));
  };
  const std::string counts = JoinNonEmpty(
      {format_count(summary.slower(), "slower"), format_count(summary.faster(), "faster"),
       format_count(summary.same(), "same"), format_count(summary.undecided(), "undecided"),
       format_count(summary.not_compared(), "not compared")});
  return fmt::format(
      "{}: {} on {}{}.", Comparison::Outcome_Name(summary.outcome()),
      counts.empty() ? "nothing compared" : counts, FormatCount(summary.devices(), "device"),
      TextIf(summary.has_ratio(), "; " + FormatPercentChange(summary.ratio()) + " overall"));
}

std::string FormatMarkdownList(const std::string& title, const std::vector<std::string>& lines) {
  if (lines.empty()) return "";
  std::string text = "**" + title + "**\n";
  for (const std::string& line : lines | std::views::take(kMaxListedLines + 1)) {
    text += "- " +
            EscapeMarkdown(TruncateToWidth(EscapeControlCharacters(line), kMaxListedLineWidth)) +
            "\n";
  }
  return text + "\n";
}

}  // namespace

std::string FormatPercentChange(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

std::string FormatMeanChange(const Comparison& comparison) {
  if (!comparison.has_mean_ratio()) return "";
  return FormatPercentChange(comparison.mean_ratio()) +
         TextIf(comparison.has_mean_ratio_low(),
                fmt::format(" ({} to {})", FormatPercentChange(comparison.mean_ratio_low()),
                            FormatPercentChange(comparison.mean_ratio_high())));
}

std::string FormatOutcome(const Comparison& comparison) {
  if (!comparison.problem().empty()) return "not compared";
  std::vector<std::string> statistics;
  for (const int statistic : comparison.changed()) {
    statistics.push_back(absl::AsciiStrToLower(Comparison::Statistic_Name(statistic)));
  }
  return Comparison::Outcome_Name(comparison.outcome()) +
         TextIf(!statistics.empty(), " (" + JoinNonEmpty(statistics) + ")");
}

std::vector<std::string> ListNotCompared(const Job& job) {
  std::vector<std::string> lines;
  size_t count = 0;
  for (const Comparison& comparison : job.comparisons()) {
    if (comparison.problem().empty() || ++count > kMaxListedLines) continue;
    const std::string line =
        fmt::format("{} ({}) on {} was not compared: {}", comparison.new_name(),
                    comparison.new_configuration(), comparison.serial(), comparison.problem());
    lines.push_back(TruncateToWidth(EscapeControlCharacters(line), kMaxListedLineWidth));
  }
  if (count > kMaxListedLines) {
    lines.push_back(fmt::format("{} more were not compared", count - kMaxListedLines));
  }
  return lines;
}

std::string FormatCausesAsMarkdown(const Job& job) {
  return FormatMarkdownList("Causes of the verdict", ListFailures(job)) +
         FormatMarkdownList("Notes", {job.notes().begin(), job.notes().end()});
}

std::string FormatComparisonReport(const Job& job, size_t width) {
  const bool has_single_case =
      std::ranges::all_of(job.comparisons(), [&](const Comparison& comparison) {
        return FormatComparisonCase(comparison) == FormatComparisonCase(job.comparisons(0));
      });
  Table table(BuildComparisonColumns());
  std::string details;
  for (const Comparison& comparison : job.comparisons()) {
    std::vector<std::string> cells = BuildComparisonCells(comparison);
    if (has_single_case) cells[1].clear();
    if (job.comparisons_size() > 1)
      details += EscapeControlCharacters(JoinNonEmpty({cells[0], cells[1]})) + "\n";
    for (const std::string& line : ListComparisonDetails(comparison)) {
      details += "  " + EscapeControlCharacters(line, /*preserve_lines=*/true) + "\n";
    }
    table.Add(std::move(cells));
  }
  if (job.comparisons().empty()) return FormatComparisonSummary(job) + "\n";
  std::string not_compared;
  for (const std::string& line : ListNotCompared(job)) not_compared += "WARNING: " + line + "\n";
  return TextIf(has_single_case,
                EscapeControlCharacters(FormatComparisonCase(job.comparisons(0))) + "\n\n") +
         table.Render(width) + "\n" + details + "\n" + not_compared + FormatComparisonSummary(job) +
         "\n";
}

std::string FormatComparisonMarkdown(const Job& job) {
  std::vector<const Comparison*> rows;
  for (const Comparison& comparison : job.comparisons()) rows.push_back(&comparison);
  std::ranges::stable_sort(rows, {}, &Comparison::outcome);  // SLOWER comes first
  rows.resize(std::min(rows.size(), kMaxMarkdownRows));

  MarkdownTable table(BuildComparisonColumns());
  std::string details;
  for (const Comparison* comparison : rows) {
    table.Add(BuildComparisonCells(*comparison));
    details += fmt::format("- {}\n", EscapeMarkdown(FormatComparisonDevice(*comparison) + ": " +
                                                    FormatComparisonCase(*comparison)));
    for (const std::string& line : ListComparisonDetails(*comparison)) {
      details += "  - " + EscapeMarkdown(line) + "\n";
    }
  }
  std::string text = fmt::format(
      "### Paddock: {}\n\n{}\n\n{}{}{}\n",
      job.verdict() == Job::VERDICT_UNSPECIFIED ? FormatJobState(job) : FormatVerdict(job),
      FormatComparisonSummary(job), FormatCausesAsMarkdown(job),
      FormatMarkdownList("Not compared", ListNotCompared(job)), table.text());
  if (const size_t omitted_count = job.comparisons().size() - rows.size(); omitted_count > 0) {
    text += fmt::format("And {} more. ", omitted_count);
  }
  for (const Device& device : job.left_out()) {
    text +=
        EscapeMarkdown(fmt::format("Omitted device {}: {}. ", device.serial(), device.problem()));
  }
  text += fmt::format("Job `{}`.\n", job.job());
  if (text.size() + details.size() > kMaxMarkdownBytes) return text;
  return text + "\n<details><summary>Details</summary>\n\n" + details + "\n</details>\n";
}

}  // namespace paddock::cli
