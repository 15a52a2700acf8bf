// Tests that the reader and the monitor consume a source that is not in sensor_sources.h.
#include <gmock/gmock.h>

#include <map>

#include "agent/monitor/monitor.h"
#include "agent/process/error_cause.h"
#include "agent/sensors/sensor_sources.h"
#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;

class ConstantSensor final : public Sensor {
 public:
  ConstantSensor(const char* name, Schedule schedule, double value)
      : Sensor(schedule), value_(value) {
    description_.set_name(name);
    description_.set_source("fake");
  }

  std::optional<double> Read() const override { return value_; }
  bool IsAvailable() const override { return true; }

 private:
  const double value_;
};

// Provides the battery temperature, a sampled power, and an energy that it reports at the end.
class FakeEnergySource final : public SensorSource {
 public:
  explicit FakeEnergySource(std::optional<double> polled_battery_c)
      : polled_battery_c_(polled_battery_c) {}

  void Discover(const Device& /*device*/, const CpuSet& /*measured*/,
                SensorCatalog* catalog) override {
    if (catalog->vitals[kBatteryC] == nullptr) catalog->vitals[kBatteryC] = &battery_;
  }
  std::vector<const Sensor*> StartMonitoring(const Case& /*spec*/,
                                             const StopSignal& /*stop*/) override {
    return {&power_, &energy_};
  }
  std::vector<SensorReading> Poll(int64_t /*max_age_ns*/, const StopSignal& /*stop*/) override {
    return {{&battery_, NowNs(), polled_battery_c_}};
  }
  std::vector<SensorReading> StopMonitoring(const StopSignal& /*stop*/) override {
    return {{&energy_, NowNs(), 10}, {&energy_, NowNs(), 20}};
  }

 private:
  const std::optional<double> polled_battery_c_;
  const ConstantSensor battery_{"temperature.battery", Sensor::Schedule::kPolled, 30};
  const ConstantSensor power_{"power", Sensor::Schedule::kEverySample, 2.5};
  const ConstantSensor energy_{"energy", Sensor::Schedule::kPolled, 0};
};

class SensorSourceTest : public ::testing::Test {
 protected:
  // Monitors an empty workload with one poll, with sysfs as the first source.
  void RunMonitor(std::optional<double> polled_battery_c) {
    std::vector<std::unique_ptr<SensorSource>> sources;
    const SystemFiles system(root_.path());
    sources.push_back(CreateSysfsSource(&system));
    sources.push_back(std::make_unique<FakeEnergySource>(polled_battery_c));
    SensorReader reader(&system, std::move(sources));
    const Device device;
    const Case spec;
    reader.RefreshSensors(device, {});
    const std::shared_ptr<Spool> spool = Spool::Open(root_.path() / "spool").value();
    EventSink events(spool.get(), NowNs());
    AffinityMonitor affinity_monitor({}, spec);
    std::vector<Event::Sensor> descriptions;
    {
      Monitor monitor(spec, &reader, {},
                      {.events = &events,
                       .stop = &stop_,
                       .device = &device,
                       .affinity_monitor = &affinity_monitor});
      descriptions = monitor.GetSensorDescriptions();
      monitor.Start();
      monitor.PollBetweenBlocks();
    }
    Spool::Cursor cursor;
    const EventBatch batch = spool->Read(&cursor);
    for (const Event& event : batch.events()) {
      if (event.has_finding()) finding_details_.push_back(event.finding().detail());
      for (const double value : event.samples().values()) {
        values_by_name_[descriptions.at(event.samples().sensor()).name()].push_back(value);
      }
    }
  }

  const testing::TempDirectory root_;
  StopSignal stop_{600 * kNsPerS, absl::DeadlineExceededError("the test timed out")};
  std::map<std::string, std::vector<double>> values_by_name_;
  std::vector<std::string> finding_details_;
};

TEST_F(SensorSourceTest, RecordsSampledPolledAndFinalReadings) {
  RunMonitor(31);
  EXPECT_THAT(values_by_name_["power"], ::testing::AllOf(Contains(2.5), Each(2.5)));
  EXPECT_THAT(values_by_name_["temperature.battery"], ElementsAre(30, 31));
  EXPECT_THAT(values_by_name_["energy"], ElementsAre(0, 10, 20));
  EXPECT_TRUE(stop_.Check().ok());
}

TEST_F(SensorSourceTest, PolledVitalTriggersSafetyLimit) {
  RunMonitor(50);
  EXPECT_EQ(GetErrorCause(stop_.Check()), ErrorCause::kSafetyLimit);
}

TEST_F(SensorSourceTest, EarlierSourceHasPriorityForVital) {
  root_.Write("sys/class/power_supply/battery/temp", "250\n");
  RunMonitor(50);
  EXPECT_THAT(values_by_name_["temperature.battery"], ::testing::AllOf(Contains(25), Each(25)));
  EXPECT_TRUE(stop_.Check().ok());
}

TEST_F(SensorSourceTest, MissingPolledReadingIsReported) {
  RunMonitor(std::nullopt);
  EXPECT_THAT(finding_details_, Contains("fake stopped reporting temperature.battery"));
}

}  // namespace
}  // namespace paddock
