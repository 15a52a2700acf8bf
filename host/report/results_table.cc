#include "host/report/results_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "host/report/output_check_format.h"
#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

constexpr size_t kMaxMetricColumns = 6;

struct Cell {
  Table::Column column;
  std::string text;
};
using Row = std::vector<Cell>;

std::string FormatCommonSettings(const Results& results, const VaryingColumns& varying) {
  const auto first_model_result =
      std::ranges::find_if(results, [](const Result* each) { return each->case_().has_model(); });
  const Result& result =
      first_model_result == results.end() ? *results.front() : **first_model_result;
  const Case& spec = result.case_();
  const std::string common_settings = EscapeControlCharacters(JoinNonEmpty(
      {TextIf(!varying.name, spec.name()), TextIf(!varying.runtime, spec.runtime()),
       JoinNonEmpty(varying.GetCommonSetup(result)),
       TextIf(!varying.threads && (results.front()->case_().has_model() || spec.threads() > 1),
              FormatCount(spec.threads(), "thread"))}));
  const bool has_times = std::ranges::any_of(results, [](const Result* each) {
    return each->has_latency_ms() || each->has_load_ms() || each->has_prepare_ms();
  });
  if (common_settings.empty()) return TextIf(has_times, "Times in ms\n");
  return common_settings + TextIf(has_times, " (times in ms)") + "\n";
}

std::string FormatMetricHeading(const Metric& metric) {
  return EscapeControlCharacters(JoinNonEmpty({metric.name(), metric.unit()}, " "));
}

std::vector<std::string> CollectMetricHeadings(const Results& results) {
  std::vector<std::string> headings;
  for (const Result* result : results) {
    for (const Metric& metric : result->metrics()) {
      if (headings.size() < kMaxMetricColumns &&
          !std::ranges::contains(headings, FormatMetricHeading(metric))) {
        headings.push_back(FormatMetricHeading(metric));
      }
    }
  }
  return headings;
}

void AddConfigurationCells(const Result& result, const VaryingColumns& varying, Row& row) {
  const Case& spec = result.case_();
  row.insert(row.end(), {{{"round", true}, TextIf(varying.round, std::to_string(result.round()))},
                         {{"device"}, result.device().serial()},
                         {{.drop_priority = 6, .max_width = 20}, result.device().model()},
                         {{.heading = "case", .max_width = 40}, TextIf(varying.name, spec.name())},
                         {{"runtime"}, TextIf(varying.runtime, spec.runtime())}});
  const std::vector<std::string> headings = VaryingColumns::GetSetupHeadings();
  const std::vector<std::string> cells = varying.GetSetupCells(result);
  for (size_t i = 0; i < cells.size(); ++i) row.push_back({{headings[i]}, cells[i]});
  row.insert(row.end(),
             {{{"threads", true}, TextIf(varying.threads, std::to_string(spec.threads()))},
              {{.heading = "cpus", .max_width = 24}, FormatCpus(result)},
              {{"kernels"}, result.runtime().kernel_note()},
              {{"delegated"}, FormatDelegatedFraction(result.delegation())},
              {{.heading = "adapter", .drop_priority = 1, .max_width = 32},
               result.delegation().adapter()}});
}

void AddTimingCells(const Result& result, Row& row) {
  const Latency& latency = result.latency_ms();
  // A compile-only case measures only load and prepare times, so never omit those columns.
  const int startup_drop_priority = result.case_().compile_only() ? 0 : 5;
  row.insert(
      row.end(),
      {{{"p50", true}, TextIf(latency.has_p50(), FormatNumber(latency.p50()))},
       {{"mean", true},
        TextIf(!latency.has_p50() && latency.has_mean(), FormatNumber(latency.mean()))},
       {{"min", true, 2},
        TextIf(!latency.has_p50() && latency.has_min(), FormatNumber(latency.min()))},
       {{"95% interval", true, 1}, FormatMedianInterval(latency)},
       {{"p90", true, 2},
        TextIf(latency.has_p90() && latency.count() != 1, FormatNumber(latency.p90()))},
       {{"runs", true, 3}, TextIf(latency.has_count(), std::to_string(latency.count()))},
       {{"load", true, startup_drop_priority},
        TextIf(result.has_load_ms(), FormatNumber(result.load_ms()))},
       {{"prepare", true, startup_drop_priority},
        TextIf(result.has_prepare_ms(), FormatNumber(result.prepare_ms()))},
       {{"first", true, 5},
        TextIf(result.has_first_inference_ms(), FormatNumber(result.first_inference_ms()))},
       {{"mJ", true},
        TextIf(result.energy().has_joules_per_inference(),
               FormatNumber(1000 * result.energy().joules_per_inference()))},
       {{"MiB", true, 4},
        TextIf(result.has_peak_memory_mib(), fmt::format("{:.1f}", result.peak_memory_mib()))}});
}

void AddMetricCells(const Result& result, const std::vector<std::string>& headings, Row& row) {
  for (const std::string& heading : headings) {
    const auto metric = std::ranges::find(result.metrics(), heading, FormatMetricHeading);
    const bool has_metric = metric != result.metrics().end() && metric->has_value();
    row.push_back(
        {{TruncateToWidth(heading, 32), true}, has_metric ? FormatNumber(metric->value()) : ""});
  }
}

void AddOutputCheckCells(const Result& result, Row& row) {
  const Accuracy& accuracy = result.accuracy();
  const Agreement worst = GetWorstAgreement(result);
  const TopClass& top = result.top().empty() ? TopClass::default_instance() : result.top(0);
  row.insert(row.end(),
             {{{"top", true}, TextIf(!result.top().empty(), std::to_string(top.index()))},
              {{.drop_priority = 1, .max_width = 24}, top.label()},
              {{"top-1", true}, TextIf(accuracy.has_top1(), FormatPercent(accuracy.top1()))},
              {{"top-5", true}, TextIf(accuracy.has_top5(), FormatPercent(accuracy.top5()))},
              {{"max error", true, 3}, FormatMaxError(worst)},
              {{"cosine", true, 2}, FormatCosine(worst)},
              {{"verdict"}, FormatMarkedVerdict(result)}});
}

}  // namespace

std::string FormatResultsTable(const Results& results, const VaryingColumns& varying,
                               size_t width) {
  const std::vector<std::string> metric_headings = CollectMetricHeadings(results);
  std::vector<Table::Column> columns;
  std::vector<std::vector<std::string>> rows;
  for (const Result* result : results) {
    Row row;
    AddConfigurationCells(*result, varying, row);
    AddTimingCells(*result, row);
    AddMetricCells(*result, metric_headings, row);
    AddOutputCheckCells(*result, row);
    std::vector<std::string>& cells = rows.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) {
      if (i == columns.size()) columns.push_back(row[i].column);
      columns[i].drop_priority = std::min(columns[i].drop_priority, row[i].column.drop_priority);
      cells.push_back(std::move(row[i].text));
    }
  }
  Table table(std::move(columns));
  for (std::vector<std::string>& cells : rows) table.Add(std::move(cells));
  return FormatCommonSettings(results, varying) + table.Render(width);
}

}  // namespace paddock::cli
