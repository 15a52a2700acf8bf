#include "host/domain/verdict.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "common/base/text.h"

namespace paddock {
namespace {

// The failures are stored in the job's row, so their size is bounded.
constexpr size_t kMaxComparisonFailures = 1000;
constexpr size_t kMaxFailureMessageBytes = 500;
constexpr size_t kMaxFailureNameBytes = 120;

bool IsPaired(const Comparison& comparison) { return !comparison.base_name().empty(); }

void AddFailure(Job::Verdict verdict, std::string_view message, Job* job) {
  Job::Failure* failure = job->add_failures();
  failure->set_verdict(verdict);
  failure->set_message(SanitizeUtf8(message.substr(0, kMaxFailureMessageBytes)));
}

// Adds a failure for each comparison for which `find_cause` returns text.
template <typename FindCause>
void AddComparisonFailures(Job::Verdict verdict, const FindCause& find_cause, Job* job) {
  size_t failure_count = 0;
  for (int index = 0; index < job->comparisons_size(); ++index) {
    const Comparison& comparison = job->comparisons(index);
    const std::string cause = find_cause(comparison);
    if (cause.empty() || ++failure_count > kMaxComparisonFailures) continue;
    AddFailure(
        verdict,
        fmt::format("{} ({}) on {} {}", comparison.new_name().substr(0, kMaxFailureNameBytes),
                    comparison.new_configuration().substr(0, kMaxFailureNameBytes),
                    comparison.serial(), cause),
        job);
    job->mutable_failures()->rbegin()->set_comparison_index(index);
  }
  if (failure_count <= kMaxComparisonFailures) return;
  AddFailure(verdict,
             fmt::format("{} more comparisons failed", failure_count - kMaxComparisonFailures),
             job);
}

// Returns the conditions of `gate` that `comparison` meets, such as "is SLOWER"; empty if none.
std::string DescribeRegression(const Gate& gate, const Comparison& comparison) {
  const auto fails_on = [&](Gate::Condition condition) {
    return std::ranges::contains(gate.fail_on(), condition);
  };
  if (fails_on(Gate::NEVER)) return "";
  if (!comparison.problem().empty()) {
    // A side that failed is a FAIL or a FARM_ERROR under any gate.
    if (IsPaired(comparison) || !fails_on(Gate::NOT_COMPARED)) return "";
    return "was not compared (--fail-on not-compared): " + comparison.problem();
  }
  const Comparison::Outcome outcome = comparison.outcome();
  std::vector<std::string> causes;
  if (outcome == Comparison::SLOWER) {
    causes.emplace_back("is SLOWER");
  } else if (outcome == Comparison::FASTER && fails_on(Gate::FASTER)) {
    causes.emplace_back("is FASTER (--fail-on faster)");
  } else if (outcome == Comparison::UNDECIDED && fails_on(Gate::UNDECIDED)) {
    causes.emplace_back("is UNDECIDED (--fail-on undecided)");
  }
  if (comparison.outputs_changed() && fails_on(Gate::OUTPUTS)) {
    causes.emplace_back("has changed outputs (--fail-on outputs)");
  }
  return absl::StrJoin(causes, " and ");
}

std::string FormatResultCount(uint32_t count) {
  return fmt::format("{} {}", count, count == 1 ? "result is" : "results are");
}

}  // namespace

void ResultCounts::Add(const Result& result) {
  if (result.status() == Result::SKIPPED) {
    if (result.case_().skip_unsupported() || result.case_().base().skip_unsupported()) {
      ++allowed_skips;
    }
  } else if (result.status() == Result::LOST) {
    ++lost;
  } else if (result.status() == Result::CANCELLED) {
    ++cancelled;
  } else {
    ++(result.status() == Result::OK && result.valid() ? valid : failed);
  }
}

absl::StatusOr<Gate> ValidateGate(const Gate& gate, bool has_comparisons) {
  for (const int condition : gate.fail_on()) {
    if (condition != Gate::CONDITION_UNSPECIFIED && Gate::Condition_IsValid(condition)) continue;
    return absl::InvalidArgumentError(
        fmt::format("gate.fail_on has the unknown condition {}: use SLOWER, UNDECIDED, FASTER, "
                    "OUTPUTS, NOT_COMPARED or NEVER",
                    condition));
  }
  if (has_comparisons || (gate.fail_on().empty() && gate.min_devices() == 0)) return gate;
  return absl::InvalidArgumentError(
      "gate.fail_on and gate.min_devices apply to comparisons, and no case has a base: set a "
      "case's base or the request's baseline, or remove the gate");
}

Comparison MakeUnpairedComparison(const Result& next, bool has_baseline) {
  Comparison comparison;
  comparison.set_serial(next.device().serial());
  comparison.set_device_id(next.device().id());
  comparison.set_model(next.device().model());
  comparison.set_new_name(next.case_().name());
  comparison.set_new_configuration(next.case_().configuration());
  comparison.set_outcome(Comparison::UNDECIDED);
  if (next.status() == Result::SKIPPED) {
    comparison.set_problem("it was skipped" + (next.error().empty() ? "" : ": " + next.error()));
  } else if (has_baseline) {
    comparison.set_problem("its baseline was skipped");
  } else if (next.valid()) {
    comparison.set_problem("it has no baseline");
  } else {
    comparison.set_problem("it has no baseline, and is " +
                           (next.status() == Result::OK ? std::string("INVALID")
                                                        : Result::Status_Name(next.status())));
  }
  return comparison;
}

void SummarizeComparisons(Job* job) {
  auto* comparisons = job->mutable_comparisons();
  std::stable_sort(comparisons->pointer_begin(), comparisons->pointer_end(),
                   [](const Comparison* a, const Comparison* b) {
                     return std::tie(a->new_name(), a->new_configuration(), a->serial()) <
                            std::tie(b->new_name(), b->new_configuration(), b->serial());
                   });
  std::map<Comparison::Outcome, uint32_t> counts;
  std::map<std::string, bool> is_complete_by_device;
  double log_ratio_sum = 0;
  double ratio_count = 0;
  for (const Comparison& comparison : *comparisons) {
    ++counts[comparison.problem().empty() ? comparison.outcome() : Comparison::OUTCOME_UNSPECIFIED];
    if (!IsPaired(comparison)) continue;  // A new case must not fail min_devices.
    is_complete_by_device.try_emplace(comparison.device_id(), true).first->second &=
        comparison.has_ratio();
    if (!comparison.has_ratio()) continue;
    log_ratio_sum += std::log(comparison.ratio());
    ++ratio_count;
  }
  job->clear_summary();
  ComparisonSummary* summary = job->mutable_summary();
  summary->set_slower(counts[Comparison::SLOWER]);
  summary->set_faster(counts[Comparison::FASTER]);
  summary->set_same(counts[Comparison::SAME]);
  summary->set_undecided(counts[Comparison::UNDECIDED]);
  summary->set_not_compared(counts[Comparison::OUTCOME_UNSPECIFIED]);
  summary->set_devices(
      std::ranges::count_if(is_complete_by_device, [](auto& entry) { return entry.second; }));
  if (ratio_count > 0) summary->set_ratio(std::exp(log_ratio_sum / ratio_count));
  summary->set_outcome(Comparison::UNDECIDED);
  // The outcomes are listed in ascending order of precedence.
  for (const auto outcome :
       {Comparison::SAME, Comparison::FASTER, Comparison::UNDECIDED, Comparison::SLOWER}) {
    if (counts[outcome] > 0) summary->set_outcome(outcome);
  }
  if (summary->not_compared() > 0 && summary->slower() == 0) {
    summary->set_outcome(Comparison::UNDECIDED);
  }
}

// The checks are in the order of precedence.
void ComputeVerdict(const ResultCounts& counts, Job* job) {
  job->clear_failures();
  const Gate& gate = job->gate();
  const bool is_cancelled = job->state() == Job::CANCELLED;
  if (!job->error().empty()) AddFailure(Job::FARM_ERROR, "the job never started on a device", job);
  AddComparisonFailures(
      Job::REGRESSION, [&](const Comparison& entry) { return DescribeRegression(gate, entry); },
      job);

  // With min_devices, lost results and omitted devices are tolerated, but failed workloads are not.
  if (gate.min_devices() == 0) {
    if (counts.lost > 0) AddFailure(Job::FARM_ERROR, FormatResultCount(counts.lost) + " LOST", job);
    for (const Device& device : job->left_out()) {
      if (!IsFarmFault(device)) continue;
      AddFailure(Job::FARM_ERROR,
                 fmt::format("device {} was omitted: {}", device.serial(), device.problem()), job);
    }
  }
  if (counts.failed > 0) {
    AddFailure(Job::FAIL, FormatResultCount(counts.failed) + " FAILED, TIMEOUT or INVALID", job);
  }
  if (is_cancelled) {
    AddFailure(Job::FAIL, "the job was cancelled", job);
  } else if (counts.cancelled > 0) {
    AddFailure(Job::FAIL, FormatResultCount(counts.cancelled) + " CANCELLED", job);
  }
  // If min_devices is set or a result is unsuccessful, the job's other failures already explain
  // each missing ratio.
  if (gate.min_devices() == 0 && counts.failed + counts.lost + counts.cancelled == 0) {
    const auto find_problem = [](const Comparison& entry) {
      return IsPaired(entry) && !entry.problem().empty() ? "was not compared: " + entry.problem()
                                                         : "";
    };
    AddComparisonFailures(Job::FAIL, find_problem, job);
  }
  if (job->summary().devices() < gate.min_devices()) {
    AddFailure(
        Job::FARM_ERROR,
        fmt::format(
            "--min-devices is {}, but the number of devices that completed every comparison is {}",
            gate.min_devices(), job->summary().devices()),
        job);
  }
  if (job->compares() && !job->summary().has_ratio()) {
    AddFailure(Job::FAIL, "nothing was compared", job);
  }
  if (job->summary().has_ratio() && std::ranges::contains(gate.fail_on(), Gate::OUTPUTS) &&
      !std::ranges::contains(gate.fail_on(), Gate::NEVER) &&
      std::ranges::none_of(job->comparisons(), &Comparison::has_outputs_changed)) {
    AddFailure(Job::FAIL,
               "--fail-on outputs is set, but no outputs were compared: that needs two models "
               "that run in one job, without --tool or --compile-only",
               job);
  }
  if (job->failures().empty() && counts.valid + counts.allowed_skips == 0) {
    AddFailure(Job::FAIL, "no result is valid", job);
  }
  job->set_verdict(job->failures().empty() ? Job::PASS : job->failures(0).verdict());
}

}  // namespace paddock
