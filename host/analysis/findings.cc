#include "host/analysis/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "common/case/cpu_set.h"
#include "common/stats/statistics.h"

namespace paddock {
namespace {

constexpr double kDefaultMaxRelativeMargin = 0.05;

void CheckCoreSelection(const Case& spec, const Device& device, Result* result) {
  const CpuSet cpus = CpuSet::FromRange(result->cpus().requested());
  if (cpus.empty()) return;
  if (spec.threads() > cpus.size()) {
    AddFinding(Finding::OVERSUBSCRIBED,
               fmt::format("{} threads share CPU {}: select more CPUs or use fewer threads",
                           spec.threads(), cpus.FormatList()),
               result);
  }
  std::set<uint32_t> speed_ranks;
  for (const Cluster& cluster : device.clusters()) {
    if (!(CpuSet::FromRange(cluster.cpus()) & cpus).empty()) {
      speed_ranks.insert(cluster.speed_rank());
    }
  }
  if (spec.threads() < cpus.size() && speed_ranks.size() > 1) {
    AddFinding(Finding::MIXED_CORES,
               fmt::format("CPUs {} have different core types and outnumber the threads, so the "
                           "kernel chose among them: select one core type, such as --cpus prime",
                           cpus.FormatList()),
               result);
  }
}

void CheckNoise(const Case& spec, Result* result) {
  const Latency& latency = result->latency_ms();
  // A sustained run is expected to drift.
  if (spec.has_sustain_s()) return;
  const double max_margin = spec.has_precision() ? spec.precision() : kDefaultMaxRelativeMargin;
  if (!latency.has_p50_low()) {
    // A single launch of a vendor tool yields no confidence interval, regardless of its iteration
    // count.
    const bool has_samples = latency.has_p50() && (!spec.has_tool() || result->launches() > 1);
    const double upper_ms = latency.has_p90() ? latency.p90() : latency.max();
    if (has_samples && latency.min() > 0 &&
        ComputeRelativeMargin({latency.min(), upper_ms}) > max_margin) {
      AddFinding(Finding::NOISY,
                 "the samples are too few or too variable for an interval: use more --launches",
                 result);
    }
    return;
  }
  const double margin = ComputeRelativeMargin({latency.p50_low(), latency.p50_high()});
  if (margin <= max_margin) return;
  AddFinding(Finding::NOISY,
             fmt::format("the median is known only to within {:.1f}%: reduce background load on "
                         "the device, or measure for longer",
                         100 * std::max(margin, latency.p50_high() / latency.p50() - 1)),
             result);
}

}  // namespace

bool IsInvalidating(const Finding& finding) { return finding.code() < Finding::NOISY; }

void AddFinding(Finding::Code code, const std::string& detail, Result* result) {
  Finding* finding = result->add_findings();
  finding->set_code(code);
  finding->set_detail(detail);
}

void DropMeasurements(Result* result) {
  for (const auto clear_field :
       {&Result::clear_top, &Result::clear_cores, &Result::clear_groups,
        &Result::clear_peak_memory_mib, &Result::clear_latency_ms, &Result::clear_launches,
        &Result::clear_load_ms, &Result::clear_prepare_ms, &Result::clear_first_inference_ms,
        &Result::clear_mode, &Result::clear_counters, &Result::clear_sustained,
        &Result::clear_frames, &Result::clear_ops, &Result::clear_op_types, &Result::clear_profile,
        &Result::clear_metrics, &Result::clear_agreements, &Result::clear_accuracy}) {
    (result->*clear_field)();
  }
}

void MarkResultFailed(const absl::Status& status, Result* result) {
  result->set_status(Result::FAILED);
  result->set_error(SanitizeUtf8(GetMessage(status)));
  result->set_valid(false);
  DropMeasurements(result);
}

void EvaluateValidity(const Case& spec, const Device& device, Result* result) {
  if (!spec.probe()) CheckCoreSelection(spec, device, result);
  CheckNoise(spec, result);
  result->set_valid(
      result->status() == Result::OK &&
      std::none_of(result->findings().begin(), result->findings().end(), IsInvalidating));
}

bool HasRetryableFinding(const Result& result) {
  return result.status() == Result::OK &&
         std::any_of(result.findings().begin(), result.findings().end(),
                     [](const Finding& finding) {
                       return finding.code() == Finding::THROTTLED ||
                              finding.code() == Finding::AFFINITY_LOST ||
                              finding.code() == Finding::SUSPENDED;
                     });
}

}  // namespace paddock
