#include "host/domain/primary_metric.h"

#include <initializer_list>
#include <tuple>

namespace paddock {

std::optional<PrimaryMetric> GetPrimaryMetric(const Result& result) {
  using Kind = PrimaryMetric::Kind;
  const Latency& latency = result.latency_ms();
  const std::initializer_list<std::tuple<Kind, const char*, double>> candidates = {
      {Kind::kSustainedMedian, "sustained p50", result.sustained().sustained_p50_ms()},
      {Kind::kMedian, "p50", latency.p50()},
      {Kind::kMean, "mean", latency.mean()},
      {Kind::kMinimum, "min", latency.min()}};
  for (const auto& [kind, name, value_ms] : candidates) {
    if (value_ms > 0) return PrimaryMetric{name, "ms", value_ms, Metric::LOWER, kind};
  }
  for (const Metric& metric : result.metrics()) {
    if (metric.value() > 0 && metric.better() != Metric::DIRECTION_UNSPECIFIED) {
      return PrimaryMetric{metric.name(), metric.unit(), metric.value(), metric.better()};
    }
  }
  return std::nullopt;
}

}  // namespace paddock
