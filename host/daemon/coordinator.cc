#include "host/daemon/coordinator.h"

#include <algorithm>
#include <utility>

#include "common/base/clock.h"
#include "host/daemon/periodic.h"
#include "host/store/device_store.h"
#include "host/store/failover.h"
#include "host/store/queue_store.h"

namespace paddock {
namespace {

constexpr std::chrono::milliseconds kTickInterval(250);
constexpr uint64_t kTicksPerSecond = 4;
constexpr int64_t kMaxHeartbeatIntervalMs = 3000;

}  // namespace

void Coordinator::Run() {
  RunPeriodically(kTickInterval, [this](uint64_t tick) { return RunOnce(tick); });
}

absl::Status Coordinator::RunOnce(uint64_t tick) {
  const bool is_whole_second = tick % kTicksPerSecond == 0;
  if (is_whole_second && config_.is_multi_host()) {
    RETURN_IF_ERROR(MarkHostAlive(store_));
    const int64_t now_ms = NowNs() / kNsPerMs;
    if (now_ms - std::exchange(last_heartbeat_ms_, now_ms) > kMaxHeartbeatIntervalMs)
      stable_since_ms_ = now_ms;
  }

  // Publish the devices every 10 s even if no state has changed, because their vitals change.
  uint64_t change_count = tick % (10 * kTicksPerSecond) == 0 ? UINT64_MAX : seen_change_count_;
  if (auto snapshot = loop_.Call(fleet_.GetSnapshotIfChanged(&change_count))) {
    std::erase_if(snapshot->devices,
                  [](const Device& device) { return device.state() != Device::READY; });
    RETURN_IF_ERROR(PublishDevices(store_, snapshot->devices));
    seen_change_count_ = change_count;
  }

  ASSIGN_OR_RETURN(const std::vector<Device> devices, ListDevicesWithTasks(store_));
  if (!devices.empty()) {
    if (tick % (2 * kTicksPerSecond) == 0) {
      loop_.Spawn(fleet_.EnsureTransportsStarted(devices));
    }
    loop_.Spawn(scheduler_.Wake(devices));
    ASSIGN_OR_RETURN(const std::vector<std::string> cancelled_job_ids,
                     ListLocalCancelledJobs(store_));
    for (const std::string& job : cancelled_job_ids) loop_.Spawn(scheduler_.Cancel(job));
  }
  if (!is_whole_second) return absl::OkStatus();

  // After a gap in this host's heartbeats, delay failover of other hosts until they have had time
  // to send their own heartbeats.
  const int64_t reconnect_timeout_ms = std::chrono::milliseconds(config_.reconnect_timeout).count();
  bool has_changed_tasks = false;
  RETURN_IF_ERROR(store_.Transact([&]() -> absl::Status {
    // Evaluate inside the transaction, because acquiring the write lock can take a long time.
    const int64_t now_ms = NowNs() / kNsPerMs;
    const bool heartbeat_is_stable =
        now_ms - last_heartbeat_ms_ <= kMaxHeartbeatIntervalMs &&
        now_ms - stable_since_ms_ > std::min(reconnect_timeout_ms, kHostHeartbeatTimeoutMs);
    ASSIGN_OR_RETURN(has_changed_tasks,
                     FailOverTasks(store_, reconnect_timeout_ms,
                                   heartbeat_is_stable || !config_.is_multi_host()));
    return absl::OkStatus();
  }));
  if (has_changed_tasks) activity_tracker_.NotifyJobFinished();
  return absl::OkStatus();
}

}  // namespace paddock
