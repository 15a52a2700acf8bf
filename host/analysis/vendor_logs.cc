#include "host/analysis/vendor_logs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/text.h"
#include "common/case/delegation.h"
#include "common/stats/statistics.h"
#include "host/analysis/latency.h"
#include "host/analysis/metrics.h"
#include "host/analysis/profile.h"
#include "host/domain/primary_metric.h"
#include "host/tools/tool.h"

namespace paddock {
namespace {

using Reports = std::vector<ToolReport>;

absl::StatusOr<ToolReport> ParseToolLog(const Case& spec, const Event::Printed& log,
                                        Result* result) {
  result->set_stdout(SanitizeUtf8(log.stdout()));
  result->set_stderr(SanitizeUtf8(log.stderr()));
  const Tool* tool = FindTool(spec.runtime());
  if (tool == nullptr) {
    return absl::NotFoundError("no log parser exists for runtime \"" + spec.runtime() + "\"");
  }
  if (log.cut()) {
    return absl::ResourceExhaustedError(
        "the output exceeded 1.5 MiB and was truncated; reduce its verbosity with --tool-arg");
  }
  // An unterminated last line may be truncated inside a number, so it is ignored.
  const std::string& stdout_text = result->stdout();
  return tool->read_report(spec,
                           stdout_text.substr(0, stdout_text.rfind('\n') + 1) + result->stderr());
}

// Returns one latency statistic for each launch; empty unless every launch has it.
template <typename HasStatistic, typename GetStatistic>
std::vector<double> CollectLatencyStatistic(const Reports& reports, HasStatistic has_statistic,
                                            GetStatistic get_statistic) {
  std::vector<double> values;
  for (const ToolReport& report : reports) {
    if (!std::invoke(has_statistic, report.latency_ms)) return {};
    values.push_back(std::invoke(get_statistic, report.latency_ms));
  }
  return values;
}

// Percentiles of several launches cannot be merged; p50 is the median of their medians.
Latency MergeLatencies(const Reports& reports) {
  Latency merged;
  const auto counts = CollectLatencyStatistic(reports, &Latency::has_count, &Latency::count);
  const auto minima = CollectLatencyStatistic(reports, &Latency::has_min, &Latency::min);
  const auto maxima = CollectLatencyStatistic(reports, &Latency::has_max, &Latency::max);
  const auto means = CollectLatencyStatistic(reports, &Latency::has_mean, &Latency::mean);
  const auto medians = CollectLatencyStatistic(reports, &Latency::has_p50, &Latency::p50);
  const std::vector<double> weights = counts.empty() ? std::vector(means.size(), 1.0) : counts;
  const double total_weight = std::reduce(weights.begin(), weights.end());
  if (!counts.empty()) merged.set_count(static_cast<uint32_t>(total_weight));
  if (!minima.empty()) merged.set_min(std::ranges::min(minima));
  if (!maxima.empty()) merged.set_max(std::ranges::max(maxima));
  if (!means.empty() && total_weight > 0) {
    merged.set_mean(std::inner_product(means.begin(), means.end(), weights.begin(), 0.0) /
                    total_weight);
  }
  if (!medians.empty()) merged.set_p50(ComputeMedian(medians));
  if (const std::optional<Interval> interval = ComputeMedianInterval(medians)) {
    merged.set_p50_low(std::min(interval->low, merged.p50()));
    merged.set_p50_high(std::max(interval->high, merged.p50()));
  }
  return merged;
}

void SummarizeToolLatencies(const Reports& reports, Result* result) {
  result->set_launches(reports.size());
  if (std::ranges::none_of(reports,
                           [](const auto& report) { return report.iterations_ms.empty(); })) {
    Raw raw;
    for (const ToolReport& report : reports) {
      raw.add_launches()->mutable_latency_ms()->Add(report.iterations_ms.begin(),
                                                    report.iterations_ms.end());
    }
    return SummarizeLatency(raw, result);
  }
  const Latency latency = reports.size() == 1 ? reports[0].latency_ms : MergeLatencies(reports);
  if (latency.ByteSizeLong() != 0) *result->mutable_latency_ms() = latency;
}

std::optional<double> ComputeFieldMedian(const Reports& reports,
                                         std::optional<double> ToolReport::* field) {
  std::vector<double> values;
  for (const ToolReport& report : reports) {
    if (const std::optional<double>& value = report.*field) values.push_back(*value);
  }
  return values.empty() ? std::nullopt : std::optional(ComputeMedian(values));
}

}  // namespace

LaunchCostLists ComputeVendorLaunchCosts(const Case& spec,
                                         const std::vector<Event::Printed>& logs) {
  LaunchCostLists costs;
  for (const Event::Printed& log : logs) {
    Result launch;
    if (log.profiled() || !SummarizeVendorLogs(spec, {log}, &launch).ok()) break;
    const std::optional<PrimaryMetric> primary_metric = GetPrimaryMetric(launch);
    if (!primary_metric) break;
    double log_cost_sum = 0;
    for (const Metric& metric : launch.metrics()) {
      log_cost_sum += (metric.better() == Metric::HIGHER ? -1 : 1) * std::log(metric.value());
    }
    costs.typical.push_back(launch.has_latency_ms()
                                ? primary_metric->value
                                : std::exp(log_cost_sum / launch.metrics_size()));
    const double mean_ms = launch.latency_ms().mean();
    costs.mean.push_back(mean_ms > 0 ? mean_ms : costs.typical.back());
  }
  return costs;
}

absl::Status SummarizeVendorLogs(const Case& spec, const std::vector<Event::Printed>& logs,
                                 Result* result) {
  const std::string context = "cannot use the output of " + spec.tool().name();
  Reports reports;
  std::vector<Operator> ops;
  for (const Event::Printed& log : logs) {
    absl::StatusOr<ToolReport> report = ParseToolLog(spec, log, result);
    RETURN_IF_ERROR(WithContext(context, report.status()));
    if (log.profiled() && report->ops.empty()) {
      return absl::FailedPreconditionError(
          context + ": it has no table of operators; use a build with profiling enabled");
    }
    if (!report->ops.empty()) ops = report->ops;
    if (!log.profiled()) reports.push_back(*std::move(report));
  }
  if (reports.empty()) {
    return absl::DataLossError(context + ": the agent sent no output of a measured launch");
  }

  SummarizeToolLatencies(reports, result);
  SummarizeProfile(std::move(ops), Profile(), result);
  if (const auto ms = ComputeFieldMedian(reports, &ToolReport::load_ms)) result->set_load_ms(*ms);
  if (const auto ms = ComputeFieldMedian(reports, &ToolReport::first_inference_ms)) {
    result->set_first_inference_ms(*ms);
  }
  // The peak memory from the kernel takes precedence over the tool's own value. The kernel's value
  // covers the whole process, which is also how the runner is measured.
  if (const auto mib = ComputeFieldMedian(reports, &ToolReport::peak_memory_mib);
      mib && !result->has_peak_memory_mib()) {
    result->set_peak_memory_mib(*mib);
  }
  std::vector<Metric> readings;
  for (const ToolReport& report : reports) {
    readings.insert(readings.end(), report.metrics.begin(), report.metrics.end());
  }
  SummarizeMetrics(readings, result);
  *result->mutable_runtime() = reports[0].runtime;
  result->mutable_top()->Add(reports[0].top.begin(), reports[0].top.end());
  // Report the launch with the least delegation, because a fallback in one launch invalidates the
  // merged latency.
  const ToolReport& least_delegated =
      *std::ranges::min_element(reports, {}, [&](const ToolReport& report) {
        const Delegation delegation = report.delegation.value_or(Delegation());
        return IsCpuFallback(spec, delegation) ? -1
                                               : ComputeDelegatedFraction(delegation).value_or(0);
      });
  if (least_delegated.delegation) *result->mutable_delegation() = *least_delegated.delegation;
  return absl::OkStatus();
}

}  // namespace paddock
