// The probe runs on the host's real cores, so these tests check invariants, not absolute speeds.
#include <csignal>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

Json FindPeak(Json core, const std::string& type) {
  for (Json& peak : core["peaks"]) {
    if (peak["type"] == type) return peak;
  }
  return nullptr;
}

void ExpectMeasured(Json core) {
  EXPECT_GT(core["measured_ghz"], 0) << core;
  EXPECT_NEAR(core["cycle_ns"].get<double>() * core["measured_ghz"].get<double>(), 1, 1e-9);
  EXPECT_GT(FindPeak(core, "fp32")["gops"], 0);
  EXPECT_GT(FindPeak(core, "fp32")["ops_per_cycle"], 0);
  EXPECT_EQ(core["memory"].front()["level"], "L1");
  EXPECT_EQ(core["memory"].back()["level"], "memory");
  for (const char* metric : {"read_gb_s", "write_gb_s", "copy_gb_s", "latency_ns"}) {
    for (Json& level : core["memory"]) EXPECT_GT(level[metric], 0) << level;
  }
}

FARM_TEST(Probe, MeasuresClustersAndChipAndStoresResult, "1") {
  const ProcessResult outcome = farm.RunCliChecked({"probe"});
  Json result = outcome.GetOnlyResult();
  ASSERT_EQ(result["cores"].size(), 2);
  for (Json& core : result["cores"]) ExpectMeasured(core);
  EXPECT_EQ(result["cores"][1]["max_ghz"], 3);
  ASSERT_EQ(result["groups"].size(), 1);
  EXPECT_EQ(result["groups"][0]["name"], "chip");
  EXPECT_EQ(result["groups"][0]["cpus"], Json({0, 1}));
  EXPECT_GT(result["groups"][0]["scaling"], 0);

  farm.StopDaemon(SIGTERM);
  EXPECT_EQ(farm.RunCliChecked({"show", "last"}).GetOnlyResult()["cores"], result["cores"]);
  EXPECT_THAT(farm.RunCli({"show", "last"}).out, HasSubstr("fp32"));
}

// A real core cannot be slowed, so the test increases its stored peak instead.
FARM_TEST(Probe, SerialHigherStoredPeakReportsLowPeak, "1") {
  const auto probe_findings = [&] {
    return farm.RunCliChecked({"probe", "--cpus", "1"}).GetOnlyResult()["findings"].dump();
  };
  const std::string scale_peak_script =
      "import sqlite3, sys; store = sqlite3.connect(sys.argv[1], isolation_level=None); "
      "print(store.execute('UPDATE peaks SET fp32_mops = 100 * fp32_mops').rowcount)";
  WaitUntil("a clean probe is stored", [&] {
    EXPECT_THAT(probe_findings(), ::testing::Not(HasSubstr("LOW_PEAK")));
    return RunProcess({"/usr/bin/python3", "-c", scale_peak_script,
                       farm.GetHomeDirectory() / "paddock.db"})
               .out == "1\n";
  });
  EXPECT_THAT(probe_findings(), HasSubstr("LOW_PEAK"));
}

FARM_TEST(Probe, RunsOnEveryArchitecture, "arm64,armv7") {
  Json results = farm.RunCliChecked({"probe", "--cpus", "big"}).GetResults(2);
  for (Json& result : results) {
    ASSERT_EQ(result["cores"].size(), 1);
    ExpectMeasured(result["cores"][0]);
  }
  EXPECT_NE(FindPeak(results[0]["cores"][0], "int8"), nullptr);
  EXPECT_FALSE(results[1]["cores"][0].contains("counter_mhz"));
}

FARM_TEST(Probe, RunsOnLocalHost, "0") {
  ExpectMeasured(
      farm.RunCliChecked({"probe", "--on", "local", "--cpus", "0-1"}).GetOnlyResult()["cores"][1]);
}

FARM_TEST(Probe, HaltedCoreIsReportedAndOthersAreMeasured, "1") {
  Phone(0).Write("/sys/devices/system/cpu/core_ctl_isolated", "1\n");
  Json cores = farm.RunCliChecked({"probe"}).GetOnlyResult()["cores"];
  ASSERT_EQ(cores.size(), 2);
  ExpectMeasured(cores[0]);
  EXPECT_THAT(cores[1]["error"], HasSubstr("halted"));
  EXPECT_FALSE(cores[1].contains("measured_ghz"));
  EXPECT_EQ(farm.RunCliJson({"probe", "--cpus", "1"}).GetOnlyResult()["status"], "FAILED");
}

FARM_TEST(Probe, LowClockIsReported, "1") {
  for (const std::string limit : {"cpuinfo_max_freq", "scaling_max_freq"}) {
    Phone(0).Write("/sys/devices/system/cpu/cpu1/cpufreq/" + limit, "9000000\n");
  }
  EXPECT_THAT(farm.RunCliChecked({"probe", "--cpus", "1"}).GetOnlyResult()["findings"].dump(),
              HasSubstr("of its 9.00 GHz"));
}

FARM_TEST(Probe, CompetingProcessReportsBusy, "1") {
  const Process busy_process({"taskset", "2", "sh", "-c", "while :; do :; done"});
  EXPECT_THAT(farm.RunCliChecked({"probe", "--cpus", "1"}).GetOnlyResult()["findings"].dump(),
              HasSubstr("BUSY"));
}

}  // namespace
}  // namespace paddock::testing
