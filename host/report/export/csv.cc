#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "host/report/export/entries.h"
#include "host/report/export/formats.h"
#include "host/report/export/iterations.h"
#include "host/report/export/metrics.h"
#include "host/report/export/quoting.h"
#include "host/report/result_format.h"

namespace paddock::cli::exports {
namespace {

// Without a limit, the output is quadratic in size if each result has a different metric.
constexpr size_t kMaxQuantityColumns = 100;

using Fields = std::vector<std::pair<const char*, std::string>>;  // heading and field

std::string FormatCsvNumber(bool has_value, double value) {
  return has_value && std::isfinite(value) ? fmt::format("{}", value) : "";
}

Fields BuildIdentityFields(const Job& job, const Result& result) {
  return {{"job", EscapeCsv(job.job())},
          {"round", std::to_string(result.round())},
          {"case_index", std::to_string(result.case_index())},
          {"case", EscapeCsv(result.case_().name())},
          {"configuration", EscapeCsv(result.case_().configuration())},
          {"device_id", EscapeCsv(result.device().id())},
          {"serial", EscapeCsv(result.device().serial())},
          {"model", EscapeCsv(result.device().model())},
          {"status", Result::Status_Name(result.status())},
          {"valid", IsValid(result) ? "true" : "false"}};
}

Fields BuildOutcomeFields(const Job& job, const Result& result,
                          const Comparison* comparison_or_null) {
  const Latency& latency = result.latency_ms();
  const Delegation& delegation = result.delegation();
  const Comparison& comparison =
      comparison_or_null != nullptr ? *comparison_or_null : Comparison::default_instance();
  std::vector<std::string> codes;
  for (const Finding& finding : result.findings())
    codes.push_back(Finding::Code_Name(finding.code()));
  return {
      {"soc", EscapeCsv(result.device().soc())},
      {"runtime", EscapeCsv(result.case_().runtime())},
      {"threads", std::to_string(result.case_().threads())},
      // List each CPU, because a spreadsheet parses a range such as "4-7" as a date.
      {"cpus", EscapeCsv(absl::StrJoin(result.cpus().requested(), " "))},
      {"mode", EscapeCsv(result.mode())},
      {"count", FormatCsvNumber(latency.has_count(), latency.count())},
      {"min_ms", FormatCsvNumber(latency.has_min(), latency.min())},
      {"p50_ms", FormatCsvNumber(latency.has_p50(), latency.p50())},
      {"p50_low_ms", FormatCsvNumber(latency.has_p50_low(), latency.p50_low())},
      {"p50_high_ms", FormatCsvNumber(latency.has_p50_high(), latency.p50_high())},
      {"p90_ms", FormatCsvNumber(latency.has_p90(), latency.p90())},
      {"p99_ms", FormatCsvNumber(latency.has_p99(), latency.p99())},
      {"max_ms", FormatCsvNumber(latency.has_max(), latency.max())},
      {"mean_ms", FormatCsvNumber(latency.has_mean(), latency.mean())},
      {"sustained_p50_ms",
       FormatCsvNumber(result.has_sustained(), result.sustained().sustained_p50_ms())},
      {"load_ms", FormatCsvNumber(result.has_load_ms(), result.load_ms())},
      {"prepare_ms", FormatCsvNumber(result.has_prepare_ms(), result.prepare_ms())},
      {"first_inference_ms",
       FormatCsvNumber(result.has_first_inference_ms(), result.first_inference_ms())},
      {"peak_memory_mib", FormatCsvNumber(result.has_peak_memory_mib(), result.peak_memory_mib())},
      {"ratio", FormatCsvNumber(comparison.has_ratio(), comparison.ratio())},
      {"ratio_low", FormatCsvNumber(comparison.has_ratio_low(), comparison.ratio_low())},
      {"ratio_high", FormatCsvNumber(comparison.has_ratio_high(), comparison.ratio_high())},
      {"outcome",
       TextIf(comparison_or_null != nullptr, Comparison::Outcome_Name(comparison.outcome()))},
      {"findings", absl::StrJoin(codes, " ")},
      {"error", EscapeCsv(result.error())},
      {"started_at", EscapeCsv(result.started_at())},
      {"labels", EscapeCsv(FormatLabels(job.labels()))},
      {"delegated", FormatCsvNumber(delegation.has_share(), delegation.share())},
      {"precision", EscapeCsv(delegation.precision())},
      {"adapter", EscapeCsv(delegation.adapter())},
      {"software", TextIf(delegation.has_software(), delegation.software() ? "true" : "false")}};
}

Fields BuildEnergyFields(const Energy& energy) {
  const auto format_number = [&](double value) {
    return FormatCsvNumber(energy.has_joules_per_inference(), value);
  };
  return {{"energy_source", EscapeCsv(energy.source())},
          {"joules_per_inference", format_number(energy.joules_per_inference())},
          {"joules_per_inference_low", format_number(energy.joules_per_inference_low())},
          {"joules_per_inference_high", format_number(energy.joules_per_inference_high())},
          {"watts", format_number(energy.watts())},
          {"idle_watts", format_number(energy.idle_watts())}};
}

std::string FormatCsvHeader(const Fields& fields) {
  return absl::StrJoin(fields, ",",
                       [](std::string* out, const auto& field) { *out += field.first; });
}

std::string FormatCsvRow(const Fields& fields) {
  return absl::StrJoin(fields, ",",
                       [](std::string* out, const auto& field) { *out += field.second; });
}

// The parentheses prevent a collision with the fixed headings.
std::string FormatQuantityHeading(const Quantity& quantity) {
  return fmt::format("{} ({})", quantity.name, quantity.unit);
}

}  // namespace

Document WriteCsv(const Job& job) {
  const Result& empty_result = Result::default_instance();
  Document document;
  std::string& text = document.text;
  text = FormatCsvHeader(BuildIdentityFields(job, empty_result)) + "," +
         FormatCsvHeader(BuildOutcomeFields(job, empty_result, nullptr));
  const bool has_energy = std::ranges::any_of(job.results(), &Result::has_energy);
  if (has_energy) text += "," + FormatCsvHeader(BuildEnergyFields(empty_result.energy()));
  std::map<std::string, size_t> column_indexes;
  for (const Result& result : job.results()) {
    for (const Quantity& quantity : GetOtherQuantities(result)) {
      const std::string heading = FormatQuantityHeading(quantity);
      if (column_indexes.contains(heading)) continue;
      if (column_indexes.size() < kMaxQuantityColumns) {
        column_indexes.emplace(heading, column_indexes.size());
        text += "," + EscapeCsv(heading);
      } else if (document.notes.empty()) {
        document.notes.push_back(
            fmt::format("only the first {} metrics have columns: --format jsonl has all of them",
                        column_indexes.size()));
      }
    }
  }
  text += "\r\n";
  for (const Entry& entry : BuildEntries(job)) {
    std::vector<std::string> values(column_indexes.size());
    for (const Quantity& quantity : GetOtherQuantities(*entry.result)) {
      const auto column = column_indexes.find(FormatQuantityHeading(quantity));
      if (column != column_indexes.end())
        values[column->second] = FormatCsvNumber(true, quantity.value);
    }
    text += FormatCsvRow(BuildIdentityFields(job, *entry.result)) + "," +
            FormatCsvRow(BuildOutcomeFields(job, *entry.result, entry.comparison));
    if (has_energy) text += "," + FormatCsvRow(BuildEnergyFields(entry.result->energy()));
    for (const std::string& value : values) text.append(",").append(value);
    text += "\r\n";
  }
  return document;
}

Document WriteIterationsCsv(const Job& job) {
  Document document;
  document.text = FormatCsvHeader(BuildIdentityFields(job, Result::default_instance())) +
                  ",side,launch,kind,start_ms,latency_ms\r\n";
  for (const Result& result : job.results()) {
    const std::string identity = FormatCsvRow(BuildIdentityFields(job, result));
    const auto add_rows = [&](const Raw& raw, const char* side) {
      ForEachIteration(raw, [&](const Iteration& iteration) {
        document.text += fmt::format("{},{},{},{},{},{}\r\n", identity, side, iteration.launch,
                                     iteration.kind, iteration.start_ms, iteration.latency_ms);
      });
    };
    add_rows(result.base().raw(), "base");
    add_rows(result.raw(), result.has_base() ? "new" : "");
  }
  return document;
}

}  // namespace paddock::cli::exports
