#include "host/analysis/timeline.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace paddock {
namespace {

constexpr uint32_t kDefaultTrackPointCount = 1000;
constexpr uint32_t kMaxTrackPointCount = 20'000;
constexpr size_t kMaxBinCount = 60;

struct Reading {
  double at_ms = 0;
  double value = 0;
};

class TrackBuilder {
 public:
  explicit TrackBuilder(const TimelineRequest& request) : request_(request) {}

  void AddReadings(const google::protobuf::RepeatedField<double>& at_ms,
                   const google::protobuf::RepeatedField<double>& values, int begin, int end) {
    const double from_ms = request_.has_from_ms() ? request_.from_ms() : -HUGE_VAL;
    const double to_ms = request_.has_to_ms() ? request_.to_ms() : HUGE_VAL;
    for (int i = begin; i < end; ++i) {
      if (at_ms[i] >= from_ms && at_ms[i] <= to_ms) readings_.push_back({at_ms[i], values[i]});
    }
  }

  void FillTrack(const std::string& name, const std::string& unit, Track* track) {
    track->set_name(name);
    track->set_unit(unit);
    track->set_count(readings_.size());
    const size_t point_count = std::min<size_t>(
        readings_.size(),
        std::min(request_.points() == 0 ? kDefaultTrackPointCount : request_.points(),
                 kMaxTrackPointCount));
    for (size_t point_index = 0; point_index < point_count; ++point_index) {
      const std::span bucket = std::span(readings_)
                                   .first((point_index + 1) * readings_.size() / point_count)
                                   .subspan(point_index * readings_.size() / point_count);
      const auto middle = bucket.begin() + std::ssize(bucket) / 2;
      track->add_at_ms(middle->at_ms);
      std::ranges::nth_element(bucket, middle, {}, &Reading::value);
      const auto lower_middle =
          bucket.size() % 2 != 0
              ? middle
              : std::ranges::max_element(bucket.begin(), middle, {}, &Reading::value);
      track->add_values((lower_middle->value + middle->value) / 2);
      if (point_count == readings_.size()) continue;
      const auto [min_reading, max_reading] = std::ranges::minmax(bucket, {}, &Reading::value);
      track->add_min(min_reading.value);
      track->add_max(max_reading.value);
    }
  }

  // Bins are logarithmic, so that a long tail does not put all other readings into one bin.
  void FillBins(Timeline* timeline) const {
    if (readings_.empty()) return;
    const auto [min_reading, max_reading] = std::ranges::minmax(readings_, {}, &Reading::value);
    const double lowest_edge_ms = std::max(min_reading.value, 1e-6);
    const auto bin_count =
        std::min(kMaxBinCount, static_cast<size_t>(2 * std::sqrt(readings_.size())));
    const double log_bin_width = std::log(std::max(max_reading.value / lowest_edge_ms, 1.001)) /
                                 static_cast<double>(bin_count);
    for (size_t edge = 0; edge <= bin_count; ++edge) {
      timeline->add_bin_edges_ms(lowest_edge_ms *
                                 std::exp(log_bin_width * static_cast<double>(edge)));
    }
    auto& counts = *timeline->mutable_bin_counts();
    counts.Resize(static_cast<int>(bin_count), 0);
    for (const Reading& reading : readings_) {
      const auto bin =
          static_cast<int>(std::log(std::max(reading.value / lowest_edge_ms, 1.0)) / log_bin_width);
      ++counts[std::min(bin, counts.size() - 1)];
    }
  }

 private:
  const TimelineRequest& request_;
  std::vector<Reading> readings_;
};

}  // namespace

Timeline BuildTimeline(const Raw& iterations, const Raw& samples,
                       const google::protobuf::RepeatedPtrField<SensorSummary>& sensors,
                       const TimelineRequest& request) {
  TrackBuilder measured(request);
  TrackBuilder unmeasured(request);
  for (const RawLaunch& launch : iterations.launches()) {
    const auto warmup_count =
        static_cast<int>(std::min<int64_t>(launch.warmup_count(), launch.start_ms_size()));
    unmeasured.AddReadings(launch.start_ms(), launch.latency_ms(), 0, warmup_count);
    unmeasured.AddReadings(launch.dropped_start_ms(), launch.dropped_latency_ms(), 0,
                           launch.dropped_start_ms_size());
    measured.AddReadings(launch.start_ms(), launch.latency_ms(), warmup_count,
                         launch.start_ms_size());
  }
  Timeline timeline;
  measured.FillBins(&timeline);
  measured.FillTrack("latency", "ms", timeline.mutable_measured());
  unmeasured.FillTrack("latency", "ms", timeline.mutable_unmeasured());
  for (const RawSensor& sensor : samples.sensors()) {
    const auto sensor_summary = std::ranges::find(sensors, sensor.name(), &SensorSummary::name);
    if (sensor_summary == sensors.end()) continue;
    TrackBuilder track(request);
    track.AddReadings(sensor.at_ms(), sensor.values(), 0, sensor.at_ms_size());
    track.FillTrack(sensor.name(), sensor_summary->unit(), timeline.add_sensors());
  }
  return timeline;
}

}  // namespace paddock
