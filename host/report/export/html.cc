#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "host/domain/primary_metric.h"
#include "host/report/comparison_report.h"
#include "host/report/export/charts.h"
#include "host/report/export/entries.h"
#include "host/report/export/formats.h"
#include "host/report/export/quoting.h"
#include "host/report/job_report.h"
#include "host/report/probe_format.h"
#include "host/report/result_format.h"

namespace paddock::cli::exports {
namespace {

// These limits keep the page fast to load.
constexpr size_t kMaxPageRows = 5000;
constexpr size_t kMaxPageDetails = 200;
constexpr size_t kExpandedDetailCount = 3;
constexpr int kMaxPageOperators = 15;

constexpr const char* kPageHead = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<style>
:root{color-scheme:light dark;--page:#f6f7f9;--card:#fff;--ink:#1b2230;--dim:#5f6b7c;--rule:#dfe3ea;
--accent:#2563eb;--good:#15803d;--bad:#c62828;--warn:#b45309}
@media(prefers-color-scheme:dark){:root{--page:#0f131a;--card:#181e28;--ink:#e4e8ef;--dim:#97a3b4;
--rule:#2b3442;--accent:#6ea3ff;--good:#56d187;--bad:#ff8080;--warn:#f2b04e}}
body{margin:0 auto;padding:24px;max-width:1150px;background:var(--page);color:var(--ink);
font:14px/1.45 system-ui,sans-serif}
h1{margin:0;font-size:24px}h2{margin:28px 0 8px;font-size:17px}
h1,p,summary,td{overflow-wrap:anywhere}
p,small,th,.SKIPPED,.UNDECIDED,.SAME{color:var(--dim)}
small{display:block;white-space:pre-wrap;max-height:9em;overflow:auto}
a{color:inherit;text-decoration-color:var(--rule)}
.card,details,.tiles div{background:var(--card);border:1px solid var(--rule);border-radius:8px;
padding:10px 14px;overflow-x:auto}
details{margin-bottom:8px}summary{cursor:pointer;font-weight:600}
.tiles{display:flex;flex-wrap:wrap;gap:10px}.tiles div{flex:1 0 110px}.tiles b{font-size:24px}
table{width:100%;border-collapse:collapse}th{font-weight:500;text-align:left}
td,th{padding:6px 8px}td{border-top:1px solid var(--rule)}
.n{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}
.REGRESSION,.FAIL,.FARM_ERROR{color:var(--bad)}
.PASS,.valid,.FASTER{color:var(--good)}.INVALID,.FAILED,.TIMEOUT,.LOST,.CANCELLED,.SLOWER{color:var(--bad)}
pre{font-size:12px;white-space:pre-wrap}
.bar{width:160px;height:10px;fill:var(--accent)}
.ratio{width:160px;fill:currentColor;stroke:currentColor;stroke-width:2}
.zero{stroke:var(--dim);stroke-width:1}
.plot{display:block;width:100%;margin-top:8px}.plot text{fill:var(--dim);font-size:11px}
.rule{stroke:var(--rule)}.mark{stroke:var(--bad);stroke-width:2;stroke-dasharray:4 3}
.dots{stroke-width:4;stroke-linecap:round}.measured{stroke:var(--accent)}.base{stroke:var(--warn)}
.unmeasured{stroke:var(--dim)}.sensor{stroke:var(--good)}
</style>
)";

std::string RenderPageHeader(const Job& job, const std::vector<Entry>& entries) {
  const std::string title =
      EscapeMarkup(JoinNonEmpty({"Paddock job " + job.job(), job.name()}, ": "));
  std::string html = fmt::format(
      "{0}<title>{1}</title></head><body>\n<h1>{1}</h1><p>{2}</p>\n", kPageHead, title,
      EscapeMarkup(JoinNonEmpty({FormatJobState(job), job.created_at(), job.user(),
                                 FormatLabels(job.labels()), DescribeIncompleteJob(job)},
                                " · ")));
  if (const std::string verdict = FormatVerdict(job); !verdict.empty()) {
    html += fmt::format(R"(<h2 class="{0}">Verdict: {0}</h2>)", verdict);
  }
  for (const auto& lines : {ListFailures(job), ListNotCompared(job),
                            std::vector<std::string>(job.notes().begin(), job.notes().end())}) {
    for (const std::string& line : lines) html += "<p>" + EscapeMarkup(line) + "</p>";
  }
  for (const Device& device : job.left_out()) {
    html += "<p>" + EscapeMarkup(FormatOmittedDevice(device)) + "</p>";
  }
  std::map<std::string, size_t, std::greater<>> verdict_counts;
  for (const Entry& entry : entries) ++verdict_counts[FormatResultVerdict(*entry.result)];
  html +=
      fmt::format(R"(<div class="tiles"><div><b>{}</b><small>total</small></div>)", entries.size());
  for (const auto& [verdict, count] : verdict_counts) {
    html += fmt::format(R"(<div><b class="{0}">{1}</b><small>{0}</small></div>)", verdict, count);
  }
  if (job.has_summary()) {
    html += fmt::format(R"(<div><b class="{0}">{0}</b><small>comparison</small></div>)",
                        Comparison::Outcome_Name(job.summary().outcome()));
  }
  return html + "</div>\n";
}

std::string RenderComparisons(const Job& job) {
  if (job.comparisons().empty()) return "";
  std::vector<const Comparison*> rows;
  double max_ratio = 1.05;
  for (const Comparison& comparison : job.comparisons()) {
    rows.push_back(&comparison);
    for (const double ratio :
         {comparison.ratio(), comparison.ratio_low(), comparison.ratio_high()}) {
      if (ratio > 0) max_ratio = std::max({max_ratio, ratio, 1 / ratio});
    }
  }
  std::ranges::stable_sort(rows, {}, &Comparison::outcome);  // SLOWER comes first
  std::string html = R"(<h2>Comparisons</h2><div class="card"><table><tr><th>case</th>)"
                     R"(<th>change (95% interval)</th><th>faster · slower</th>)"
                     R"(<th class="n">outcome</th></tr>)";
  for (const Comparison* row : rows | std::views::take(kMaxPageRows)) {
    html += fmt::format(
        R"(<tr><td>{0}</td><td>{1}</td><td class="{3}">{2}</td><td class="n {3}">{4}</td></tr>)"
        "\n",
        EscapeMarkup(FormatComparisonName(*row)), EscapeMarkup(FormatChange(*row)),
        RenderRatioSvg(*row, max_ratio), Comparison::Outcome_Name(row->outcome()),
        FormatOutcome(*row));
  }
  return html + "</table></div>\n";
}

std::string RenderResults(const std::vector<Entry>& entries) {
  if (entries.empty()) return "<p>No results.</p>\n";
  const auto get_metric = [](const Result& result) {
    return IsValid(result) ? GetPrimaryMetric(result) : std::nullopt;
  };
  std::map<std::string, double> max_values;  // by unit
  for (const Entry& entry : entries) {
    const auto metric = get_metric(*entry.result);
    if (metric) max_values[metric->unit] = std::max(max_values[metric->unit], metric->value);
  }
  std::string html = R"(<h2>Results</h2><div class="card"><table><tr><th>case</th><th>device</th>)"
                     R"(<th class="n">round</th><th class="n">result</th><th></th>)"
                     R"(<th class="n">95% interval of p50</th><th class="n">verdict</th></tr>)";
  for (size_t i = 0; i < entries.size(); ++i) {
    const Result& result = *entries[i].result;
    const auto metric = get_metric(result);
    const std::string subject = EscapeMarkup(entries[i].subject);
    html += fmt::format(
        R"(<tr><td>{}<small>{}</small></td><td>{}</td><td class="n">{}</td><td class="n">{}</td>)"
        R"(<td>{}</td><td class="n">{}</td><td class="n {}">{}</td></tr>)"
        "\n",
        i < kMaxPageDetails ? fmt::format(R"(<a href="#r{}">{}</a>)", i, subject) : subject,
        EscapeMarkup(FormatRemarks(result)), EscapeMarkup(entries[i].device), result.round(),
        metric ? EscapeMarkup(FormatMainFigures(result)) : "",
        metric ? RenderBarSvg(metric->value / max_values[metric->unit]) : "",
        metric ? FormatMedianInterval(result.latency_ms()) : "", FormatResultVerdict(result),
        FormatMarkedVerdict(result));
  }
  return html + "</table></div>\n";
}

std::string RenderOperators(const Result& result) {
  if (result.ops().empty()) return "";
  std::string html = R"(<table><tr><th>slowest operators</th><th>type</th><th class="n">ms</th>)"
                     R"(<th class="n">share</th><th></th></tr>)";
  for (int i = 0; i < std::min(result.ops_size(), kMaxPageOperators); ++i) {
    const Operator& op = result.ops(i);
    html += fmt::format(
        R"(<tr><td>{}</td><td>{}</td><td class="n">{}</td><td class="n">{:.1f}%</td><td>{}</td></tr>)",
        EscapeMarkup(op.name()), EscapeMarkup(op.type()),
        TextIf(op.has_ms_per_inference(), FormatNumber(op.ms_per_inference())), op.percent(),
        RenderBarSvg(op.percent() / 100));
  }
  return html + "</table>";
}

std::string RenderResultDetail(const Entry& entry, size_t index) {
  const Result& result = *entry.result;
  return fmt::format(
      R"(<details{0}><summary>{1} <span class="{2}">{2}</span></summary><div id="r{3}">{4}{5})"
      "<pre>{6}</pre></div></details>\n",
      TextIf(index < kExpandedDetailCount, " open"), EscapeMarkup(entry.name),
      FormatResultVerdict(result), index, RenderTimelineSvg(result), RenderOperators(result),
      EscapeMarkup(FormatResultDetail(result) +
                   (result.cores().empty() ? "" : "\n" + FormatProbe(result))));
}

}  // namespace

Document WriteHtml(const Job& job) {
  std::vector<Entry> entries = BuildEntries(job);
  Document document{RenderPageHeader(job, entries) + RenderComparisons(job), {}};
  if (entries.size() > kMaxPageDetails) {
    std::stable_partition(entries.begin(), entries.end(),
                          [](const Entry& entry) { return !IsValid(*entry.result); });
    document.notes.push_back(
        fmt::format("the job has {} results; the report lists {} and shows details for {}, "
                    "non-valid results first: use --format csv for all results",
                    entries.size(), std::min(entries.size(), kMaxPageRows), kMaxPageDetails));
    document.text += "<p>" + document.notes.back() + "</p>\n";
    entries.resize(std::min(entries.size(), kMaxPageRows));
  }
  document.text += RenderResults(entries) + TextIf(!entries.empty(), "<h2>Details</h2>\n");
  for (size_t i = 0; i < std::min(entries.size(), kMaxPageDetails); ++i) {
    document.text += RenderResultDetail(entries[i], i);
  }
  document.text += "</body></html>\n";
  return document;
}

}  // namespace paddock::cli::exports
