#pragma once

#include <semaphore.h>

#include <array>
#include <atomic>
#include <bitset>
#include <set>
#include <thread>

#include "agent/device/cpu_waker.h"
#include "agent/events/event_sink.h"
#include "agent/events/sample_buffer.h"
#include "agent/monitor/affinity_monitor.h"
#include "agent/monitor/effective_clock_detector.h"
#include "agent/monitor/suspend_detector.h"
#include "agent/monitor/throttle_detector.h"
#include "agent/process/stop_signal.h"
#include "agent/sensors/load_meter.h"
#include "agent/sensors/sensor_reader.h"
#include "common/base/mutex.h"

namespace paddock {

// Samples the sensors during one plan, emits findings, and stops the plan at a safety limit.
// Sampling runs on its own thread, so that a slow sensor does not delay a measurement. Only the
// plan thread may call the public methods.
class Monitor {
 public:
  // The monitored plan. The pointers must outlive the monitor.
  struct Target {
    EventSink* events = nullptr;
    StopSignal* stop = nullptr;
    const Device* device = nullptr;
    CpuSet cpus;  // the measured CPUs
    AffinityMonitor* affinity_monitor = nullptr;
    const CpuWaker* cpu_waker = nullptr;  // optional; its load is not reported as BUSY
  };

  // `baseline_caps_khz` has one entry for each clock policy of `sensor_reader`.
  Monitor(const Case& spec, SensorReader* sensor_reader,
          const std::vector<std::optional<double>>& baseline_caps_khz, const Target& target);
  // Takes a final sample and runs the checks that cover the whole plan.
  ~Monitor();

  // The sensor list for the Started event, which must be emitted before Start.
  std::vector<Event::Sensor> GetSensorDescriptions() const;
  void Start();

  // Throttling is reported as a finding only while `measuring` is true.
  void SetMeasuring(bool measuring);
  // Checks the CPU load of other processes up to now, before a longer phase lowers the average
  // load.
  void EndLatencyMeasurement();
  // Reads the sensors that are too slow for the sampling thread. Call only while no iteration is
  // being timed.
  void PollBetweenBlocks();
  // Checks the cycle count of `block`, a measured block of the selected side. Does nothing if
  // `block` has no cycle count.
  void CheckEffectiveClock(const Event::Iterations& block);
  // Emits a workload's finding, and suppresses later findings with the same code.
  void ReportFinding(Finding::Code code, const std::string& evidence);

 private:
  struct Track {
    const Sensor* sensor = nullptr;
    std::optional<size_t> index;  // in sample_buffer_; absent if the sensor is unavailable
    std::optional<Vital> vital;
  };
  struct MonitoredPolicy {
    Track clock;
    Track cap;
    Track hardware_limit;
    std::optional<ThrottleDetector> throttle_detector;  // only for a policy with measured CPUs
  };

  Track CreateTrack(const Sensor& sensor) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Creates a track and adds it to the list for the sensor's schedule.
  void ScheduleTrack(const Sensor& sensor, std::optional<Vital> vital)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::optional<double> ReadTrack(const Track& track, int64_t now_ns)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RunSamplingLoop();
  void SampleSensors(int64_t now_ns, bool is_last) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SampleSlowSensors(int64_t now_ns) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SampleLoad(int64_t now_ns) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CheckHaltedCores(int64_t now_ns) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RecordPolledReadings(const std::vector<SensorReading>& readings)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void EnforceSafetyLimits() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CheckOtherLoad() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CheckSensorCoverage() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Emits a finding if `evidence` is present and no finding with `code` has been emitted.
  void RecordFindingOnce(Finding::Code code, const std::optional<std::string>& evidence,
                         int64_t at_ns) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Case& spec_;
  SensorReader* const sensor_reader_;
  const Target target_;
  const uint32_t sample_hz_;
  const int64_t started_ns_ = NowNs();
  const LoadMeter load_meter_;
  const SuspendDetector suspend_detector_;
  const bool has_clock_limits_;
  std::atomic<bool> measuring_ = false;
  std::atomic<bool> measured_since_sample_ = false;

  // Ends the sampling loop. A condition variable would cost a second system call per sample.
  sem_t stop_semaphore_{};

  mutable Mutex mutex_;
  SampleBuffer sample_buffer_ ABSL_GUARDED_BY(mutex_);
  std::vector<MonitoredPolicy> policies_ ABSL_GUARDED_BY(mutex_);
  std::vector<Track> fast_tracks_ ABSL_GUARDED_BY(mutex_);
  std::vector<Track> slow_tracks_ ABSL_GUARDED_BY(mutex_);
  std::vector<Track> polled_tracks_ ABSL_GUARDED_BY(mutex_);
  std::bitset<kVitalCount> available_vitals_ ABSL_GUARDED_BY(mutex_);
  size_t load_track_index_ ABSL_GUARDED_BY(mutex_) = 0;
  Vitals vitals_ ABSL_GUARDED_BY(mutex_);
  std::optional<LoadMeter::Totals> first_totals_ ABSL_GUARDED_BY(mutex_);
  std::optional<LoadMeter::Totals> last_totals_ ABSL_GUARDED_BY(mutex_);
  // Indexed by EventSink::is_base_side.
  std::array<EffectiveClockDetector, 2> effective_clock_detectors_ ABSL_GUARDED_BY(mutex_);
  // The lowest clock of a measured core since the last CheckEffectiveClock.
  std::optional<double> min_requested_khz_ ABSL_GUARDED_BY(mutex_);
  bool are_cpus_busy_ ABSL_GUARDED_BY(mutex_) = false;
  int64_t next_slow_sample_ns_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t next_load_sample_ns_ ABSL_GUARDED_BY(mutex_) = 0;
  std::set<Finding::Code> emitted_codes_ ABSL_GUARDED_BY(mutex_);
  std::thread thread_;
};

}  // namespace paddock
