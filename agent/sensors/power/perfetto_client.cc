#include "agent/sensors/power/perfetto_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "agent/process/process_tree.h"

namespace paddock {
namespace {

constexpr uint32_t kPerfettoPollIntervalMs = 100;
// Holds ten minutes of samples from 32 rails, which is Perfetto's maximum number of rails.
constexpr uint32_t kTraceBufferKib = 4096;
constexpr int64_t kPerfettoExitTimeoutNs = 4 * kNsPerS;
// The data source writes its first packets when it starts.
constexpr int64_t kSupportTraceDurationNs = 200 * kNsPerMs;
constexpr int64_t kSupportCacheDurationNs = 60 * kNsPerS;

// The binary format, unlike the text format, lets an old Perfetto skip unknown values.
std::string SerializeTraceConfig(const PerfettoSession::Options& options) {
  perfetto::TraceConfig config;
  config.set_duration_ms(
      static_cast<uint32_t>(std::clamp<int64_t>(options.max_duration_ns / kNsPerMs, 1, INT32_MAX)));
  perfetto::TraceConfig::Buffer* buffer = config.add_buffers();
  buffer->set_size_kb(kTraceBufferKib);
  // A ring buffer would overwrite the names of the rails.
  buffer->set_fill_policy(perfetto::TraceConfig::Buffer::DISCARD);
  perfetto::TraceConfig::DataSourceConfig* source = config.add_data_sources()->mutable_config();
  source->set_name("android.power");
  perfetto::AndroidPowerConfig* power = source->mutable_android_power_config();
  power->set_battery_poll_ms(kPerfettoPollIntervalMs);
  power->set_collect_power_rails(options.records_rails);
  if (options.records_battery) {
    power->add_battery_counters(perfetto::AndroidPowerConfig::BATTERY_COUNTER_CURRENT);
    power->add_battery_counters(perfetto::AndroidPowerConfig::BATTERY_COUNTER_VOLTAGE);
  }
  return config.SerializeAsString();
}

absl::StatusOr<PerfettoPowerProbe::Support> RecordSupportTrace() {
  ASSIGN_OR_RETURN(const auto session,
                   PerfettoSession::Start({.records_rails = true,
                                           .records_battery = true,
                                           .max_duration_ns = kSupportTraceDurationNs}));
  ASSIGN_OR_RETURN(const perfetto::Trace trace, session->WaitAndReadTrace());
  PerfettoPowerProbe::Support support;
  for (const perfetto::TracePacket& packet : trace.packet()) {
    support.has_rails |= !packet.power_rails().energy_data().empty();
    support.has_battery_current |= packet.battery().has_current_ua();
  }
  return support;
}

}  // namespace

absl::StatusOr<std::unique_ptr<PerfettoSession>> PerfettoSession::Start(const Options& options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Child> child,
                   Child::Start({.arguments = {"perfetto", "-c", "-", "-o", "-"},
                                 .output_head_and_tail_bytes = size_t{kTraceBufferKib} << 10,
                                 .input = SerializeTraceConfig(options)}));
  return std::unique_ptr<PerfettoSession>(new PerfettoSession(std::move(child)));
}

PerfettoSession::PerfettoSession(std::unique_ptr<Child> child) : child_(std::move(child)) {
  SetExemptProcess(child_->pid());
}

PerfettoSession::~PerfettoSession() {
  if (child_->pid() != 0) {
    RequestExit();
    WaitForExit().IgnoreError();
  }
  SetExemptProcess(0);
}

// SELinux allows the shell to send `perfetto` SIGTERM, but not SIGKILL.
void PerfettoSession::RequestExit() { kill(child_->pid(), SIGTERM); }

absl::Status PerfettoSession::WaitForExit() {
  const StopSignal timeout(kPerfettoExitTimeoutNs,
                           absl::DeadlineExceededError(fmt::format(
                               "perfetto did not finish its trace within {} s: restart the device",
                               kPerfettoExitTimeoutNs / kNsPerS)));
  return child_->Wait(timeout);
}

absl::StatusOr<perfetto::Trace> PerfettoSession::StopAndReadTrace() {
  RequestExit();
  return WaitAndReadTrace();
}

absl::StatusOr<perfetto::Trace> PerfettoSession::WaitAndReadTrace() {
  RETURN_IF_ERROR(WaitForExit());
  const ChildExit exit = child_->Reap();
  if (exit.code != 0) {
    return absl::UnavailableError(fmt::format(
        "perfetto {} ({}): check that the tracing service runs; on Android 9 and 10, run `adb "
        "shell setprop persist.traced.enable 1`",
        exit.Describe(), child_->err().GetLastLines()));
  }
  perfetto::Trace trace;
  if (child_->out().is_truncated() || !trace.ParseFromString(child_->out().GetText())) {
    return absl::DataLossError("the output of perfetto is not a valid trace: restart the device");
  }
  return trace;
}

absl::StatusOr<PerfettoPowerProbe::Support> PerfettoPowerProbe::GetSupport() {
  if (NowNs() >= expiry_ns_) {
    support_ = RecordSupportTrace();
    expiry_ns_ = NowNs() + kSupportCacheDurationNs;
  }
  return support_;
}

}  // namespace paddock
