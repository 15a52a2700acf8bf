#include "agent/energy/energy_measurement.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "agent/energy/energy_estimator.h"
#include "agent/sensors/power/battery_power.h"
#include "tests/agent/energy/simulated_power_device.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;
using ConvertStates = SimulatedPowerDevice::ConvertStates;

constexpr unsigned kTrialCount = 100;

// `units_per_ampere` has the sign of a discharge.
ConvertStates SimulateBattery(double units_per_ampere) {
  return [=](const std::vector<SensorState>& states) {
    std::vector<BatteryReading> readings;
    readings.reserve(states.size());
    for (const SensorState& state : states) {
      const double volts = 4 - 0.04 * state.watts;
      readings.push_back({state.at_ns, std::round(units_per_ampere * state.watts / volts),
                          std::round(std::abs(units_per_ampere) * volts)});
    }
    return ConvertBatteryReadings(readings);
  };
}

absl::StatusOr<PowerRecording> SimulateWrappingCounter(const std::vector<SensorState>& states) {
  constexpr double kRangeUj = 30e6;
  std::vector<RawReading> readings;
  readings.reserve(states.size());
  for (const SensorState& state : states) {
    readings.push_back({state.at_ns, std::round(std::fmod(state.energy_uj, kRangeUj))});
  }
  return PowerRecording{{ConvertEnergyReadings("package", readings, kRangeUj)}};
}

// The channels are a CPU rail, a constant rail, and the supply of both.
absl::StatusOr<PowerRecording> SimulateNestedRails(const std::vector<SensorState>& states) {
  PowerRecording recording{.has_unknown_topology = true};
  for (const auto& [name, scale, offset_watts] :
       {std::tuple("cpu", 1.02, 0.0), {"display", 0, 1}, {"input", 1, 1.1}}) {
    std::vector<RawReading> readings;
    readings.reserve(states.size());
    for (const SensorState& state : states) {
      readings.push_back({state.at_ns, scale * state.watts + offset_watts});
    }
    recording.channels.push_back(ConvertPowerReadings(name, readings, 1));
  }
  return recording;
}

absl::StatusOr<EnergyMeasurement> MeasureSimulatedDevice(SimulatedPowerDevice& device,
                                                         int64_t timeout_s = 590) {
  const StopSignal stop(600 * kNsPerS, absl::DeadlineExceededError("the test timed out"));
  return MeasureEnergy(&device, &device, device.GetTimeNs() + timeout_s * kNsPerS, stop);
}

struct AccuracyCase {
  std::string name;
  PowerModel model;
  ConvertStates convert_states;
};

void PrintTo(const AccuracyCase& accuracy_case, std::ostream* stream) {
  *stream << accuracy_case.name;
}

std::vector<AccuracyCase> ListAccuracyCases() {
  const PowerModel slow_model{.update_hz = 1, .averaging_s = 1};
  std::vector<AccuracyCase> cases = {
      {"Counter1Hz", slow_model, SimulateWrappingCounter},
      {"Counter10Hz", {}, SimulateWrappingCounter},
      {"LongAverage", {.averaging_s = 3}, SimulateBattery(-1e6)},
      {"Noisy", {.noise_fraction = 0.1}, SimulateBattery(-1e6)},
      {"SlowInference", {.inference_ns = 3 * kNsPerS}, SimulateBattery(-1e6)},
      {"Noiseless1Hz",
       {.update_hz = 1,
        .averaging_s = 1e-3,
        .noise_fraction = 0,
        .launch_deviation = 0,
        .drift_watts = 0},
       SimulateBattery(-1e6)}};
  for (const PowerModel& model : {slow_model, PowerModel()}) {
    for (const double units_per_ampere : {1e3, -1e3, 1e6, -1e6}) {
      cases.push_back(
          {fmt::format("Battery{}Hz{}{}", model.update_hz,
                       units_per_ampere > 0 ? "Positive" : "Negative",
                       std::abs(units_per_ampere) < 1e4 ? "Milliamperes" : "Microamperes"),
           model, SimulateBattery(units_per_ampere)});
    }
  }
  return cases;
}

class EnergyAccuracyTest : public ::testing::TestWithParam<AccuracyCase> {};

TEST_P(EnergyAccuracyTest, IsWithinFivePercentAndInsideInterval) {
  const AccuracyCase& accuracy_case = GetParam();
  const double expected_joules = accuracy_case.model.GetJoulesPerInference();
  const std::vector<unsigned char> name_bytes(accuracy_case.name.begin(), accuracy_case.name.end());
  std::seed_seq seed_sequence(name_bytes.begin(), name_bytes.end());
  std::vector<unsigned> seeds(kTrialCount);
  seed_sequence.generate(seeds.begin(), seeds.end());
  int accurate_count = 0;
  int covered_count = 0;
  int success_count = 0;
  double mean_error = 0;
  double mean_margin = 0;
  double mean_duration_s = 0;
  for (const unsigned seed : seeds) {
    SimulatedPowerDevice device(accuracy_case.model, seed, accuracy_case.convert_states);
    const int64_t start_ns = device.GetTimeNs();
    const Energy energy = MeasureSimulatedDevice(device).value().energy;
    const double error = energy.joules_per_inference() / expected_joules - 1;
    const bool is_accurate = std::abs(error) <= 0.05;
    const bool is_covered = energy.joules_per_inference_low() <= expected_joules &&
                            expected_joules <= energy.joules_per_inference_high();
    accurate_count += int{is_accurate};
    covered_count += int{is_covered};
    success_count += int{is_accurate && is_covered};
    mean_error += error / kTrialCount;
    mean_margin += (energy.joules_per_inference_high() - energy.joules_per_inference_low()) / 2 /
                   expected_joules / kTrialCount;
    mean_duration_s += NsToMs(device.GetTimeNs() - start_ns) / 1000 / kTrialCount;
  }
  fmt::print(
      "{}: {} within 5%, {} inside the interval, {} both; mean error {:+.1f}%, margin "
      "{:.1f}%, duration {:.0f} s\n",
      accuracy_case.name, accurate_count, covered_count, success_count, 100 * mean_error,
      100 * mean_margin, mean_duration_s);
  EXPECT_GE(success_count, 90);
  EXPECT_LT(mean_margin, 0.05) << "a wide interval would cover any value";
}

INSTANTIATE_TEST_SUITE_P(Sensors, EnergyAccuracyTest, ::testing::ValuesIn(ListAccuracyCases()),
                         ::testing::PrintToStringParamName());

TEST(EnergyMeasurementTest, ReportsPowerWindowAndTrack) {
  SimulatedPowerDevice device({.drift_watts = 0}, 1, SimulateBattery(-1e6));
  const auto [energy, track_w] = MeasureSimulatedDevice(device).value();
  EXPECT_EQ(energy.source(), "simulated");
  EXPECT_EQ(energy.problem(), "");
  EXPECT_NEAR(energy.watts(), 2.8, 0.1);
  EXPECT_NEAR(energy.idle_watts(), 0.8, 0.05);
  EXPECT_NEAR(energy.window_s() / energy.inferences(), 0.06, 1e-6);
  EXPECT_TRUE(energy.rails().empty());
  ASSERT_TRUE(std::ranges::is_sorted(track_w, {}, &RawReading::at_ns));
  EXPECT_LT(std::ranges::min(track_w, {}, &RawReading::value).value, 1);
  EXPECT_GT(std::ranges::max(track_w, {}, &RawReading::value).value, 2.6);
}

TEST(EnergyMeasurementTest, UnresponsiveSensorGivesNoFigure) {
  for (const double noise_fraction : {0.0, 0.05}) {
    for (unsigned seed = 0; seed < 20; ++seed) {
      SimulatedPowerDevice device(
          {.noise_fraction = noise_fraction, .net_watts = 0, .drift_watts = 6 * noise_fraction},
          seed, SimulateBattery(1e6));
      const Energy energy = MeasureSimulatedDevice(device).value().energy;
      EXPECT_FALSE(energy.has_joules_per_inference()) << seed;
      EXPECT_THAT(energy.problem(), HasSubstr("does not respond to the load")) << seed;
    }
  }
}

TEST(EnergyMeasurementTest, ChannelsOfUnknownTopologyAreNotAdded) {
  const PowerModel model;
  SimulatedPowerDevice device(model, 1, SimulateNestedRails);
  const Energy energy = MeasureSimulatedDevice(device).value().energy;
  EXPECT_EQ(energy.source(), "simulated:input");
  EXPECT_NEAR(energy.joules_per_inference() / model.GetJoulesPerInference(), 1, 0.05);
  ASSERT_EQ(energy.rails_size(), 3);
  EXPECT_EQ(energy.rails(1).name(), "display");
  EXPECT_NEAR(energy.rails(1).joules_per_inference(), 0, 1e-9);
  EXPECT_NEAR(energy.rails(1).idle_watts(), 1, 1e-9);
}

TEST(EnergyMeasurementTest, ShortTimeoutGivesProblemBeforeDeadline) {
  SimulatedPowerDevice device({.update_hz = 1}, 1, SimulateBattery(1e6));
  const int64_t start_ns = device.GetTimeNs();
  const Energy energy = MeasureSimulatedDevice(device, /*timeout_s=*/45).value().energy;
  EXPECT_FALSE(energy.has_joules_per_inference());
  EXPECT_THAT(energy.problem(), HasSubstr("increase --timeout"));
  EXPECT_LT(device.GetTimeNs() - start_ns, 45 * kNsPerS);
}

TEST(EnergyMeasurementTest, RecordingThatEndsEarlyGivesNoFigure) {
  SimulatedPowerDevice device({}, 1, [](std::vector<SensorState> states) {
    states.resize(std::min<size_t>(states.size(), 10 * kNsPerS / kPowerPollIntervalNs));
    return SimulateWrappingCounter(states);
  });
  const Energy energy = MeasureSimulatedDevice(device).value().energy;
  EXPECT_FALSE(energy.has_joules_per_inference());
  EXPECT_THAT(energy.problem(), HasSubstr("stopped reporting"));
}

TEST(EnergyMeasurementTest, WorkloadErrorIsReturnedAndStopsRecording) {
  SimulatedPowerDevice device({}, 1, SimulateBattery(1e6));
  device.load_status = absl::UnknownError("the runtime crashed");
  EXPECT_EQ(MeasureSimulatedDevice(device).status(), device.load_status);
  EXPECT_FALSE(device.is_recording);
}

TEST(EnergyEstimatorTest, CancelsLinearDriftAndBoundsOverhead) {
  CycleBatch batch;
  std::vector<RawReading> readings;
  for (int64_t step = 0; step <= 500; ++step) {
    const bool is_loaded = (step - 1) / 100 % 2 == 1;
    readings.push_back(
        {step * 10 * kNsPerMs, 0.01 * static_cast<double>(step) + (is_loaded ? 2 : 0)});
  }
  batch.recording.channels = {ConvertPowerReadings("rail", readings, 1)};
  for (int64_t second = 0; second < 5; ++second) {
    const TimeWindow window{second * kNsPerS, (second + 1) * kNsPerS};
    if (second % 2 == 0) {
      batch.idle_windows.push_back(window);
    } else {
      batch.loads.push_back({window, {.unit_count = 10, .busy_ns = 800 * kNsPerMs}});
    }
  }
  EnergyEstimator estimator;
  ASSERT_TRUE(estimator.AddBatch(batch).ok());
  const EnergyEstimate estimate = estimator.EstimateTotal();
  EXPECT_NEAR(estimate.joules_per_unit, 0.2, 1e-9);
  EXPECT_NEAR(estimate.interval.low, 0.2 * 0.99 * 0.8, 1e-6);
  EXPECT_NEAR(estimate.interval.high, 0.2 * 1.01, 1e-6);
}

}  // namespace
}  // namespace paddock::testing
