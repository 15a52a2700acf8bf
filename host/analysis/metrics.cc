#include "host/analysis/metrics.h"

#include <cmath>
#include <map>

#include "common/stats/statistics.h"

namespace paddock {

void SummarizeMetrics(const std::vector<Metric>& readings, Result* result) {
  std::map<std::string, std::vector<double>> values;
  for (const Metric& reading : readings) {
    if (!reading.has_value() || !std::isfinite(reading.value())) continue;
    if (!values.contains(reading.name())) *result->add_metrics() = reading;
    values[reading.name()].push_back(reading.value());
  }
  for (Metric& metric : *result->mutable_metrics())
    metric.set_value(ComputeMedian(values[metric.name()]));
}

}  // namespace paddock
