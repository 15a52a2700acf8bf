#include "agent/monitor/monitor.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "agent/device/describe.h"
#include "agent/monitor/baseline_cap.h"
#include "agent/monitor/start_policy.h"
#include "common/case/validation.h"

namespace paddock {
namespace {

constexpr int kSamplesPerEvent = 100;
// Temperatures change slowly, and some sensors take milliseconds to read.
int64_t GetSlowSampleIntervalNs(int64_t age_ns) { return ComputeBackoffNs(age_ns, 100, 250); }
// /proc/stat's resolution is too coarse for a shorter interval.
int64_t GetLoadSampleIntervalNs(int64_t age_ns) { return ComputeBackoffNs(age_ns, 250, 500); }
// The fraction of a core that other programs may use without a BUSY finding.
constexpr double kMaxOtherLoadFraction = 0.1;
// A partly or thermally halted core is held below this fraction of its maximum clock.
constexpr double kMaxHaltedClockRatio = 0.55;

// Returns the sampling interval. The rate is `sample_hz` for the first 1000 samples, and then backs
// off to 1 Hz to bound the data size.
int64_t GetSampleIntervalNs(uint32_t sample_hz, int64_t elapsed_ns) {
  return std::clamp<int64_t>(elapsed_ns / 1000, kNsPerS / sample_hz, kNsPerS);
}

std::optional<std::string> CheckBaselineCap(const ClockPolicy& policy,
                                            std::optional<double> cap_khz) {
  // Some kernels list one or two boost frequencies above the cap.
  if (!cap_khz || *cap_khz >= 0.9 * policy.max_khz.value_or(0)) return std::nullopt;
  return fmt::format(
      "CPU {} is capped at {:.0f} MHz of its maximum {:.0f} MHz although the device is cool: check "
      "battery saver and scaling_max_freq",
      policy.cpus.FormatList(), *cap_khz / 1000, *policy.max_khz / 1000);
}

}  // namespace

Monitor::Monitor(const Case& spec, SensorReader* sensor_reader,
                 const std::vector<std::optional<double>>& baseline_caps_khz, const Target& target)
    : spec_(spec),
      sensor_reader_(sensor_reader),
      target_(target),
      sample_hz_(spec.has_sample_hz() ? spec.sample_hz() : kDefaultSampleHz),
      load_meter_(&sensor_reader->system(), target.cpus),
      suspend_detector_(&sensor_reader->system()),
      has_clock_limits_(
          HasReadableClockLimits(spec, target.cpus, sensor_reader->sensors().policies)),
      sample_buffer_(target.events),
      effective_clock_detectors_{EffectiveClockDetector(target.cpus.size()),
                                 EffectiveClockDetector(target.cpus.size())} {
  sem_init(&stop_semaphore_, 0, 0);
  const SensorCatalog& sensors = sensor_reader_->sensors();
  for (const ClockPolicy& policy : sensors.policies) {
    MonitoredPolicy monitored{CreateTrack(*policy.clock), CreateTrack(*policy.cap),
                              CreateTrack(*policy.hardware_limit)};
    if (!(policy.cpus & target_.cpus).empty()) {
      const std::optional<double>& cap_khz = baseline_caps_khz[policies_.size()];
      monitored.throttle_detector.emplace(policy.cpus, cap_khz);
      if (!spec.lock_clocks()) {
        RecordFindingOnce(Finding::CAPPED, CheckBaselineCap(policy, cap_khz), NowNs());
      }
    }
    policies_.push_back(monitored);
  }
  for (int vital = 0; vital < kVitalCount; ++vital) {
    if (const Sensor* sensor = sensors.vitals[vital]) {
      ScheduleTrack(*sensor, static_cast<Vital>(vital));
    }
  }
  for (const Sensor* sensor : sensor_reader_->StartMonitoring(spec, *target_.stop)) {
    ScheduleTrack(*sensor, std::nullopt);
  }
  Event::Sensor load;
  load.set_name("other_load");
  load.set_unit("% of a core");
  load.set_source("/proc/stat");
  load_track_index_ = sample_buffer_.AddTrack(load);
}

Monitor::Track Monitor::CreateTrack(const Sensor& sensor) {
  Track track{.sensor = &sensor};
  if (sensor.IsAvailable()) track.index = sample_buffer_.AddTrack(sensor.description());
  return track;
}

void Monitor::ScheduleTrack(const Sensor& sensor, std::optional<Vital> vital) {
  Track track = CreateTrack(sensor);
  track.vital = vital;
  if (vital) available_vitals_[*vital] = track.index.has_value();
  switch (sensor.schedule()) {
    case Sensor::Schedule::kEverySample:
      fast_tracks_.push_back(track);
      break;
    case Sensor::Schedule::kSlowSample:
      slow_tracks_.push_back(track);
      break;
    case Sensor::Schedule::kPolled:
      polled_tracks_.push_back(track);
      break;
  }
}

std::vector<Event::Sensor> Monitor::GetSensorDescriptions() const {
  const MutexLock lock(mutex_);
  return sample_buffer_.sensors();
}

void Monitor::Start() {
  const MutexLock lock(mutex_);
  for (const Track& track : polled_tracks_) ReadTrack(track, NowNs());
  EnforceSafetyLimits();
  next_load_sample_ns_ = NowNs() + GetLoadSampleIntervalNs(0);
  thread_ = std::thread([this] { RunSamplingLoop(); });
}

Monitor::~Monitor() {
  sem_post(&stop_semaphore_);
  if (thread_.joinable()) thread_.join();
  sem_destroy(&stop_semaphore_);
  const MutexLock lock(mutex_);
  CheckOtherLoad();
  RecordPolledReadings(sensor_reader_->StopMonitoring(*target_.stop));
  SampleSensors(NowNs(), /*is_last=*/true);
  RecordFindingOnce(Finding::SUSPENDED, suspend_detector_.CheckCount(), NowNs());
  CheckSensorCoverage();
  sample_buffer_.Flush();
}

void Monitor::SetMeasuring(bool measuring) {
  measuring_ = measuring;
  if (measuring) measured_since_sample_ = true;
}

void Monitor::PollBetweenBlocks() {
  // Polling causes missed frames in a fixed-rate run, so such a run is polled less often.
  const std::vector<SensorReading> readings =
      sensor_reader_->Poll((spec_.has_rate_hz() ? 5 : 1) * kNsPerS, *target_.stop);
  // Returning early avoids waiting for the monitor thread, which holds mutex_ while it reads slow
  // sensors.
  if (readings.empty()) return;
  const MutexLock lock(mutex_);
  RecordPolledReadings(readings);
}

void Monitor::CheckEffectiveClock(const Event::Iterations& block) {
  // The governor lowers the clock of a paced run.
  if (!block.has_counted_ns() || spec_.has_rate_hz() || spec_.has_pause_s()) return;
  const MutexLock lock(mutex_);
  const EffectiveClockDetector::Block counts{
      .cycles = static_cast<double>(block.cycles()),
      .cpu_time_ns = static_cast<int64_t>(block.counted_ns()),
      .duration_ns = static_cast<int64_t>(
          std::accumulate(block.duration_ns().begin(), block.duration_ns().end(), uint64_t{0})),
      .is_user_mode_only = block.counted_user_mode_only(),
      .requested_khz = std::exchange(min_requested_khz_, std::nullopt)};
  EffectiveClockDetector& detector = effective_clock_detectors_[target_.events->is_base_side()];
  RecordFindingOnce(Finding::THROTTLED, detector.DetectThrottling(counts, vitals_), NowNs());
}

void Monitor::ReportFinding(Finding::Code code, const std::string& evidence) {
  const MutexLock lock(mutex_);
  RecordFindingOnce(code, evidence, started_ns_);
}

void Monitor::EndLatencyMeasurement() {
  const MutexLock lock(mutex_);
  CheckOtherLoad();
}

void Monitor::RunSamplingLoop() {
  {
    // Read on this thread and outside the lock, so that the workload is not delayed.
    const std::optional<LoadMeter::Totals> totals = load_meter_.Read({});
    const MutexLock lock(mutex_);
    first_totals_ = last_totals_ = totals;
  }
  for (int sample_count = 1;; ++sample_count) {
    const int64_t now_ns = NowNs();
    {
      const MutexLock lock(mutex_);
      SampleSensors(now_ns, /*is_last=*/false);
      if (sample_count % kSamplesPerEvent == 0) sample_buffer_.Flush();
    }
    target_.affinity_monitor->Poll(now_ns);
    // Always wait at least 0.5 ms; otherwise slow sensors would starve other users of mutex_.
    const timespec next = ToTimespec(std::max(
        now_ns + GetSampleIntervalNs(sample_hz_, now_ns - started_ns_), NowNs() + kNsPerMs / 2));
    if (TEMP_FAILURE_RETRY(sem_clockwait(&stop_semaphore_, CLOCK_MONOTONIC, &next)) == 0) return;
  }
}

std::optional<double> Monitor::ReadTrack(const Track& track, int64_t now_ns) {
  if (!track.index) return std::nullopt;
  const std::optional<double> value = track.sensor->Read();
  if (value) sample_buffer_.RecordReading(*track.index, now_ns, *value);
  if (track.vital) vitals_[*track.vital] = value;
  return value;
}

void Monitor::SampleSensors(int64_t now_ns, bool is_last) {
  const bool was_measuring = measured_since_sample_.exchange(measuring_);
  if (now_ns >= next_slow_sample_ns_) SampleSlowSensors(now_ns);
  if (now_ns >= next_load_sample_ns_ && !is_last) {
    SampleLoad(now_ns);
    CheckHaltedCores(now_ns);
  }
  for (const Track& track : fast_tracks_) ReadTrack(track, now_ns);
  for (MonitoredPolicy& policy : policies_) {
    const std::optional<double> clock_khz = ReadTrack(policy.clock, now_ns);
    if (!policy.throttle_detector) continue;
    const ThrottleDetector::Reading reading{now_ns, clock_khz, ReadTrack(policy.cap, now_ns),
                                            are_cpus_busy_,
                                            ReadTrack(policy.hardware_limit, now_ns)};
    if (clock_khz)
      min_requested_khz_ = std::min(*clock_khz, min_requested_khz_.value_or(*clock_khz));
    const std::optional<std::string> evidence =
        policy.throttle_detector->DetectThrottling(reading, vitals_);
    if (was_measuring) RecordFindingOnce(Finding::THROTTLED, evidence, now_ns);
  }
  // The final thermal status applies to the preceding iterations, regardless of how long the runner
  // took to exit.
  if (was_measuring || is_last) {
    RecordFindingOnce(has_clock_limits_ ? Finding::THERMAL_STATUS : Finding::THROTTLED,
                      CheckThermalStatus(vitals_), now_ns);
  }
  RecordFindingOnce(Finding::SUSPENDED, suspend_detector_.CheckClocks(), now_ns);
}

void Monitor::SampleSlowSensors(int64_t now_ns) {
  next_slow_sample_ns_ = now_ns + GetSlowSampleIntervalNs(now_ns - started_ns_);
  for (const Track& track : slow_tracks_) ReadTrack(track, now_ns);
  for (const MonitoredPolicy& policy : policies_) {
    if (policy.throttle_detector) continue;
    ReadTrack(policy.cap, now_ns);
    ReadTrack(policy.hardware_limit, now_ns);
  }
  RecordPolledReadings(sensor_reader_->PollInBackground());
}

void Monitor::SampleLoad(int64_t now_ns) {
  next_load_sample_ns_ = now_ns + GetLoadSampleIntervalNs(now_ns - started_ns_);
  const std::optional<LoadMeter::Totals> totals =
      load_meter_.Read(target_.affinity_monitor->GetProcesses());
  if (totals && last_totals_) {
    const LoadMeter::Load load = load_meter_.ComputeLoad(*last_totals_, *totals);
    sample_buffer_.RecordReading(load_track_index_, now_ns, 100 * load.others);
    // If a measured core is idle, the governor may have lowered the clock without throttling.
    are_cpus_busy_ = load.workload > 0 &&
                     load.workload + load.others > static_cast<double>(target_.cpus.size()) - 0.25;
  }
  last_totals_ = totals;
}

// A vendor's core control can halt a core without changing any affinity mask.
void Monitor::CheckHaltedCores(int64_t now_ns) {
  // Until the workload runs, the agent may still be waking its cores.
  const auto is_running = [this] {
    return measuring_.load() && target_.affinity_monitor->IsTracking();
  };
  if (!is_running()) return;
  const CpuSleepState state = ReadCpuSleepState(sensor_reader_->system(), *target_.device);
  if (!is_running()) return;
  // A kernel that honors a pin to a halted core can hold that core at a low clock.
  for (const ClockPolicy& policy : sensor_reader_->sensors().policies) {
    const bool is_pinned_to_halted_cpu =
        target_.cpus.size() == 1 &&
        !(policy.cpus & target_.cpus & state.sleeping & state.pinnable).empty();
    if (!is_pinned_to_halted_cpu || !are_cpus_busy_ || spec_.lock_clocks()) continue;
    const std::optional<double> clock_khz = policy.clock->Read();
    if (!clock_khz || *clock_khz >= kMaxHaltedClockRatio * policy.max_khz.value_or(0)) continue;
    RecordFindingOnce(Finding::THROTTLED,
                      fmt::format("core control halted the busy CPU {}, which ran at {:.0f} MHz",
                                  target_.cpus.FormatList(), *clock_khz / 1000),
                      now_ns);
  }
  const CpuSet halted_cpus = FindMissingCpus(state, target_.cpus, spec_.threads());
  if (halted_cpus.empty()) return;
  RecordFindingOnce(Finding::AFFINITY_LOST,
                    fmt::format("CPU {} was halted or went offline", halted_cpus.FormatList()),
                    now_ns);
}

void Monitor::RecordPolledReadings(const std::vector<SensorReading>& readings) {
  for (const SensorReading& reading : readings) {
    const auto track = std::ranges::find(polled_tracks_, reading.sensor, &Track::sensor);
    if (track == polled_tracks_.end()) continue;
    // The safety limits also apply to a vital sensor that became available after the start.
    if (track->vital) vitals_[*track->vital] = reading.value;
    if (!track->index) continue;
    if (reading.value) {
      sample_buffer_.RecordReading(*track->index, reading.at_ns, *reading.value);
    } else if (target_.stop->Check().ok()) {
      const Event::Sensor& description = reading.sensor->description();
      RecordFindingOnce(
          Finding::UNMONITORED,
          fmt::format("{} stopped reporting {}", description.source(), description.name()),
          reading.at_ns);
    }
  }
  EnforceSafetyLimits();
}

void Monitor::EnforceSafetyLimits() {
  if (const absl::Status safety_status = CheckSafetyLimits(spec_, vitals_); !safety_status.ok()) {
    target_.stop->Request(safety_status);
  }
}

void Monitor::CheckOtherLoad() {
  // /proc/stat cannot resolve a period shorter than 30 ms.
  if (!first_totals_ || NsToMs(NowNs()) / 1000 - first_totals_->elapsed_s < 0.03) return;
  const std::optional<LoadMeter::Totals> totals = load_meter_.Read({});
  if (!totals) return;
  const LoadMeter::Load load = load_meter_.ComputeLoad(*first_totals_, *totals);
  const double spare_cores =
      std::max(0.0, static_cast<double>(target_.cpus.size()) - std::max(spec_.threads(), 1U));
  const double wake_s =
      target_.cpu_waker ? NsToMs(target_.cpu_waker->load_duration_ns()) / 1000 : 0;
  const double wake_cores = static_cast<double>(target_.cpus.size()) * wake_s /
                            (totals->elapsed_s - first_totals_->elapsed_s);
  if (load.others - load.error - spare_cores - wake_cores <= kMaxOtherLoadFraction) return;
  RecordFindingOnce(
      Finding::BUSY,
      fmt::format(
          "other processes used {:.0f}% of a core on CPU {}: stop them, or select other CPUs",
          100 * load.others, target_.cpus.FormatList()),
      target_.events->origin_ns());
}

void Monitor::CheckSensorCoverage() {
  std::vector<std::string> missing_sensors;
  const auto is_measured = [](const MonitoredPolicy& policy) {
    return policy.throttle_detector.has_value();
  };
  if (std::none_of(policies_.begin(), policies_.end(), is_measured)) {
    missing_sensors.emplace_back("clock");
  }
  if (!available_vitals_[kCpuC] && !available_vitals_[kSkinC] &&
      !available_vitals_[kThermalStatus]) {
    missing_sensors.emplace_back("temperature");
  }
  if (!missing_sensors.empty()) {
    RecordFindingOnce(
        Finding::UNMONITORED,
        fmt::format("the CPU's {} cannot be read on this device, so throttling may go undetected",
                    absl::StrJoin(missing_sensors, " and ")),
        target_.events->origin_ns());
  }
}

void Monitor::RecordFindingOnce(Finding::Code code, const std::optional<std::string>& evidence,
                                int64_t at_ns) {
  if (evidence && emitted_codes_.insert(code).second) {
    target_.events->EmitFinding(code, *evidence, at_ns);
  }
}

}  // namespace paddock
