// --energy on virtual devices whose simulated sensors respond to the workload's process.
#include <fmt/core.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <random>
#include <thread>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "tests/e2e/harness/farm.h"
#include "tests/support/perfetto_service.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

constexpr double kSimulatedIdleWatts = 0.5;
constexpr double kSimulatedNetWatts = 2;
const std::string kSimulatedBatteryPath = "/sys/class/power_supply/battery/";
const std::string kDevicePerfettoPath = "/data/local/tmp/perfetto";

// Calls `publish` at 20 Hz with the power, and the energy in microjoules. The device is under load
// while it has a process that matches `load_pattern`.
class SimulatedPowerSensor {
 public:
  SimulatedPowerSensor(const std::string& load_pattern,
                       const std::function<void(double watts, double energy_uj)>& publish) {
    publish(kSimulatedIdleWatts, 0);
    thread_ = std::jthread([=, this](const std::stop_token& stop) {
      std::mt19937 random(1);
      std::normal_distribution<double> noise_watts(0, 0.01);
      double energy_uj = 0;
      for (int64_t last_ns = NowNs(); !stop.stop_requested();) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        is_loaded_ = !Phone(0).FindProcesses(load_pattern).empty();
        const double watts =
            kSimulatedIdleWatts + (is_loaded_ ? kSimulatedNetWatts : 0) + noise_watts(random);
        const int64_t now_ns = NowNs();
        energy_uj += 1000 * watts * NsToMs(now_ns - std::exchange(last_ns, now_ns));
        publish(watts, energy_uj);
      }
    });
  }

  bool is_loaded() const { return is_loaded_; }

 private:
  std::atomic<bool> is_loaded_ = false;
  std::jthread thread_;
};

void PublishSensorValue(const std::string& path, double value) {
  const std::filesystem::path host_path = Phone(0).GetHostPath(path);
  std::filesystem::create_directories(host_path.parent_path());
  EXPECT_TRUE(ReplaceFile(host_path, fmt::format("{:.0f}\n", value)).ok());
}

// The current is in milliamperes, and is negative.
SimulatedPowerSensor SimulateSysfsBattery() {
  Phone(0).Write(kSimulatedBatteryPath + "status", "Discharging\n");
  Phone(0).Write(kSimulatedBatteryPath + "voltage_now", "4000000\n");
  return {"pattern-runner", [](double watts, double /*energy_uj*/) {
            PublishSensorValue(kSimulatedBatteryPath + "current_now", -1000 * watts / 4);
          }};
}

PerfettoService StartDevicePerfetto() {
  Phone(0).AddProgram("perfetto", PerfettoService::GetClientScript(kDevicePerfettoPath));
  return {Phone(0).GetHostPath(kDevicePerfettoPath), ""};
}

// The supply rail includes the other two.
SimulatedPowerSensor SimulatePowerRails(const PerfettoService& service) {
  return {
      "pattern-runner", [&service](double /*watts*/, double energy_uj) {
        service.SetHalValues(fmt::format(
            "timestamp_ms {} S2M_VDD_CPUCL2 {:.0f} S1M_VDD_MIF {:.0f} VSYS_PWR_VBATT {:.0f}",
            NowNs(CLOCK_BOOTTIME) / kNsPerMs, 0.75 * energy_uj, 0.25 * energy_uj, 1.2 * energy_uj));
      }};
}

// The model sleeps for `inference_ms`, so the test needs little CPU time.
std::string WriteSleepingModel(Farm& farm, int inference_ms) {
  return farm.Write(fmt::format("sleep{}.txt", inference_ms),
                    fmt::format("{}s", 1000 * inference_ms));
}

StringList AddEnergyOptions(const StringList& arguments) {
  return Concatenate(arguments,
                     {"--pack", GetBuildPath("tests/pattern-pack"), "--runs=5", "--energy"});
}

void ExpectSimulatedEnergy(const Json& energy, const std::string& source) {
  ASSERT_TRUE(energy.contains("joules_per_inference")) << energy;
  EXPECT_EQ(energy.at("source"), source);
  const double joules = energy.at("joules_per_inference");
  const double seconds_per_run =
      energy.at("window_s").get<double>() / energy.at("inferences").get<double>();
  EXPECT_NEAR(joules / (kSimulatedNetWatts * seconds_per_run), 1, 0.1) << energy;
  EXPECT_NEAR(energy.at("idle_watts").get<double>() / kSimulatedIdleWatts, 1, 0.1);
  EXPECT_LT(energy.at("joules_per_inference_low"), joules);
  EXPECT_GT(energy.at("joules_per_inference_high"), joules);
}

void ExpectChargerProblem(const ProcessResult& run) {
  EXPECT_EQ(run.exit_code, 1);
  Json result = run.GetOnlyResult();
  EXPECT_EQ(result["status"], "OK");
  EXPECT_EQ(result["valid"], false);
  EXPECT_GT(result["latency_ms"]["p50"], 0);
  EXPECT_FALSE(result["energy"].contains("joules_per_inference"));
  EXPECT_THAT(result["energy"]["problem"].dump(), HasSubstr("a charger is attached"));
}

Json GetEnergyCapability(Farm& farm) {
  Json devices = farm.RunCliChecked({"devices"}).json()["devices"];
  for (const Json& device : devices) {
    if (device["serial"] != Phone(0).serial()) continue;
    for (const Json& capability : device["capabilities"]) {
      if (capability["name"] == "energy") return capability;
    }
  }
  return nullptr;
}

FARM_TEST(Energy, BatteryReachesReportHistoryAndMatrix, "1") {
  const SimulatedPowerSensor sensor = SimulateSysfsBattery();
  EXPECT_EQ(GetEnergyCapability(farm)["detail"], "battery");
  const std::string model = WriteSleepingModel(farm, 20);
  const ProcessResult run = farm.RunCliChecked(AddEnergyOptions({"run", model, "--raw"}));
  Json result = run.GetOnlyResult();
  ExpectSimulatedEnergy(result["energy"], "battery");
  EXPECT_EQ(result["latency_ms"]["count"], 5) << "the energy phase adds no iteration";
  EXPECT_EQ(result["raw"]["launches"].size(), 1);
  Json power_track;
  for (const Json& track : result["raw"]["sensors"]) {
    if (track["name"] == "power") power_track = track;
  }
  ASSERT_GT(power_track["at_ms"].size(), 50);
  EXPECT_GT(power_track["at_ms"][0], result["raw"]["launches"][0]["start_ms"].back());
  EXPECT_THAT(farm.RunCli({"show", "last"}).out, HasSubstr("from battery, net of idle"));

  const std::string energy_job = run.json()["job"];
  farm.RunCliChecked({"run", model, "--pack", GetBuildPath("tests/pattern-pack"), "--runs=5"});
  EXPECT_EQ(farm.RunCliChecked({"history"}).json()["series"][0]["points"].size(), 2);
  Json series = farm.RunCliChecked({"history", "--energy"}).json()["series"][0];
  ASSERT_EQ(series["points"].size(), 1);
  EXPECT_EQ(series["points"][0]["value"], result["energy"]["joules_per_inference"]);
  Json row = farm.RunCliChecked({"matrix", "--energy"}).json()["rows"][0];
  EXPECT_EQ(row["figure"], "energy (battery)");
  EXPECT_EQ(row["cells"][0]["value"], result["energy"]["joules_per_inference"]);
  EXPECT_EQ(row["cells"][0]["job"], energy_job);
  EXPECT_THAT(farm.RunCli({"matrix", "--energy", "--label=a=b"}).out, HasSubstr("No valid result"));
  EXPECT_THAT(farm.RunCli({"matrix", "--energy", "--budget=1ms"}).err, HasSubstr("omit either"));
  EXPECT_THAT(farm.RunCli({"compare", energy_job, "last"}).out,
              HasSubstr("NEW ran without --energy"));
}

FARM_TEST(Energy, ChargerGivesNoEnergyAndFailsJob, "1") {
  const SimulatedPowerSensor sensor = SimulateSysfsBattery();
  const std::string online_path = "/sys/class/power_supply/usb/online";
  PublishSensorValue(online_path, 1);
  EXPECT_EQ(GetEnergyCapability(farm)["available"], false);
  const StringList arguments = AddEnergyOptions({"run", WriteSleepingModel(farm, 20)});
  ExpectChargerProblem(farm.RunCliJson(arguments));
  EXPECT_THAT(farm.RunCli(arguments).out, HasSubstr("wireless debugging"));

  // Attaches the charger briefly in the first idle period, which follows the first long load.
  PublishSensorValue(online_path, 0);
  const std::string job = farm.SubmitDetached(arguments);
  for (int64_t load_ns = 0; load_ns < 1500 * kNsPerMs;) {
    WaitUntil("a load starts", [&] { return sensor.is_loaded(); });
    const int64_t start_ns = NowNs();
    WaitUntil("the load ends", [&] { return !sensor.is_loaded(); });
    load_ns = NowNs() - start_ns;
  }
  PublishSensorValue(online_path, 1);
  std::this_thread::sleep_for(std::chrono::seconds(1));
  PublishSensorValue(online_path, 0);
  ExpectChargerProblem(farm.WaitForJob(job));
}

FARM_TEST(Energy, PowerRailsAreComparedWhileCharging, "1") {
  const PerfettoService service = StartDevicePerfetto();
  const SimulatedPowerSensor sensor = SimulatePowerRails(service);
  Phone(0).AddProgram("dumpsys", "echo '  USB powered: true'");
  Process compare = farm.StartCli(
      AddEnergyOptions({"compare", "--json", WriteSleepingModel(farm, 10),
                        WriteSleepingModel(farm, 30), "--launches=3", "--fail-on=never"}));
  const ProcessResult run = compare.Wait(std::chrono::seconds(160));
  Json result = run.GetOnlyResult();
  ExpectSimulatedEnergy(result["energy"], "power-rails");
  ExpectSimulatedEnergy(result["base"]["energy"], "power-rails");
  EXPECT_GT(result["energy"]["joules_per_inference"],
            result["base"]["energy"]["joules_per_inference"]);
  Json rails = result["energy"]["rails"];
  ASSERT_EQ(rails.size(), 3);
  EXPECT_EQ(rails[1]["name"], "S2M_VDD_CPUCL2");
  EXPECT_NEAR(rails[1]["joules_per_inference"].get<double>() /
                  result["energy"]["joules_per_inference"].get<double>(),
              0.75, 0.01);
  EXPECT_THAT(run.json()["comparisons"][0]["notes"].dump(),
              HasSubstr("energy from power-rails changed by +"));
  EXPECT_THAT(Phone(0).FindProcesses("perfetto-client"), ::testing::IsEmpty());
}

FARM_TEST(Energy, SerialWakingHaltedCoreKeepsPinAndGivesNoFigure,
          "profile=snapdragon-8-gen2+speed=0") {
  const SimulatedPowerSensor sensor("paddock-runner", [](double /*watts*/, double energy_uj) {
    PublishSensorValue("/sys/class/powercap/intel-rapl:0/energy_uj", energy_uj);
  });
  Process run = farm.StartCli({"run", GetBuildPath("models/convnet.tflite"), "--json", "--energy",
                               "--runs=4", "--pause=250ms", "--retries=0"});
  Json result = run.Wait(std::chrono::seconds(160)).GetOnlyResult();
  EXPECT_EQ(result["cpus"]["observed"], Json({1})) << result;
  EXPECT_THAT(result["energy"]["problem"].dump(), HasSubstr("to wake halted cores"));
}

FARM_TEST(Energy, TracerEndsWithCancelledJobAndKilledAgent, "1") {
  const PerfettoService service = StartDevicePerfetto();
  const SimulatedPowerSensor sensor = SimulatePowerRails(service);
  const Phone phone(0);
  const auto is_tracing = [&] { return !phone.FindProcesses("perfetto-client").empty(); };
  const auto start_tracing_job = [&] {
    const std::string job =
        farm.SubmitDetached(AddEnergyOptions({"run", WriteSleepingModel(farm, 20)}));
    WaitUntil("the tracer runs under load", [&] { return is_tracing() && sensor.is_loaded(); });
    return job;
  };
  const std::string job = start_tracing_job();
  farm.RunCli({"cancel", job});
  EXPECT_EQ(farm.WaitForJob(job).GetOnlyResult()["status"], "CANCELLED");
  WaitUntil("the tracer exits", [&] { return !is_tracing(); }, std::chrono::seconds(10));

  start_tracing_job();
  farm.StopDaemon(SIGKILL);
  phone.SignalProcess("paddock-agent", SIGKILL);
  WaitUntil("the tracer exits", [&] { return !is_tracing(); }, std::chrono::seconds(10));
}

FARM_TEST(Energy, BatteryIsReadThroughPerfettoWithoutSysfs, "1") {
  const PerfettoService service = StartDevicePerfetto();
  const SimulatedPowerSensor sensor("pattern-runner", [&](double watts, double /*energy_uj*/) {
    service.SetHalValues(fmt::format("current {:.0f}", 1e6 * watts / 4));
  });
  const auto set_battery_service = [](const std::string& text) {
    Phone(0).Write("/data/local/tmp/battery", text + "\n  voltage: 4000\n");
  };
  Phone(0).AddProgram("dumpsys", "cat /data/local/tmp/$1");
  const StringList arguments = AddEnergyOptions({"run", WriteSleepingModel(farm, 20)});
  set_battery_service("  USB powered: true");
  ExpectChargerProblem(farm.RunCliJson(arguments));
  set_battery_service("  (UPDATES STOPPED -- use 'reset' to restart)\n  USB powered: false");
  EXPECT_THAT(farm.RunCli(arguments).out, HasSubstr("dumpsys battery reset"));
  set_battery_service("  USB powered: false");
  ExpectSimulatedEnergy(farm.RunCliChecked(arguments).GetOnlyResult()["energy"], "battery");
}

FARM_TEST(Energy, PowercapMeasuresCommandOnBoard, "board") {
  constexpr double kRangeUj = 10e6;
  const auto get_zone_path = [](const char* zone) {
    return fmt::format("/sys/class/powercap/{}/", zone);
  };
  const std::vector<std::pair<const char*, std::string>> zones = {
      {"intel-rapl:0", "package-0"},
      {"intel-rapl:0:0", "core"},
      {"intel-rapl-mmio:0", "package-0"}};
  for (const auto& [zone, name] : zones) {
    Phone(0).Write(get_zone_path(zone) + "name", name);
    PublishSensorValue(get_zone_path(zone) + "max_energy_range_uj", kRangeUj);
  }
  const SimulatedPowerSensor sensor("sleep 0.5", [&](double /*watts*/, double energy_uj) {
    for (const auto& [zone, name] : zones) {
      PublishSensorValue(get_zone_path(zone) + "energy_uj", std::fmod(energy_uj, kRangeUj));
    }
  });
  Process exec = farm.StartCli(
      {"exec", "--json", "--energy", "--", "sh", "-c", "echo >>runs; wc -l <runs; sleep 0.5"});
  Json result = exec.Wait(std::chrono::seconds(160)).GetOnlyResult();
  ExpectSimulatedEnergy(result["energy"], "powercap");
  EXPECT_EQ(result["energy"]["rails"].size(), 2);
  EXPECT_EQ(result["stdout"], "1\n") << "the output is that of the latency measurement";
}

FARM_TEST(Energy, OrphansEndWithEachRunOfCommand, "1") {
  const SimulatedPowerSensor sensor("sleep 0.5", [](double /*watts*/, double energy_uj) {
    PublishSensorValue("/sys/class/powercap/intel-rapl:0/energy_uj", energy_uj);
  });
  // The command fails if the previous run's orphan exists. `set -m` creates a process group for it.
  const std::string script =
      "[ -f pid ] && kill -0 $(cat pid) && exit 1; "
      "set -m; sleep 100 & echo $! >pid; set +m; sleep 0.5";
  Process exec = farm.StartCli({"exec", "--json", "--energy", "--", "sh", "-c", script});
  Json result = exec.Wait(std::chrono::seconds(160)).GetOnlyResult();
  EXPECT_EQ(result["status"], "OK") << result;
}

FARM_TEST(Energy, UnsupportedRequestsAreErrors, "1") {
  const std::string model = GetBuildPath("models/tiny-plain.tflite");
  for (const auto& [arguments, message] : std::vector<std::pair<StringList, std::string>>{
           {{"run", model, "--energy", "--sustain=5s"}, "cannot be measured with sustain"},
           {{"run", model, "--energy", "--compile-only"}, "cannot be measured with compile-only"},
           {{"compare", model, model, "--new=energy"}, "set it for both sides"},
           {{"probe", "--energy"}, "energy"}}) {
    const ProcessResult run = farm.RunCli(arguments);
    EXPECT_EQ(run.exit_code, 2) << run;
    EXPECT_THAT(run.err, HasSubstr(message));
  }
  const ProcessResult run = farm.RunCli({"exec", "--energy", "--", "true"});
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_THAT(run.out, HasSubstr("the device has no readable power sensor"));
}

}  // namespace
}  // namespace paddock::testing
