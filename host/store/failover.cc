#include "host/store/failover.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/domain/device_class.h"
#include "host/store/attempt_store.h"
#include "host/store/device_store.h"
#include "host/store/queue_store.h"
#include "host/store/result_store.h"
#include "host/store/stored_message.h"
#include "host/store/wall_clock.h"

namespace paddock {
namespace {

struct OfflineDevice {
  std::string reason;
  bool is_host_offline = false;
};

// Keyed by device id.
absl::StatusOr<std::map<std::string, OfflineDevice>> FindOfflineDevices(Store& store,
                                                                        int64_t timeout_ms,
                                                                        bool include_other_hosts) {
  // A host receives new tasks until kHostHeartbeatTimeoutMs after its last heartbeat. It must not
  // count as offline before then, or those tasks would be lost immediately.
  const int64_t heartbeat_cutoff_ms =
      store.now_ms() - std::max(timeout_ms, kHostHeartbeatTimeoutMs);
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query("SELECT v.id, v.host, h.seen_ms, v.absent_ms, v.hold_reason FROM devices v JOIN "
                  "hosts h ON h.id = v.host WHERE v.absent_ms <= $1 OR (h.id <> $2 AND h.seen_ms "
                  "<= $5) OR (v.hold IN ($3, $4) AND v.hold_ms <= $1)",
                  {store.now_ms() - timeout_ms, store.host(), int64_t{Device::QUARANTINED},
                   int64_t{Device::EXCLUDED}, heartbeat_cutoff_ms}));
  std::map<std::string, OfflineDevice> offline_devices;
  for (const SqlRow& row : rows) {
    const auto [device_id, host, heartbeat_ms, absent_since_ms, hold_reason] =
        row.As<std::string, std::string, int64_t, std::optional<int64_t>, std::string>();
    const bool is_remote = host != store.host();
    if (is_remote && !include_other_hosts) continue;
    OfflineDevice& offline = offline_devices[device_id];
    offline.is_host_offline = is_remote && heartbeat_ms <= heartbeat_cutoff_ms;
    const std::string cause = offline.is_host_offline ? "its host, " + host + ", stopped responding"
                                                      : "the device disconnected";
    offline.reason =
        offline.is_host_offline || absent_since_ms.has_value()
            ? fmt::format("{} and did not return within {} s", cause, timeout_ms / 1000)
            : hold_reason;
  }
  return offline_devices;
}

// Moves tasks only to devices that the job selected and that have the same device class.
absl::Status MoveTasksToPeerDevices(Store& store, const std::string& queue_id, int64_t job,
                                    const std::string& device,
                                    const std::function<bool(const std::string&)>& is_online) {
  ASSIGN_OR_RETURN(
      const std::vector<Device> job_devices,
      ParseRows<Device>(store.Query(
          "SELECT description FROM job_devices WHERE job = $1 ORDER BY device", {job})));
  const auto offline_device = std::ranges::find(job_devices, device, &Device::id);
  ASSIGN_OR_RETURN(const SqlRows held_devices,
                   store.Query("SELECT id FROM devices WHERE hold <> 0"));
  std::vector<std::string> peer_ids;
  for (const Device& other : job_devices) {
    const bool is_held = std::ranges::any_of(
        held_devices, [&](const SqlRow& row) { return row.AsScalar<std::string>() == other.id(); });
    if (offline_device != job_devices.end() && !is_held && is_online(other.id()) &&
        GetDeviceClassKey(other) == GetDeviceClassKey(*offline_device)) {
      peer_ids.push_back(other.id());
    }
  }
  if (peer_ids.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query("SELECT project, owner, priority FROM lanes WHERE id = $1", {queue_id}));
  const auto [project, user, priority] = rows[0].As<std::string, std::string, int32_t>();
  const QueueKey target_key{
      .project = project, .user = user, .priority = priority, .device_ids = peer_ids};
  ASSIGN_OR_RETURN(const QueueFront target, GetOrCreateQueue(store, target_key));
  return store.Execute(
      "UPDATE tasks SET lane = $1, device = $2 WHERE lane = $3 AND turn IS NOT NULL AND job = $4",
      {target.queue_id, peer_ids.front(), queue_id, job});
}

}  // namespace

absl::StatusOr<bool> FailOverTasks(Store& store, int64_t timeout_ms, bool include_other_hosts) {
  bool has_changes = false;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto offline_devices,
                     FindOfflineDevices(store, timeout_ms, include_other_hosts));
    if (offline_devices.empty()) return absl::OkStatus();
    // A live host finishes its own attempts.
    ASSIGN_OR_RETURN(
        const SqlRows running,
        store.Query("SELECT device, id, attempt, started_ms FROM tasks WHERE host IS NOT NULL"));
    for (const SqlRow& row : running) {
      const auto [device_id, task, attempt_number, started_ms] =
          row.As<std::string, int64_t, uint32_t, int64_t>();
      const auto offline = offline_devices.find(device_id);
      if (offline == offline_devices.end() || !offline->second.is_host_offline) continue;
      Result lost_result;
      lost_result.set_status(Result::LOST);
      lost_result.set_error(offline->second.reason);
      lost_result.set_valid(false);
      lost_result.set_attempt(attempt_number);
      lost_result.set_started_at(FormatWallClock(started_ms));
      RETURN_IF_ERROR(RequeueTask(store, {task, attempt_number}, lost_result));
      has_changes = true;
    }

    ASSIGN_OR_RETURN(
        const SqlRows queue_devices,
        store.Query("SELECT d.lane, d.device FROM lane_devices d WHERE EXISTS (SELECT 1 "
                    "FROM tasks t WHERE t.lane = d.lane AND t.turn IS NOT NULL)"));
    std::map<std::string, std::vector<std::string>> devices_by_queue;
    for (const SqlRow& row : queue_devices) {
      const auto [queue_id, device_id] = row.As<std::string, std::string>();
      devices_by_queue[queue_id].push_back(device_id);
    }
    const auto is_online = [&](const std::string& device) {
      return !offline_devices.contains(device);
    };
    for (const auto& [queue_id, devices] : devices_by_queue) {
      if (std::ranges::any_of(devices, is_online)) continue;
      const OfflineDevice& offline = offline_devices.at(devices.front());
      if (offline.is_host_offline) {
        ASSIGN_OR_RETURN(
            const SqlRows jobs,
            store.Query("SELECT DISTINCT t.job FROM tasks t JOIN jobs j ON j.number = t.job "
                        "WHERE t.lane = $1 AND t.turn IS NOT NULL AND j.movable = 1",
                        {queue_id}));
        for (const SqlRow& job : jobs) {
          RETURN_IF_ERROR(MoveTasksToPeerDevices(store, queue_id, job.AsScalar<int64_t>(),
                                                 devices.front(), is_online));
        }
      }
      // Only a health check ends a quarantine, so a health check stays queued while its device is
      // attached.
      ASSIGN_OR_RETURN(
          const SqlRows queued_jobs,
          store.Query(
              "SELECT DISTINCT t.job FROM tasks t JOIN lanes l ON l.id = t.lane JOIN devices v "
              "ON v.id = t.device WHERE t.lane = $1 AND t.turn IS NOT NULL AND (l.lease <> $2 OR "
              "v.absent_ms IS NOT NULL OR v.hold <> $3 OR $4 = 1)",
              {queue_id, std::string(kHealthLease), int64_t{Device::QUARANTINED},
               int64_t{offline.is_host_offline}}));
      for (const SqlRow& job : queued_jobs) {
        RETURN_IF_ERROR(FinishQueuedTasks(store, job.AsScalar<int64_t>(), queue_id, Result::LOST,
                                          offline.reason));
      }
      has_changes |= !queued_jobs.empty();
    }
    return absl::OkStatus();
  }));
  return has_changes;
}

}  // namespace paddock
