#include "host/analysis/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/stats/paired_ratio.h"
#include "host/analysis/changes.h"
#include "host/analysis/findings.h"
#include "host/domain/primary_metric.h"

namespace paddock {
namespace {

// A pair is discarded if the absolute value of its log ratio is not below this limit.
constexpr double kMaxPairLogRatio = 50;

// Returns why `result` cannot be compared; empty if it can.
std::string GetComparisonProblem(const Result& result) {
  if (result.status() != Result::OK) {
    return result.error().empty() ? Result::Status_Name(result.status()) : result.error();
  }
  const auto invalidating_finding = std::ranges::find_if(result.findings(), IsInvalidating);
  if (invalidating_finding != result.findings().end()) {
    return Finding::Code_Name(invalidating_finding->code()) + ": " + invalidating_finding->detail();
  }
  return GetPrimaryMetric(result) ? "" : "it has no time or metric to compare";
}

Comparison InitializeComparison(const Case& base, const Result& next,
                                const CompareOptions& options) {
  Comparison comparison;
  comparison.set_serial(next.device().serial());
  comparison.set_device_id(next.device().id());
  comparison.set_model(next.device().model());
  comparison.set_base_name(base.name());
  comparison.set_new_name(next.case_().name());
  comparison.set_base_configuration(base.configuration());
  comparison.set_new_configuration(next.case_().configuration());
  comparison.set_outcome(Comparison::UNDECIDED);
  comparison.set_threshold(GetThreshold(options));
  return comparison;
}

void SetRatiosAndOutcome(const RatioEstimates& estimates, Comparison* comparison) {
  const auto& [typical, mean] = estimates;
  comparison->set_ratio(typical.ratio);
  if (typical.interval && IsReportable(*typical.interval)) {
    comparison->set_ratio_low(typical.interval->low);
    comparison->set_ratio_high(typical.interval->high);
  }
  if (mean) comparison->set_mean_ratio(mean->ratio);
  if (mean && mean->interval && IsReportable(*mean->interval)) {
    comparison->set_mean_ratio_low(mean->interval->low);
    comparison->set_mean_ratio_high(mean->interval->high);
  }
  if (!comparison->has_ratio_low() || (mean && !comparison->has_mean_ratio_low())) {
    comparison->add_notes(
        fmt::format("the samples are too few or too variable for an interval on the {} time",
                    comparison->has_ratio_low() ? "mean" : "typical"));
  }
  const Decision decision = DecideOutcome(estimates, comparison->threshold());
  comparison->set_outcome(decision.outcome);
  for (const Comparison::Statistic statistic : decision.changed) comparison->add_changed(statistic);
}

bool HaveSameMetrics(const Result& base, const Result& next) {
  if (base.has_latency_ms() || next.has_latency_ms()) {
    return base.has_latency_ms() == next.has_latency_ms();
  }
  return std::ranges::equal(base.metrics(), next.metrics(), {}, &Metric::name, &Metric::name);
}

std::vector<const Result*> SelectComparableRounds(const std::vector<Result>& rounds) {
  std::vector<const Result*> comparable;
  for (const Result& result : rounds) {
    if (result.valid() && GetPrimaryMetric(result)) comparable.push_back(&result);
  }
  return comparable;
}

std::string GetPrimaryMetricName(const Result* result) {
  return GetPrimaryMetric(*result).value_or(PrimaryMetric()).name;
}

}  // namespace

void AddLaunchPairs(const LaunchCostLists& base, const LaunchCostLists& next, Pairing* pairing) {
  for (size_t i = 0; i < std::min(base.typical.size(), next.typical.size()); ++i) {
    const double log_ratio = std::log(next.typical[i] / base.typical[i]);
    if (!std::isfinite(log_ratio)) continue;
    pairing->add_log_ratios(log_ratio);
    pairing->add_base_mean_ms(base.mean[i]);
    pairing->add_new_mean_ms(next.mean[i]);
  }
  pairing->set_cpu_wait_unknown(true);
}

void JoinSides(Result base, Pairing pairing, Result* result) {
  auto* log_ratios = pairing.mutable_log_ratios();
  log_ratios->erase(
      std::remove_if(log_ratios->begin(), log_ratios->end(),
                     [](double value) { return !(std::abs(value) < kMaxPairLogRatio); }),
      log_ratios->end());
  if (result->status() == Result::OK && base.status() != Result::OK) {
    MarkResultFailed(absl::UnknownError("BASE: " + base.error()), result);
    result->set_status(base.status());
  }
  for (const Finding& finding : base.findings()) {
    if (!IsInvalidating(finding) ||
        std::ranges::contains(result->findings(), finding.code(), &Finding::code)) {
      continue;
    }
    AddFinding(finding.code(), "BASE: " + finding.detail(), result);
  }
  result->set_valid(result->valid() && base.valid());
  // The prefix prevents name collisions between the two sides' files.
  for (FileRef& file : *base.mutable_files()) {
    file.set_name("base-" + file.name());
    *result->add_files() = file;
  }
  base.clear_files();
  *result->mutable_base() = std::move(base);
  *result->mutable_pairing() = std::move(pairing);
}

Comparison CompareInterleaved(const Result& result) {
  const Case& spec = result.case_();
  const Pairing& pairing = result.pairing();
  Comparison comparison = InitializeComparison(spec.base(), result, spec.compare());
  comparison.set_problem(GetComparisonProblem(result));
  if (comparison.problem().empty() &&
      (pairing.log_ratios().empty() || !HaveSameMetrics(result.base(), result))) {
    comparison.set_problem("the two sides have no metric in common");
  }
  if (!comparison.problem().empty()) return comparison;

  comparison.set_method(pairing.why_separately().empty() ? "blocks" : "launches");
  if (!pairing.why_separately().empty()) {
    comparison.add_notes("whole launches were interleaved, because " + pairing.why_separately());
  }
  if (result.latency_ms().has_p50() != result.base().latency_ms().has_p50()) {
    comparison.add_notes(
        "one side reports only a mean, which is compared with the other side's median");
  }
  comparison.set_pairs(pairing.log_ratios_size());
  SetRatiosAndOutcome(EstimateRatios(pairing, spec.compare()), &comparison);
  if (pairing.cpu_wait_unknown() && result.has_latency_ms()) {
    comparison.add_notes("CPU wait was not measured, so the mean includes preemption");
  }
  AddMetricChanges(result.base(), result, &comparison);
  AddOutputChanges(result.base(), result, pairing, &comparison);
  return comparison;
}

Comparison CompareStored(const std::vector<Result>& base, const std::vector<Result>& next,
                         const BetweenJobVariance& spread, const CompareOptions& options) {
  Comparison comparison = InitializeComparison(base.back().case_(), next.back(), options);
  comparison.set_method("stored");
  const std::vector<const Result*> base_rounds = SelectComparableRounds(base);
  const std::vector<const Result*> next_rounds = SelectComparableRounds(next);
  if (next_rounds.empty()) {
    comparison.set_problem("NEW: " + GetComparisonProblem(next.back()));
  } else if (base_rounds.empty()) {
    comparison.set_problem("BASE: " + GetComparisonProblem(base.back()));
  } else if (GetPrimaryMetricName(base_rounds.back()) != GetPrimaryMetricName(next_rounds.back())) {
    comparison.set_problem(fmt::format("the primary metric is {} for BASE but {} for NEW",
                                       GetPrimaryMetricName(base_rounds.back()),
                                       GetPrimaryMetricName(next_rounds.back())));
  } else {
    const StoredEstimates estimates =
        EstimateStoredRatios(base_rounds, next_rounds, spread, options);
    comparison.add_notes(estimates.note);
    SetRatiosAndOutcome(estimates.ratios, &comparison);
    AddMetricChanges(*base_rounds.back(), *next_rounds.back(), &comparison);
    AddOutputChanges(*base_rounds.back(), *next_rounds.back(), Pairing(), &comparison);
    AddConditionNotes(*base_rounds.back(), *next_rounds.back(), &comparison);
  }
  return comparison;
}

}  // namespace paddock
