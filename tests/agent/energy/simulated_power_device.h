// A workload and a power sensor on a simulated clock.
#pragma once

#include <cmath>
#include <functional>
#include <numbers>
#include <random>
#include <utility>
#include <vector>

#include "agent/energy/energy_measurement.h"
#include "agent/sensors/power/power_sampler.h"

namespace paddock::testing {

struct PowerModel {
  double update_hz = 10;
  double averaging_s = 0.3;        // the time constant of the sensor's exponential average
  double noise_fraction = 0.03;    // the standard deviation of each update
  double net_watts = 2;            // the mean power of the workload
  double launch_deviation = 0.01;  // of the workload's power, between launches
  double drift_watts = 0.3;        // the amplitude of the idle power's oscillation
  int64_t inference_ns = 60 * kNsPerMs;

  double GetJoulesPerInference() const { return net_watts * NsToMs(inference_ns) / 1000; }
};

// The sensor's registers at one poll.
struct SensorState {
  int64_t at_ns = 0;
  double watts = 0;
  double energy_uj = 0;
};

class SimulatedPowerDevice final : public EnergySource, public EnergyWorkload {
 public:
  using ConvertStates =
      std::function<absl::StatusOr<PowerRecording>(const std::vector<SensorState>&)>;

  SimulatedPowerDevice(const PowerModel& model, unsigned seed, ConvertStates convert_states)
      : EnergySource("simulated"),
        model_(model),
        convert_states_(std::move(convert_states)),
        random_(seed) {
    std::uniform_real_distribution<double> uniform;
    drift_phase_ = 2 * std::numbers::pi * uniform(random_);
    next_update_ns_ = SecondsToNs(uniform(random_) / model_.update_hz);
    // The latency measurement precedes the energy measurement.
    Advance(10 * kNsPerS, model_.net_watts);
  }

  absl::Status CheckAvailability(const StopSignal& /*stop*/) override { return absl::OkStatus(); }
  absl::Status StartRecording(int64_t /*max_duration_ns*/) override {
    states_.clear();
    is_recording = true;
    return absl::OkStatus();
  }
  absl::StatusOr<PowerRecording> StopRecording(const StopSignal& /*stop*/) override {
    is_recording = false;
    return convert_states_(states_);
  }

  int64_t GetTimeNs() const override { return now_ns_; }
  absl::Status Sleep(int64_t duration_ns) override {
    Advance(duration_ns, 0);
    return absl::OkStatus();
  }
  absl::StatusOr<LoadWindow> RunLoad(const EnergySchedule& schedule) override {
    RETURN_IF_ERROR(load_status);
    Advance(300 * kNsPerMs, 1.5 * model_.net_watts);  // loading the model
    const double watts = model_.net_watts * (1 + model_.launch_deviation * normal_(random_));
    RunInferences(schedule.settle_ns, watts);
    const LoadWindow load = RunInferences(schedule.window_ns, watts);
    Advance(40 * kNsPerMs, 0.5 * model_.net_watts);  // the exit
    return load;
  }

  bool is_recording = false;
  absl::Status load_status;

 private:
  static constexpr int64_t kStepNs = kPowerPollIntervalNs / 2;
  static constexpr double kStepS = 1e-9 * kStepNs;
  static constexpr double kDriftPeriodS = 400;

  LoadWindow RunInferences(int64_t duration_ns, double watts) {
    const int64_t start_ns = now_ns_;
    const int64_t count = (duration_ns + model_.inference_ns - 1) / model_.inference_ns;
    Advance(count * model_.inference_ns, watts);
    return {{start_ns, now_ns_}, {static_cast<double>(count), now_ns_ - start_ns}};
  }

  void Advance(int64_t duration_ns, double load_watts) {
    const double averaging_weight = 1 - std::exp(-kStepS / model_.averaging_s);
    for (const int64_t end_ns = now_ns_ + duration_ns; now_ns_ < end_ns;) {
      now_ns_ += kStepNs;
      const double angle = 2 * std::numbers::pi * NsToMs(now_ns_) / 1000 / kDriftPeriodS;
      const double watts = 0.8 + model_.drift_watts * std::sin(angle + drift_phase_) + load_watts;
      averaged_watts_ += averaging_weight * (watts - averaged_watts_);
      if (now_ns_ >= next_update_ns_) UpdateSensor();
      if (now_ns_ % kPowerPollIntervalNs == 0)
        states_.push_back({now_ns_, held_watts_, energy_uj_});
    }
  }

  // The sensor publishes each value one update late.
  void UpdateSensor() {
    next_update_ns_ += SecondsToNs(1 / model_.update_hz);
    held_watts_ = std::exchange(pending_watts_,
                                averaged_watts_ * (1 + model_.noise_fraction * normal_(random_)));
    energy_uj_ += 1e6 * held_watts_ / model_.update_hz;
  }

  const PowerModel model_;
  const ConvertStates convert_states_;
  std::mt19937 random_;
  std::normal_distribution<double> normal_;
  double drift_phase_ = 0;
  int64_t now_ns_ = 0;
  int64_t next_update_ns_ = 0;
  double averaged_watts_ = 0;
  double pending_watts_ = 0;
  double held_watts_ = 0;
  double energy_uj_ = 0;
  std::vector<SensorState> states_;
};

}  // namespace paddock::testing
