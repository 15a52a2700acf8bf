#pragma once

#include <vector>

#include "agent/events/event_sink.h"

namespace paddock {

// Batches sensor readings into Samples events.
class SampleBuffer {
 public:
  explicit SampleBuffer(EventSink* sink) : sink_(sink) {}

  // Returns the index of the new track. Add all tracks before the first reading.
  size_t AddTrack(const Event::Sensor& sensor) {
    sensors_.push_back(sensor);
    return sensors_.size() - 1;
  }
  const std::vector<Event::Sensor>& sensors() const { return sensors_; }

  // All tracks share one vector, which minimizes cache misses on the monitor thread.
  void RecordReading(size_t track, int64_t at_ns, double value) {
    pending_.push_back({track, at_ns, value});
  }

  void Flush() {
    std::vector<Event> events(sensors_.size());
    for (const Reading& reading : pending_) {
      Event::Samples* samples = events[reading.track].mutable_samples();
      samples->set_sensor(reading.track);
      samples->add_at_ns(reading.at_ns - sink_->origin_ns());
      samples->add_values(reading.value);
    }
    pending_.clear();
    for (Event& event : events) {
      if (event.has_samples()) sink_->Emit(std::move(event));
    }
  }

 private:
  struct Reading {
    size_t track;
    int64_t at_ns;
    double value;
  };

  EventSink* const sink_;
  std::vector<Event::Sensor> sensors_;
  std::vector<Reading> pending_;
};

}  // namespace paddock
