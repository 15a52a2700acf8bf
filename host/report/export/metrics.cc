#include "host/report/export/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/text.h"
#include "host/domain/primary_metric.h"
#include "host/report/export/entries.h"

namespace paddock::cli::exports {

std::vector<Quantity> GetOtherQuantities(const Result& result) {
  std::vector<Quantity> quantities;
  UniqueNames names;
  const auto add_metric = [&](const std::string& name, const std::string& unit, double value,
                              Metric::Direction better) {
    if (!std::isfinite(value)) return;
    quantities.push_back({names.MakeUnique(name.empty() ? "metric" : EscapeControlCharacters(name)),
                          EscapeControlCharacters(unit), value, better});
  };
  if (result.case_().compile_only()) {
    if (result.has_load_ms()) add_metric("load", "ms", result.load_ms(), Metric::LOWER);
    if (result.has_prepare_ms()) add_metric("prepare", "ms", result.prepare_ms(), Metric::LOWER);
  }
  for (const Metric& metric : result.metrics()) {
    if (metric.has_value())
      add_metric(metric.name(), metric.unit(), metric.value(), metric.better());
  }
  if (result.accuracy().has_top1()) {
    add_metric("top-1 error", "%", 100 * (1 - result.accuracy().top1()), Metric::LOWER);
  }
  for (const CoreProbe& core : result.cores()) {
    std::set<std::string> types;
    for (const Peak& peak : core.peaks()) {
      // Use only the first peak of each type, which is the fastest.
      if (!types.insert(peak.type()).second || peak.disturbed()) continue;
      add_metric(fmt::format("cpu{} {}", core.cpu(), peak.type()), "Gop/s", peak.gops(),
                 Metric::HIGHER);
    }
  }
  return quantities;
}

std::vector<Quantity> GetQuantities(const Result& result) {
  std::vector<Quantity> quantities = GetOtherQuantities(result);
  if (const Energy& energy = result.energy(); energy.has_joules_per_inference()) {
    // The name includes the energy source, so that a benchmark-tracking tool does not compare
    // different sources.
    quantities.push_back({"energy from " + EscapeControlCharacters(energy.source()), "mJ",
                          1000 * energy.joules_per_inference(), Metric::LOWER,
                          Interval{1000 * energy.joules_per_inference_low(),
                                   1000 * energy.joules_per_inference_high()},
                          /*is_energy=*/true});
  }
  const Latency& latency = result.latency_ms();
  const std::optional<PrimaryMetric> primary_metric = GetPrimaryMetric(result);
  const bool is_timed = std::max({latency.p50(), latency.mean(), latency.min()}) > 0;
  if (!is_timed || !primary_metric || !std::isfinite(primary_metric->value)) return quantities;
  Quantity time{"", "ms", primary_metric->value};
  if (primary_metric->kind == PrimaryMetric::Kind::kMedian && latency.has_p50_low() &&
      std::isfinite(latency.p50_low() + latency.p50_high())) {
    time.interval = Interval{latency.p50_low(), latency.p50_high()};
  }
  quantities.insert(quantities.begin(), time);
  return quantities;
}

std::optional<Quantity> ConvertToCost(Quantity quantity) {
  if (quantity.better == Metric::LOWER) return quantity;
  const std::string unit = quantity.unit;
  const bool is_rate = unit.ends_with("/s");
  const double scale = is_rate ? 1000 : 1;
  const double min_value = quantity.interval ? quantity.interval->low : quantity.value;
  if (quantity.better != Metric::HIGHER || min_value <= 0 || !std::isfinite(scale / min_value)) {
    return std::nullopt;
  }
  quantity.better = Metric::LOWER;
  quantity.unit = is_rate ? "ms/" + unit.substr(0, unit.size() - 2)
                          : "1/" + (unit.empty() ? quantity.name : unit);
  quantity.value = scale / quantity.value;
  if (quantity.interval) {
    quantity.interval = Interval{scale / quantity.interval->high, scale / min_value};
  }
  return quantity;
}

}  // namespace paddock::cli::exports
