// The thermal, battery and power services of Android, queried with dumpsys.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <functional>
#include <map>

#include "agent/process/affinity.h"
#include "agent/process/child.h"
#include "agent/process/detached_shell.h"
#include "agent/sensors/android_services.h"
#include "agent/sensors/sensor_sources.h"
#include "common/base/mutex.h"

namespace paddock {
namespace {

constexpr const char* kThermalQuery = "dumpsys thermalservice";
constexpr const char* kBatteryQuery = "dumpsys battery";
// Makes the battery service read the hardware, which it otherwise does once a minute. Only a query
// for an electric current property has this effect, but the service then updates all of its
// properties.
constexpr const char* kBatteryRefreshQuery = "cmd battery get -f current_now";

// A shorter plan cannot heat the device measurably, so its final query is rate-limited.
constexpr int64_t kMinHeatingDurationNs = 200 * kNsPerMs;
// The intervals of background queries. Without a spare core, a query competes with the workload. A
// background query then runs only if no query has run between blocks for
// kSharedCoreQueryIntervalNs. That interval is as long as possible while a safety limit is still
// detected within 10 s.
constexpr int64_t kSpareCoreQueryIntervalNs = 2 * kNsPerS;
constexpr int64_t kSharedCoreQueryIntervalNs = 6 * kNsPerS;
constexpr int64_t kBackgroundQueryTimeoutNs = 8 * kNsPerS;

// Returns nullopt if the program is missing, fails or times out.
std::optional<std::string> RunServiceQuery(const std::string& command, const StopSignal& stop) {
  absl::StatusOr<std::string> output = RunTool(absl::StrSplit(command, ' '), 3 * kNsPerS, &stop);
  return output.ok() ? std::optional(*std::move(output)) : std::nullopt;
}

class QueryRateLimiter {
 public:
  // Runs `query` if its last result is at least `max_age_ns` old, and also at least ten times as
  // old as the duration of the last run. Returns whether `query` ran.
  template <typename Query>
  bool RunIfExpired(int64_t max_age_ns, Query query) {
    const int64_t start_ns = NowNs();
    if (completed_ns_ != 0 && start_ns - completed_ns_ < std::max(max_age_ns, 10 * duration_ns_)) {
      return false;
    }
    query();
    completed_ns_ = NowNs();
    duration_ns_ = completed_ns_ - start_ns;
    return true;
  }

 private:
  int64_t completed_ns_ = 0;
  int64_t duration_ns_ = 0;
};

// A sensor that returns one of the vitals from the latest query.
class DumpsysSensor final : public Sensor {
 public:
  DumpsysSensor(Vital vital, std::function<std::optional<double>()> read)
      : Sensor(Schedule::kPolled), read_(std::move(read)) {
    description_.set_name(kVitalInfo[vital].name);
    description_.set_unit(kVitalInfo[vital].unit);
    description_.set_source("dumpsys");
  }

  std::optional<double> Read() const override { return read_(); }
  bool IsAvailable() const override { return Read().has_value(); }

 private:
  const std::function<std::optional<double>()> read_;
};

class DumpsysSource final : public SensorSource {
 public:
  void Discover(const Device& /*device*/, const CpuSet& measured, SensorCatalog* catalog) override {
    measured_cpus_ = measured;
    for (int vital = 0; vital < kVitalCount; ++vital) {
      sensors_[vital].reset();
      if (catalog->vitals[vital] != nullptr) continue;
      catalog->vitals[vital] = &sensors_[vital].emplace(static_cast<Vital>(vital), [this, vital] {
        const MutexLock lock(mutex_);
        return report_.vitals[vital];
      });
    }
  }

  void ReadConditions(const StopSignal& stop, Conditions* conditions) override {
    power_limiter_.RunIfExpired(0, [&] {
      ParsePowerService(RunServiceQuery("dumpsys power", stop).value_or(""), &power_report_);
    });
    if (power_report_.screen_on && !conditions->has_screen_on()) {
      conditions->set_screen_on(*power_report_.screen_on);
    }
    if (power_report_.battery_saver && !conditions->has_battery_saver()) {
      conditions->set_battery_saver(*power_report_.battery_saver);
    }
    const MutexLock lock(mutex_);
    if (report_.charging && !conditions->has_charging()) {
      conditions->set_charging(*report_.charging);
    }
  }

  std::vector<const Sensor*> StartMonitoring(const Case& /*spec*/,
                                             const StopSignal& /*stop*/) override {
    monitoring_started_ns_ = NowNs();
    if (!has_responded_) return {};
    absl::StatusOr<std::unique_ptr<DetachedShell>> shell = DetachedShell::Start();
    const MutexLock lock(mutex_);
    if (shell.ok()) shell_ = *std::move(shell);
    has_spare_core_ = (GetAffinity(0).value_or(measured_cpus_) & measured_cpus_).empty();
    return {};
  }

  std::vector<SensorReading> Poll(int64_t max_age_ns, const StopSignal& stop) override {
    if (max_age_ns == kPollUnconditionally) vitals_limiter_ = {};
    if (IsPolledOnSpareCore() || !stop.Check().ok() ||
        !vitals_limiter_.RunIfExpired(max_age_ns, [&] { QueryVitals(stop); })) {
      return {};
    }
    const MutexLock lock(mutex_);
    return ListReadings();
  }

  std::vector<SensorReading> PollInBackground() override {
    const MutexLock lock(mutex_);
    if (!shell_) return {};
    if (!shell_->is_pending()) {
      if (NowNs() - queried_ns_ <
          (has_spare_core_ ? kSpareCoreQueryIntervalNs : kSharedCoreQueryIntervalNs)) {
        return {};
      }
      queried_ns_ = NowNs();
      submitted_queries_ = ListQueries();
      shell_->Submit(submitted_queries_);
    }
    const std::optional<std::vector<std::string>> outputs = shell_->TryReadOutputs();
    if (!outputs && shell_->is_running()) {
      if (NowNs() - queried_ns_ < kBackgroundQueryTimeoutNs) return {};
      queried_ns_ = NowNs();  // dumpsys times out a blocked query itself, so retain the shell.
    }
    // Without `outputs`, every vital is reported as missing.
    Outputs output_by_query;
    for (size_t i = 0; outputs && i < outputs->size(); ++i) {
      output_by_query[submitted_queries_[i]] = (*outputs)[i];
    }
    if (!shell_->is_running()) shell_.reset();  // Poll runs the later queries.
    ParseOutputs(std::move(output_by_query));
    return ListReadings();
  }

  std::vector<SensorReading> StopMonitoring(const StopSignal& stop) override {
    {
      const MutexLock lock(mutex_);
      shell_.reset();
    }
    if (NowNs() - monitoring_started_ns_ >= kMinHeatingDurationNs) vitals_limiter_ = {};
    return Poll(0, stop);
  }

  std::string GetStaleness(const Sensor& sensor) const override {
    const MutexLock lock(mutex_);
    const bool is_battery_temperature = sensors_[kBatteryC] && &*sensors_[kBatteryC] == &sensor;
    return is_battery_temperature && needs_battery_refresh_ && !is_battery_refreshed_
               ? "Android may update it only once a minute"
               : "";
  }

 private:
  using Outputs = std::map<std::string, std::string>;  // by query

  bool IsPolledOnSpareCore() const {
    const MutexLock lock(mutex_);
    return shell_ && has_spare_core_;
  }

  std::vector<std::string> ListQueries() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    std::vector<std::string> queries = {kThermalQuery};
    if (needs_battery_refresh_ && can_refresh_battery_) queries.emplace_back(kBatteryRefreshQuery);
    if (sensors_[kChargePercent] || sensors_[kBatteryC]) queries.emplace_back(kBatteryQuery);
    return queries;
  }

  void QueryVitals(const StopSignal& stop) {
    const auto list_queries = [this] {
      const MutexLock lock(mutex_);
      return ListQueries();
    };
    // The first output can reveal that the battery service must be refreshed.
    std::vector<std::string> completed_queries;
    for (std::vector<std::string> queries;
         (queries = list_queries()).size() > completed_queries.size();
         completed_queries = queries) {
      Outputs outputs;
      for (const std::string& query : queries) {
        const std::optional<std::string> output = RunServiceQuery(query, stop);
        has_responded_ |= output.has_value();
        outputs[query] = output.value_or("");
      }
      // An interrupted query has no readings, and does not show that the command is unsupported.
      if (!stop.Check().ok()) return;
      const MutexLock lock(mutex_);
      queried_ns_ = NowNs();
      ParseOutputs(std::move(outputs));
    }
  }

  void ParseOutputs(Outputs outputs) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (const auto refresh = outputs.find(kBatteryRefreshQuery); refresh != outputs.end()) {
      int64_t current_ua = 0;
      // An older Android version prints an error. Empty output indicates a timeout, which may be
      // temporary.
      is_battery_refreshed_ = absl::SimpleAtoi(refresh->second, &current_ua);
      can_refresh_battery_ = is_battery_refreshed_ || refresh->second.empty();
    }
    report_.vitals = {};
    ParseThermalService(outputs[kThermalQuery], &report_);
    const bool has_hal_battery = report_.vitals[kBatteryC].has_value();
    ParseBatteryService(outputs[kBatteryQuery], &report_);
    needs_battery_refresh_ = sensors_[kBatteryC] && report_.vitals[kBatteryC] && !has_hal_battery;
  }

  std::vector<SensorReading> ListReadings() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    std::vector<SensorReading> readings;
    const int64_t now_ns = NowNs();
    for (int vital = 0; vital < kVitalCount; ++vital) {
      if (sensors_[vital]) readings.push_back({&*sensors_[vital], now_ns, report_.vitals[vital]});
    }
    return readings;
  }

  // Indexed by Vital. Absent if an earlier source provides the vital. Constant during monitoring.
  std::array<std::optional<DumpsysSensor>, kVitalCount> sensors_;

  // Only the plan thread uses these members.
  CpuSet measured_cpus_;
  AndroidReport power_report_;
  QueryRateLimiter vitals_limiter_;
  QueryRateLimiter power_limiter_;
  int64_t monitoring_started_ns_ = 0;
  bool has_responded_ = false;  // any query has succeeded

  mutable Mutex mutex_;
  AndroidReport report_ ABSL_GUARDED_BY(mutex_);
  int64_t queried_ns_ ABSL_GUARDED_BY(mutex_) = 0;
  bool needs_battery_refresh_ ABSL_GUARDED_BY(mutex_) = false;
  bool can_refresh_battery_ ABSL_GUARDED_BY(mutex_) = true;
  bool is_battery_refreshed_ ABSL_GUARDED_BY(mutex_) = false;
  std::unique_ptr<DetachedShell> shell_ ABSL_GUARDED_BY(mutex_);  // set only during monitoring
  bool has_spare_core_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::string> submitted_queries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<SensorSource> CreateDumpsysSource() { return std::make_unique<DumpsysSource>(); }

}  // namespace paddock
