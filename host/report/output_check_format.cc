#include "host/report/output_check_format.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli {

std::string FormatPercent(double fraction) {
  if (fraction <= 0) return "0%";
  if (fraction >= 1) return "100%";
  return fmt::format("{:.1f}%", std::clamp(100 * fraction, 0.1, 99.9));
}

std::string FormatDelegatedFraction(const Delegation& delegation) {
  std::string text;
  if (delegation.has_share()) {
    text = FormatPercent(delegation.share());
  } else if (delegation.has_delegated_nodes() && delegation.delegated_nodes() == 0) {
    text = FormatPercent(0);
  } else if (delegation.complete()) {
    text = FormatPercent(1);
  } else if (delegation.has_complete()) {
    text = delegation.partitions() > 0 ? "part" : "not all";
  }
  return JoinNonEmpty({JoinNonEmpty({text, delegation.precision()}, " "),
                       TextIf(delegation.software(), "software")});
}

std::string FormatDelegationDetail(const Delegation& delegation) {
  return JoinNonEmpty(
      {JoinNonEmpty({delegation.accelerator(), FormatDelegatedFraction(delegation)}, ": "),
       delegation.adapter(),
       TextIf(delegation.has_delegated_nodes() && delegation.has_nodes(),
              fmt::format("{} of {}", delegation.delegated_nodes(),
                          FormatCount(delegation.nodes(), "node"))),
       TextIf(delegation.has_partitions(), FormatCount(delegation.partitions(), "partition"))});
}

Agreement GetWorstAgreement(const Result& result) {
  Agreement worst;
  for (const Agreement& agreement : result.agreements()) {
    if (agreement.has_max_error())
      worst.set_max_error(std::max(worst.max_error(), agreement.max_error()));
    if (agreement.has_cosine() && (!worst.has_cosine() || agreement.cosine() < worst.cosine())) {
      worst.set_cosine(agreement.cosine());
    }
    worst.set_non_finite(std::max(worst.non_finite(), agreement.non_finite()));
  }
  return worst;
}

std::string FormatMaxError(const Agreement& agreement) {
  if (agreement.non_finite() > 0) return "not finite";
  return TextIf(agreement.has_max_error(), fmt::format("{:.3g}", agreement.max_error()));
}

std::string FormatCosine(const Agreement& agreement) {
  return TextIf(agreement.has_cosine(), fmt::format("{:.6f}", agreement.cosine()));
}

std::string FormatAgreement(const Agreement& agreement) {
  return JoinNonEmpty(
      {JoinNonEmpty({agreement.output(), "against", agreement.against()}, " "),
       JoinNonEmpty({TextIf(agreement.has_max_error(),
                            fmt::format("largest error {:.3g}", agreement.max_error())),
                     TextIf(agreement.has_cosine(), "cosine " + FormatCosine(agreement)),
                     TextIf(agreement.has_mismatches(),
                            fmt::format("{} of {} outside the tolerances", agreement.mismatches(),
                                        agreement.elements())),
                     TextIf(agreement.non_finite() > 0,
                            fmt::format("{} not finite", agreement.non_finite()))})},
      ": ");
}

std::string FormatAccuracy(const Accuracy& accuracy) {
  const std::string interval =
      TextIf(accuracy.has_top1_low() && accuracy.has_top1_high(),
             fmt::format(" (95%: {} to {})", FormatPercent(accuracy.top1_low()),
                         FormatPercent(accuracy.top1_high())));
  return JoinNonEmpty(
      {TextIf(accuracy.has_top1(), "top-1 " + FormatPercent(accuracy.top1()) + interval),
       TextIf(accuracy.has_top5(), "top-5 " + FormatPercent(accuracy.top5())),
       TextIf(accuracy.count() > 0, "over " + FormatCount(accuracy.count(), "input"))});
}

std::string FormatMetric(const Metric& metric) {
  if (!metric.has_value()) return "";
  return JoinNonEmpty({metric.name(), FormatNumber(metric.value()), metric.unit(),
                       TextIf(metric.better() == Metric::HIGHER, "(higher is better)"),
                       TextIf(metric.better() == Metric::LOWER, "(lower is better)")},
                      " ");
}

}  // namespace paddock::cli
