// Runs the client against the real `perfetto`, `traced` and `traced_probes`.
#include "agent/sensors/power/perfetto_client.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "agent/process/process_tree.h"
#include "agent/sensors/power/perfetto_trace.h"
#include "tests/support/perfetto_service.h"
#include "tests/support/temp_directory.h"

namespace paddock::testing {
namespace {

class PerfettoClientTest : public ::testing::Test {
 protected:
  PerfettoClientTest() {
    const std::filesystem::path script = directory_.Write(
        "bin/perfetto", "#!/bin/sh\n" + PerfettoService::GetClientScript(directory_.path()));
    std::filesystem::permissions(script, std::filesystem::perms::owner_all);
    setenv("PATH", (script.parent_path().string() + ":" + original_path_).c_str(), 1);
  }
  ~PerfettoClientTest() override { setenv("PATH", original_path_.c_str(), 1); }

  const TempDirectory directory_;
  const std::string original_path_ = std::getenv("PATH");
};

TEST_F(PerfettoClientTest, ProbeReportsWhatTheHalProvides) {
  const PerfettoService service(directory_.path(), "current -5");
  PerfettoPowerProbe::Support support = PerfettoPowerProbe().GetSupport().value();
  EXPECT_FALSE(support.has_rails);
  EXPECT_TRUE(support.has_battery_current);
  service.SetHalValues("S2M_VDD_CPUCL2 7");
  support = PerfettoPowerProbe().GetSupport().value();
  EXPECT_TRUE(support.has_rails);
  EXPECT_FALSE(support.has_battery_current);
}

TEST_F(PerfettoClientTest, SessionEndsAtMaxDurationWithRailsAndBattery) {
  const PerfettoService service(directory_.path(),
                                "current -450000 voltage 3900000 VSYS_PWR_VBATT 9 S2S_VDD_G3D 7");
  const int64_t boot_offset_ns = NowNs(CLOCK_BOOTTIME) - NowNs();
  const int64_t start_ns = NowNs();
  const perfetto::Trace trace =
      PerfettoSession::Start(
          {.records_rails = true, .records_battery = true, .max_duration_ns = 500 * kNsPerMs})
          .value()
          ->WaitAndReadTrace()
          .value();

  const std::vector<BatteryReading> readings = ExtractBatteryReadings(trace, boot_offset_ns, 0);
  ASSERT_FALSE(readings.empty());
  EXPECT_EQ(readings.front().current, -450'000);
  EXPECT_EQ(readings.front().voltage, 3'900'000);
  EXPECT_GT(readings.front().at_ns, start_ns);
  EXPECT_LT(readings.back().at_ns, NowNs());
  const PowerRecording recording = ExtractPowerRails(trace, boot_offset_ns);
  ASSERT_EQ(recording.channels.size(), 2);
  EXPECT_EQ(recording.channels[0].name, "S2S_VDD_G3D");
  EXPECT_TRUE(recording.channels[0].is_in_total);
  EXPECT_FALSE(recording.channels[1].is_in_total) << "it supplies the other rails";
  EXPECT_GT(recording.channels[0].first_reading_ns, start_ns) << "the HAL's timestamp is 0";
}

TEST_F(PerfettoClientTest, DestructorEndsTracerThatIsExemptFromTermination) {
  const PerfettoService service(directory_.path(), "current -5");
  const std::vector<pid_t> service_pids = ProcessTree().FindDescendants();
  auto session =
      PerfettoSession::Start({.records_battery = true, .max_duration_ns = 600 * kNsPerS}).value();
  EXPECT_EQ(ProcessTree().FindDescendants(), service_pids);
  SetExemptProcess(0);
  EXPECT_EQ(ProcessTree().FindDescendants().size(), service_pids.size() + 1);
  session.reset();
  EXPECT_EQ(ProcessTree().FindDescendants(), service_pids);
}

TEST_F(PerfettoClientTest, StoppedServiceGivesRemedy) {
  {
    const PerfettoService service(directory_.path(), "");
  }
  EXPECT_THAT(GetMessage(PerfettoPowerProbe().GetSupport().status()),
              ::testing::HasSubstr("persist.traced.enable"));
}

}  // namespace
}  // namespace paddock::testing
