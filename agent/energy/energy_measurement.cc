#include "agent/energy/energy_measurement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "agent/energy/energy_estimator.h"
#include "agent/energy/sensor_response.h"
#include "common/base/text.h"

namespace paddock {
namespace {

// The range of the calibration's load duration, which doubles until the sensor settles.
constexpr int64_t kMinCalibrationLoadNs = 2 * kNsPerS;
constexpr int64_t kMaxCalibrationLoadNs = 16 * kNsPerS;
constexpr int64_t kMinCycleCount = 4;
constexpr int64_t kMaxCycleCount = 20;
constexpr double kTargetEnergyMargin = 0.03;
// This time budget limits only the additional cycles that improve the precision.
constexpr int64_t kEnergyBudgetNs = 240 * kNsPerS;
constexpr int kMaxRestartCount = 2;
// A recording must outlast a load whose duration is not known yet.
constexpr int64_t kMinRecordingLimitNs = 300 * kNsPerS;
constexpr int64_t kPowerTrackIntervalNs = 100 * kNsPerMs;

// `Message` is Energy or Energy::Rail.
template <typename Message>
void CopyEstimate(const EnergyEstimate& estimate, Message* message) {
  message->set_joules_per_inference(estimate.joules_per_unit);
  message->set_joules_per_inference_low(estimate.interval.low);
  message->set_joules_per_inference_high(estimate.interval.high);
  message->set_watts(estimate.watts);
  message->set_idle_watts(estimate.idle_watts);
}

class EnergyExperiment {
 public:
  EnergyExperiment(EnergySource* source, EnergyWorkload* workload, int64_t deadline_ns,
                   const StopSignal& stop)
      : source_(*source), workload_(*workload), deadline_ns_(deadline_ns), stop_(stop) {}

  absl::StatusOr<EnergyMeasurement> Run() {
    measurement_.energy.set_source(source_.name());
    const absl::Status status = Measure();
    RETURN_IF_ERROR(workload_status_);
    measurement_.energy.set_problem(SanitizeUtf8(GetMessage(status)));
    return std::move(measurement_);
  }

 private:
  absl::Status Measure() {
    ASSIGN_OR_RETURN(EnergySchedule schedule, Calibrate());
    EnergyEstimator estimator;
    RETURN_IF_ERROR(AddCycles(schedule, kMinCycleCount, &estimator));
    for (int restart_count = 0; restart_count < kMaxRestartCount; ++restart_count) {
      const EnergySchedule doubled{2 * schedule.settle_ns, 2 * schedule.window_ns};
      if (!estimator.EstimateTotal().is_unsettled ||
          CountCyclesBefore(deadline_ns_, doubled) < kMinCycleCount) {
        break;
      }
      schedule = doubled;
      estimator = {};
      RETURN_IF_ERROR(AddCycles(schedule, kMinCycleCount, &estimator));
    }
    for (int64_t count = 0; (count = CountAdditionalCycles(estimator, schedule)) > 0;) {
      RETURN_IF_ERROR(AddCycles(schedule, count, &estimator));
    }
    return ReportEstimates(estimator);
  }

  absl::StatusOr<EnergySchedule> Calibrate() {
    for (int64_t load_ns = kMinCalibrationLoadNs; load_ns <= kMaxCalibrationLoadNs; load_ns *= 2) {
      ASSIGN_OR_RETURN(CycleBatch batch,
                       RecordBatch({load_ns / 2, load_ns / 2}, 1, /*starts_idle=*/false));
      const std::optional<SensorResponse> response = AnalyzeSensorResponse(
          batch.recording, batch.loads.front().window, batch.idle_windows.front());
      if (response && batch.recording.has_unknown_topology) {
        total_channel_name_ = response->channel_name;
        measurement_.energy.set_source(SanitizeUtf8(source_.name() + ":" + total_channel_name_));
      }
      SelectTotalAndAppendTrack(&batch.recording);
      if (response) return response->schedule;
    }
    return absl::FailedPreconditionError(
        fmt::format("the {} sensor does not respond to the load within {} s: use a heavier "
                    "workload, or a device with another sensor",
                    source_.name(), kMaxCalibrationLoadNs / 2 / kNsPerS));
  }

  absl::Status AddCycles(const EnergySchedule& schedule, int64_t cycle_count,
                         EnergyEstimator* estimator) {
    ASSIGN_OR_RETURN(CycleBatch batch, RecordBatch(schedule, cycle_count, /*starts_idle=*/true));
    SelectTotalAndAppendTrack(&batch.recording);
    return estimator->AddBatch(batch);
  }

  int64_t EstimateCycleNs(const EnergySchedule& schedule) const {
    return 2 * (schedule.settle_ns + schedule.window_ns) + load_overhead_ns_;
  }

  // One cycle is reserved for the first idle period and for stopping the recording.
  int64_t CountCyclesBefore(int64_t end_ns, const EnergySchedule& schedule) const {
    return (end_ns - workload_.GetTimeNs()) / EstimateCycleNs(schedule) - 1;
  }

  int64_t CountAdditionalCycles(const EnergyEstimator& estimator,
                                const EnergySchedule& schedule) const {
    const EnergyEstimate total = estimator.EstimateTotal();
    const double target_joules = kTargetEnergyMargin * total.joules_per_unit;
    if (total.margin_joules <= target_joules) return 0;
    // The cycle count at most doubles, because an estimate from a few cycles overstates the number
    // of cycles that is needed.
    const int64_t cycle_count = std::ssize(estimator.loads());
    return std::min(
        {cycle_count, kMaxCycleCount - cycle_count,
         CountCyclesBefore(std::min(deadline_ns_, start_ns_ + kEnergyBudgetNs), schedule)});
  }

  absl::StatusOr<CycleBatch> RecordBatch(const EnergySchedule& schedule, int64_t cycle_count,
                                         bool starts_idle) {
    const int64_t duration_ns = (cycle_count + 1) * EstimateCycleNs(schedule);
    if (CountCyclesBefore(deadline_ns_, schedule) < cycle_count) {
      return absl::DeadlineExceededError(
          fmt::format("the measurement needs at least {} s more, but only {} s of the case's "
                      "timeout remain for it: increase --timeout",
                      duration_ns / kNsPerS + 1,
                      std::max<int64_t>(deadline_ns_ - workload_.GetTimeNs(), 0) / kNsPerS));
    }
    RETURN_IF_ERROR(source_.StartRecording(std::max(2 * duration_ns, kMinRecordingLimitNs)));
    CycleBatch batch;
    absl::Status status = starts_idle ? RunIdle(schedule, &batch) : absl::OkStatus();
    for (int64_t index = 0; status.ok() && index < cycle_count; ++index) {
      status = RunCycle(schedule, &batch);
    }
    absl::StatusOr<PowerRecording> recording = source_.StopRecording(stop_);
    RETURN_IF_ERROR(status);
    ASSIGN_OR_RETURN(batch.recording, std::move(recording));
    return batch;
  }

  absl::Status RunCycle(const EnergySchedule& schedule, CycleBatch* batch) {
    const int64_t start_ns = workload_.GetTimeNs();
    const absl::StatusOr<LoadWindow> load = workload_.RunLoad(schedule);
    workload_status_.Update(load.status());
    RETURN_IF_ERROR(workload_status_);
    batch->loads.push_back(*load);
    RETURN_IF_ERROR(source_.CheckRecordingConditions(stop_));
    load_overhead_ns_ = workload_.GetTimeNs() - start_ns - schedule.settle_ns - schedule.window_ns;
    return RunIdle(schedule, batch);
  }

  absl::Status RunIdle(const EnergySchedule& schedule, CycleBatch* batch) {
    const int64_t start_ns = workload_.GetTimeNs() + schedule.settle_ns;
    workload_status_.Update(workload_.Sleep(schedule.settle_ns + schedule.window_ns));
    batch->idle_windows.push_back({start_ns, workload_.GetTimeNs()});
    return workload_status_;
  }

  void SelectTotalAndAppendTrack(PowerRecording* recording) {
    if (recording->has_unknown_topology) {
      for (PowerChannel& channel : recording->channels) {
        channel.is_in_total = channel.name == total_channel_name_;
      }
    }
    const int64_t first_ns = std::exchange(track_end_ns_, workload_.GetTimeNs());
    for (int64_t at_ns = first_ns; at_ns < track_end_ns_; at_ns += kPowerTrackIntervalNs) {
      if (const std::optional<double> watts = GetTotalWatts(*recording, at_ns)) {
        measurement_.track_w.push_back({at_ns, *watts});
      }
    }
  }

  // Returns the sum of the samples that cover `at_ns`, or nullopt if there is none.
  static std::optional<double> GetTotalWatts(const PowerRecording& recording, int64_t at_ns) {
    std::optional<double> watts;
    for (const PowerChannel& channel : recording.channels) {
      const auto sample =
          std::ranges::lower_bound(channel.samples, at_ns, {}, &PowerSample::end_ns);
      if (channel.is_in_total && sample != channel.samples.end() &&
          sample->end_ns - sample->duration_ns <= at_ns) {
        watts = watts.value_or(0) + sample->watts;
      }
    }
    return watts;
  }

  absl::Status ReportEstimates(const EnergyEstimator& estimator) {
    const EnergyEstimate total = estimator.EstimateTotal();
    const Interval random_interval{total.joules_per_unit - total.margin_joules,
                                   total.joules_per_unit + total.margin_joules};
    if (random_interval.low <= 0 || !IsReportable(random_interval)) {
      return absl::FailedPreconditionError(fmt::format(
          "the {} sensor does not respond to the load by more than its noise: it reads {:.3f} W "
          "under load and {:.3f} W idle; stop other programs, or use a heavier workload",
          source_.name(), total.watts, total.idle_watts));
    }
    Energy& energy = measurement_.energy;
    CopyEstimate(total, &energy);
    double unit_count = 0;
    for (const LoadWindow& load : estimator.loads()) {
      energy.set_window_s(energy.window_s() + NsToMs(load.window.GetDurationNs()) / 1000);
      unit_count += load.work.unit_count;
    }
    energy.set_inferences(static_cast<uint32_t>(std::min<double>(unit_count, UINT32_MAX)));
    const std::vector<std::string>& names = estimator.channel_names();
    for (size_t index = 0; names.size() > 1 && index < names.size(); ++index) {
      Energy::Rail* rail = energy.add_rails();
      rail->set_name(SanitizeUtf8(names[index]));
      CopyEstimate(estimator.EstimateChannel(index), rail);
    }
    return absl::OkStatus();
  }

  EnergySource& source_;
  EnergyWorkload& workload_;
  const int64_t deadline_ns_;
  const StopSignal& stop_;
  const int64_t start_ns_ = workload_.GetTimeNs();
  int64_t track_end_ns_ = start_ns_;
  int64_t load_overhead_ns_ = 0;    // by how much the last load exceeded its schedule
  std::string total_channel_name_;  // set only if the source's topology is unknown
  absl::Status workload_status_;
  EnergyMeasurement measurement_;
};

}  // namespace

absl::StatusOr<EnergyMeasurement> MeasureEnergy(EnergySource* source, EnergyWorkload* workload,
                                                int64_t deadline_ns, const StopSignal& stop) {
  return EnergyExperiment(source, workload, deadline_ns, stop).Run();
}

}  // namespace paddock
