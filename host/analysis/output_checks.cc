#include "host/analysis/output_checks.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/case/model_options.h"
#include "host/analysis/adapter_checks.h"
#include "host/analysis/findings.h"

namespace paddock {
namespace {

constexpr double kDefaultMinCosine = 0.99;
// Quantized outputs differ by this many quantization steps between architectures.
constexpr double kTieQuantizationSteps = 3;
constexpr double kTieFractionOfTopScore = 0.001;

std::optional<double> FindClassScore(uint32_t index, const Event::Outputs& outputs) {
  for (const auto* classes : {&outputs.expected(), &outputs.top()}) {
    for (const TopClass& top_class : *classes) {
      if (top_class.index() == index) return top_class.score();
    }
  }
  return std::nullopt;
}

double ComputeTieTolerance(const Case& spec, const Event::Outputs& outputs) {
  if (spec.has_tie()) return spec.tie();
  // The extra 0.01 step absorbs floating-point rounding of the dequantized scores.
  if (outputs.has_score_step()) return (kTieQuantizationSteps + 0.01) * outputs.score_step();
  return kTieFractionOfTopScore * std::abs(outputs.top(0).score());
}

// Returns an empty string if the top classes match Case.expect_top.
std::string DescribeTopClassMismatch(const Case& spec, const Event::Outputs& outputs) {
  if (outputs.top().empty()) return "the first output has no class with a score";
  const double tie_tolerance = ComputeTieTolerance(spec, outputs);
  for (int rank = 0; rank < spec.expect_top_size(); ++rank) {
    const uint32_t expected_class = spec.expect_top(rank);
    const std::optional<double> score = FindClassScore(expected_class, outputs);
    if (rank >= outputs.top_size()) {
      return fmt::format("only {} classes have a score", outputs.top_size());
    }
    const TopClass& actual = outputs.top(rank);
    if (!score || *score < actual.score() - tie_tolerance) {
      return fmt::format("rank {} has class {} ({:.4g}), not {}{}", rank + 1, actual.index(),
                         actual.score(), expected_class,
                         score ? fmt::format(" ({:.4g})", *score) : "");
    }
    if (rank == 0 && outputs.has_lowest_score() &&
        *score <= outputs.lowest_score() + tie_tolerance) {
      return fmt::format("class {} only ties with the lowest score, {:.4g}", expected_class,
                         *score);
    }
  }
  return "";
}

bool IsWithinOutputTolerance(const Case& spec, const Agreement& agreement) {
  if (agreement.non_finite() > 0) return false;
  const double min_cosine = spec.has_min_cosine() ? spec.min_cosine() : kDefaultMinCosine;
  if (agreement.mismatches() == 0) {
    // The cosine of identical tensors may round to just under 1.
    const bool is_identical = agreement.has_max_error() && agreement.max_error() == 0;
    return !spec.has_min_cosine() || !agreement.has_cosine() || is_identical ||
           agreement.cosine() >= min_cosine;
  }
  if (spec.has_atol() || spec.has_rtol()) return false;
  if (agreement.against() != "cpu" && !spec.has_min_cosine()) return false;
  // An accelerator may compute in half precision, so compare the outputs as vectors, not element by
  // element. The cosine does not detect a wrong scale, so also limit the relative error. The limit
  // is the distance between two unit vectors whose cosine is `min_cosine`.
  return agreement.has_cosine() && agreement.cosine() >= min_cosine &&
         agreement.relative_error() <= std::sqrt(2 * (1 - min_cosine));
}

std::string FormatDisagreement(const Agreement& agreement) {
  std::vector<std::string> parts = {
      fmt::format("{} of {} values", agreement.mismatches(), agreement.elements())};
  if (agreement.non_finite() > 0) {
    parts.push_back(fmt::format("{} NaN or infinite", agreement.non_finite()));
  }
  if (agreement.has_max_error()) {
    parts.push_back(fmt::format("largest error {:.4g}", agreement.max_error()));
  }
  if (agreement.has_cosine()) parts.push_back(fmt::format("cosine {:.4f}", agreement.cosine()));
  return fmt::format("output {} differs from {}: {}", agreement.output(),
                     agreement.against() == "cpu" ? "the CPU's" : agreement.against(),
                     absl::StrJoin(parts, ", "));
}

std::string FormatDelegation(const Delegation& delegation) {
  if (delegation.has_delegated_nodes() && delegation.nodes() > 0) {
    return fmt::format("{} ran {} of {} nodes ({:.0f}%)", delegation.accelerator(),
                       delegation.delegated_nodes(), delegation.nodes(),
                       std::floor(100 * delegation.share()));
  }
  if (delegation.has_share()) {
    return fmt::format("{} ran {:.0f}% of the graph", delegation.accelerator(),
                       100 * delegation.share());
  }
  return delegation.accelerator() +
         (delegation.partitions() > 0 ? " ran only part of the graph, and did not report its size"
                                      : " reported no delegated nodes");
}

}  // namespace

absl::Status CheckOutputs(const Case& spec, const Event::Outputs& outputs, Result* result) {
  const auto cpu_agreement_count =
      std::ranges::count(outputs.agreements(), "cpu", &Agreement::against);
  if ((IsCpuCheckEnabled(spec) && cpu_agreement_count == 0) ||
      outputs.agreements_size() < spec.references_size()) {
    return absl::FailedPreconditionError(
        "this runner does not compare outputs: remove --reference, or pass --no-check-cpu");
  }
  if (!spec.expect_top().empty()) {
    if (const std::string mismatch = DescribeTopClassMismatch(spec, outputs); !mismatch.empty()) {
      AddFinding(Finding::WRONG_OUTPUT, mismatch, result);
    }
  }
  for (const Agreement& agreement : outputs.agreements()) {
    if (!IsWithinOutputTolerance(spec, agreement)) {
      AddFinding(Finding::WRONG_OUTPUT, FormatDisagreement(agreement), result);
    }
  }
  return absl::OkStatus();
}

void CheckDelegation(const Case& spec, Result* result) {
  if (!RequestsAccelerator(spec) && !result->has_delegation()) return;
  Delegation* delegation = result->mutable_delegation();
  const std::optional<double> fraction = ComputeDelegatedFraction(*delegation);
  delegation->clear_share();
  if (fraction) delegation->set_share(*fraction);
  if (!RequestsAccelerator(spec) && !spec.has_tool()) return;
  const bool fell_back = IsCpuFallback(spec, *delegation);
  if (delegation->accelerator().empty()) {
    delegation->set_accelerator(spec.accelerator().empty() ? spec.accelerator_library().name()
                                                           : spec.accelerator());
  }
  if (fell_back && spec.skip_unsupported()) {
    result->set_status(Result::SKIPPED);
    result->set_error(FormatDelegation(*delegation));
  } else if (fell_back) {
    AddFinding(Finding::FALLBACK,
               FormatDelegation(*delegation) + ", so this is mostly the CPU's time" +
                   (fraction > 0 ? "; --min-delegated sets the required fraction" : ""),
               result);
  } else if (fraction ? *fraction < 1 : delegation->partitions() > 0) {
    AddFinding(Finding::PARTIAL_DELEGATION,
               FormatDelegation(*delegation) + "; the CPU ran the rest", result);
  } else if (!fraction) {
    AddFinding(Finding::DELEGATION_UNKNOWN,
               fmt::format("this build does not report how much of the graph {} ran, so the CPU "
                           "may have run some or all of it",
                           delegation->accelerator()),
               result);
  }
  CheckAdapter(result);
}

absl::Status SummarizeAccuracy(Accuracy* accuracy) {
  const double count = accuracy->count();
  if (count == 0) return absl::FailedPreconditionError("the dataset has no file in a class");
  if (accuracy->top1_count() > accuracy->top5_count() || accuracy->top5_count() > count) {
    return absl::DataLossError(
        fmt::format("the runner reported an invalid accuracy: top1_count {}, top5_count {} and "
                    "count {} must be in ascending order",
                    accuracy->top1_count(), accuracy->top5_count(), accuracy->count()));
  }
  const double fraction = accuracy->top1_count() / count;
  accuracy->set_top1(fraction);
  accuracy->set_top5(accuracy->top5_count() / count);
  // Compute the 95% Wilson score interval.
  constexpr double kZScore95 = 1.959964;
  const double weight = kZScore95 * kZScore95 / count;
  const double center = (fraction + weight / 2) / (1 + weight);
  const double margin =
      kZScore95 * std::sqrt((fraction * (1 - fraction) + weight / 4) / count) / (1 + weight);
  accuracy->set_top1_low(std::clamp(center - margin, 0.0, fraction));
  accuracy->set_top1_high(std::clamp(center + margin, fraction, 1.0));
  return absl::OkStatus();
}

void SetClassLabels(const Case& spec, const absl::StatusOr<ClassLabels>& labels, Result* result) {
  if (result->status() != Result::OK) return;
  if (!labels.ok()) return MarkResultFailed(labels.status(), result);
  const auto& outputs = result->runtime().outputs();
  double class_count = outputs.empty() ? 0 : 1;  // 0 means that the count is unknown
  if (!outputs.empty()) {
    const auto& shape = outputs[0].shape();
    for (const uint32_t dimension : shape) class_count *= dimension;
    // The runner ranks only the first row of a batch.
    if (!shape.empty() && class_count > shape[0]) class_count /= shape[0];
  }
  const absl::StatusOr<const LabelsByIndex*> selected = SelectClassLabels(
      *labels, spec.labels().name(), static_cast<uint64_t>(std::min<double>(class_count, 0x1p53)),
      spec.has_dataset());
  if (!selected.ok()) return MarkResultFailed(selected.status(), result);
  for (TopClass& top : *result->mutable_top()) {
    if ((*selected)->contains(top.index())) top.set_label((*selected)->at(top.index()).name);
  }
}

}  // namespace paddock
