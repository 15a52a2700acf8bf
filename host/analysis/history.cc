#include "host/analysis/history.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "common/base/sha256.h"
#include "common/case/case_files.h"
#include "common/stats/statistics.h"
#include "host/domain/case_key.h"
#include "host/domain/primary_metric.h"

namespace paddock {
namespace {

// A single deviating point is an outlier; a level shift needs at least two consecutive points.
constexpr size_t kMinSegmentLength = 2;
constexpr double kMinNoiseSigma = 0.001;
constexpr double kOutlierSigmas = 3;

// Returns the logarithms of `values`, with each isolated outlier replaced by its 3-point median.
std::vector<double> ComputeLogsWithoutOutliers(std::span<const double> values, double sigma) {
  std::vector<double> logs;
  for (size_t i = 0; i < values.size(); ++i) {
    const std::span window = values.subspan(std::clamp<size_t>(i, 1, values.size() - 2) - 1, 3);
    const double log_median = std::log(ComputeMedian({window.begin(), window.end()}));
    const double log_value = std::log(values[i]);
    logs.push_back(std::abs(log_value - log_median) > kOutlierSigmas * sigma ? log_median
                                                                             : log_value);
  }
  return logs;
}

// Returns the change points of the piecewise-constant fit with the lowest cost. The cost is the
// squared error plus `penalty` for each segment.
std::vector<size_t> FindOptimalSegmentation(const std::vector<double>& logs, double penalty) {
  std::vector<double> prefix_sums(logs.size() + 1);
  for (size_t i = 0; i < logs.size(); ++i) prefix_sums[i + 1] = prefix_sums[i] + logs[i] - logs[0];
  std::vector<double> min_cost(prefix_sums.size(), HUGE_VAL);
  // For the best fit of the first N values, entry N is the start index of the last segment.
  std::vector<size_t> last_segment_starts(prefix_sums.size());
  min_cost[0] = 0;
  for (size_t end = kMinSegmentLength; end < prefix_sums.size(); ++end) {
    for (size_t start = 0; start + kMinSegmentLength <= end; ++start) {
      // The sum of squares is the same for every segmentation, so it is omitted.
      const double sum = prefix_sums[end] - prefix_sums[start];
      const double cost = min_cost[start] + penalty - sum * sum / static_cast<double>(end - start);
      if (cost >= min_cost[end]) continue;
      min_cost[end] = cost;
      last_segment_starts[end] = start;
    }
  }
  std::vector<size_t> steps;
  for (size_t start = last_segment_starts.back(); start > 0; start = last_segment_starts[start]) {
    steps.push_back(start);
  }
  std::ranges::reverse(steps);
  return steps;
}

// Returns the median of the segment after steps[`step_index`] divided by the median of the segment
// before that step.
double ComputeStepRatio(std::span<const double> values, const std::vector<size_t>& steps,
                        size_t step_index) {
  const std::span before =
      values.first(steps[step_index]).subspan(step_index == 0 ? 0 : steps[step_index - 1]);
  const std::span after =
      values.first(step_index + 1 == steps.size() ? values.size() : steps[step_index + 1])
          .subspan(steps[step_index]);
  return ComputeMedian({after.begin(), after.end()}) /
         ComputeMedian({before.begin(), before.end()});
}

}  // namespace

Series BuildSeries(const Case& spec, const Device& device, const Result& result) {
  Series series;
  *series.mutable_key() = spec.key();
  ResolveCaseKey(result.runtime(), series.mutable_key());
  MarkSoftwareRenderer(result.delegation(), series.mutable_key());
  series.set_case_name(series.key().name());
  series.set_configuration(FormatConfiguration(series.key()));
  series.set_serial(device.serial());
  series.set_device_id(device.id());
  series.set_model(device.model());
  series.set_soc(device.soc());
  series.set_abi(device.abi());
  std::string hashes;
  ForEachFile(spec, [&](const FileRef& file) { hashes += file.sha256(); });
  series.set_content(ComputeSha256(hashes).substr(0, 12));
  hashes = spec.model().sha256();
  for (const FileRef& file : spec.has_model() ? spec.model_files() : spec.push()) {
    hashes += file.sha256();
  }
  series.set_subject(ComputeSha256(hashes).substr(0, 12));
  const std::optional<PrimaryMetric> primary_metric = GetPrimaryMetric(result);
  if (!result.valid() || !primary_metric) return series;
  series.set_figure(primary_metric->name);
  series.set_unit(primary_metric->unit);
  series.set_better(primary_metric->better);
  Point* point = series.add_points();
  point->set_at(result.started_at());
  point->set_value(primary_metric->value);
  if (result.latency_ms().has_net_mean()) point->set_net_mean(result.latency_ms().net_mean());
  if (result.energy().has_joules_per_inference()) {
    *point->mutable_energy() = result.energy();
    point->mutable_energy()->clear_rails();
  }
  point->set_os_build(device.os_build().empty() ? device.os() + " " + device.kernel()
                                                : device.os_build());
  if (primary_metric->kind == PrimaryMetric::Kind::kMedian && result.latency_ms().has_p50_low()) {
    point->set_low(result.latency_ms().p50_low());
    point->set_high(result.latency_ms().p50_high());
  }
  return series;
}

void DistinguishConfigurations(const std::vector<Series*>& series_list) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<Series*>> groups;
  for (Series* series : series_list) {
    if (series->points().empty()) continue;
    groups[{series->case_name(), series->configuration()}].push_back(series);
  }
  for (const std::vector<Series*>& group : groups | std::views::values) {
    const ShapeList& first_shapes = group[0]->key().input_shapes();
    const auto has_first_shapes = [&](const Series* series) {
      return std::ranges::equal(
          series->key().input_shapes(), first_shapes,
          [](const Shape& a, const Shape& b) { return std::ranges::equal(a.dims(), b.dims()); });
    };
    if (std::ranges::all_of(group, has_first_shapes)) continue;
    for (Series* series : group) {
      CaseKey key = series->key();
      *key.mutable_requested_shapes() = key.input_shapes();
      series->set_configuration(FormatConfiguration(key));
    }
  }
}

double EstimateNoiseSigma(std::span<const double> values) {
  std::vector<double> differences;
  for (size_t i = 1; i < values.size(); ++i) {
    differences.push_back(std::abs(std::log(values[i] / values[i - 1])));
  }
  if (differences.empty()) return 0;
  // For normal noise, the median absolute difference between consecutive values is 0.954 sigma and
  // the mean absolute difference is 1.128 sigma. The mean, after excluding steps and outliers, has
  // the lower variance.
  const double max_difference = 4 * ComputeMedian(differences) / 0.954;
  std::erase_if(differences, [&](double difference) { return difference > max_difference; });
  return std::reduce(differences.begin(), differences.end()) /
         static_cast<double>(differences.size()) / 1.128;
}

std::vector<size_t> FindLevelShifts(std::span<const double> values, double threshold) {
  if (values.size() < 2 * kMinSegmentLength) return {};
  const double sigma = std::max(EstimateNoiseSigma(values), kMinNoiseSigma);
  // Apply a Bonferroni correction, because every index is a candidate change point. Use Student's
  // t, because a short series gives a poor estimate of sigma.
  const double critical_value = ComputeStudentTCriticalValue(
      0.005 / static_cast<double>(values.size()), (values.size() + 2) / 2);
  std::vector<size_t> steps = FindOptimalSegmentation(ComputeLogsWithoutOutliers(values, sigma),
                                                      std::pow(critical_value * sigma, 2));
  for (size_t step_index = 0; step_index < steps.size();) {
    if (std::abs(ComputeStepRatio(values, steps, step_index) - 1) > threshold) {
      ++step_index;
    } else {
      steps.erase(steps.begin() + static_cast<ptrdiff_t>(step_index));
      step_index -= std::min<size_t>(step_index, 1);  // The previous step's segment has grown.
    }
  }
  return steps;
}

std::vector<double> GetPointValues(const Series& series) {
  std::vector<double> values;
  for (const Point& point : series.points()) values.push_back(point.value());
  return values;
}

void AddChangePoints(double threshold, Series* series) {
  // Variance is lower within a job than between jobs, so each job contributes one value. This does
  // not apply if the series has only one job.
  const auto& points = series->points();
  const bool is_one_job = std::ranges::all_of(
      points, [&](const Point& point) { return point.job() == points[0].job(); });
  std::vector<int> start_indexes;
  std::vector<double> values;
  for (int end = 0; end < points.size();) {
    start_indexes.push_back(end);
    std::vector<double> round_values;
    do {
      round_values.push_back(points[end++].value());
    } while (!is_one_job && end < points.size() && points[end].job() == points[end - 1].job());
    values.push_back(ComputeMedian(std::move(round_values)));
  }
  const std::vector<size_t> steps = FindLevelShifts(values, threshold);
  for (size_t step_index = 0; step_index < steps.size(); ++step_index) {
    const int index = start_indexes[steps[step_index]];
    ChangePoint* change = series->add_change_points();
    change->set_index(index);
    change->set_ratio(ComputeStepRatio(values, steps, step_index));
    const bool is_worse = (change->ratio() > 1) == (series->better() != Metric::HIGHER);
    change->set_outcome(is_worse ? Comparison::SLOWER : Comparison::FASTER);
    *change->mutable_before() = series->points(index - 1);
    *change->mutable_after() = series->points(index);
    change->set_os_changed(change->before().os_build() != change->after().os_build());
  }
}

}  // namespace paddock
