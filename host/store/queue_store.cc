// Selects each device's next task. A device serves the queue with the highest priority. Among
// queues of equal priority, it serves the one whose fair-share group has used the least device
// time. The cost of this selection is independent of the number of queued tasks. In the schema,
// `lanes` are queues, `shares` are fair-share groups and `turn` is a queue position.
#include "host/store/queue_store.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "host/store/short_digest.h"
#include "host/store/stored_message.h"

namespace paddock {
namespace {

// Switching projects clears the device's cache, so the current project gets this much extra time.
constexpr int64_t kProjectSwitchPenaltyMs = 10'000;

struct PendingQueue {
  std::string id;
  std::string project;
  std::string fair_share_group;
  std::string lease;
  int64_t priority = 0;
  int64_t used_ms = 0;
  int64_t next_task = 0;
};

absl::StatusOr<std::vector<PendingQueue>> ListPendingQueues(Store& store,
                                                            const std::string& device_id) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query("SELECT l.id, l.project, l.share, l.lease, l.priority, s.used_ms, (SELECT t.id "
                  "FROM tasks t WHERE t.lane = l.id AND t.turn IS NOT NULL ORDER BY t.turn, t.id "
                  "LIMIT 1) FROM lane_devices d JOIN lanes l ON l.id = d.lane LEFT JOIN shares s "
                  "ON s.device = d.device AND s.share = l.share WHERE d.device = $1",
                  {device_id}));
  std::vector<PendingQueue> queues;
  for (const SqlRow& row : rows) {
    const auto [id, project, fair_share_group, lease, priority, used_ms, next_task] =
        row.As<std::string, std::string, std::string, std::string, int64_t, int64_t,
               std::optional<int64_t>>();
    if (next_task) {
      queues.push_back({id, project, fair_share_group, lease, priority, used_ms, *next_task});
    }
  }
  return queues;
}

// When a group becomes active, its usage is set to the minimum usage of the active groups. Its idle
// time and its earlier usage therefore have no effect.
absl::Status ActivateFairShareGroup(Store& store, const std::string& device_id,
                                    const std::string& fair_share_group, int64_t priority) {
  ASSIGN_OR_RETURN(std::vector<PendingQueue> queues, ListPendingQueues(store, device_id));
  if (queues.empty()) return store.Execute("DELETE FROM shares WHERE device = $1", {device_id});
  std::erase_if(queues, [&](const PendingQueue& queue) { return queue.priority != priority; });
  if (queues.empty() ||
      std::ranges::contains(queues, fair_share_group, &PendingQueue::fair_share_group)) {
    return absl::OkStatus();
  }
  return store.Execute(
      "INSERT INTO shares VALUES ($1, $2, $3) ON CONFLICT (device, share) DO UPDATE SET used_ms = "
      "$3",
      {device_id, fair_share_group,
       std::ranges::min(queues, {}, &PendingQueue::used_ms).used_ms - 1});
}

// Whether the queue has another device that is present and not on hold.
absl::StatusOr<bool> HasOtherDevice(Store& store, const std::string& queue_id,
                                    const std::string& device_id) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query("SELECT 1 FROM lane_devices d JOIN devices v ON v.id = d.device WHERE d.lane = "
                  "$1 AND d.device <> $2 AND v.absent_ms IS NULL AND v.hold = 0 LIMIT 1",
                  {queue_id, device_id}));
  return !rows.empty();
}

}  // namespace

absl::StatusOr<QueueFront> GetOrCreateQueue(Store& store, const QueueKey& key) {
  const std::string fair_share_group =
      ComputeShortDigest(fmt::format("{}\n{}\n{}", key.project, key.user, key.priority));
  const std::string id = ComputeShortDigest(
      fmt::format("{}\n{}\n{}", fair_share_group, key.lease, absl::StrJoin(key.device_ids, " ")));
  RETURN_IF_ERROR(
      store.Execute("INSERT INTO lanes VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
                    {id, key.project, key.user, key.priority, key.lease, fair_share_group}));
  for (const std::string& device : key.device_ids) {
    RETURN_IF_ERROR(ActivateFairShareGroup(store, device, fair_share_group, key.priority));
    RETURN_IF_ERROR(store.Execute("INSERT INTO lane_devices VALUES ($1, $2) ON CONFLICT DO NOTHING",
                                  {device, id}));
  }
  // New tasks start at the front position, so that a user's jobs interleave and a short job does
  // not wait for a long one.
  ASSIGN_OR_RETURN(
      const SqlRows front,
      store.Query("SELECT MIN(turn) FROM tasks WHERE lane = $1 AND turn IS NOT NULL", {id}));
  return QueueFront{id, front[0].AsScalar<int64_t>()};
}

absl::StatusOr<std::vector<Device>> ListDevicesWithTasks(Store& store) {
  return ParseRows<Device>(store.Query(
      "SELECT v.description FROM (SELECT device FROM tasks WHERE host IS NOT NULL UNION "
      "SELECT d.device FROM lanes l JOIN lane_devices d ON d.lane = l.id WHERE EXISTS "
      "(SELECT 1 FROM tasks t WHERE t.lane = l.id AND t.turn IS NOT NULL)) w CROSS JOIN "
      "devices v WHERE v.id = w.device AND v.host = $1",
      {store.host()}));
}

absl::StatusOr<std::vector<std::string>> ListLocalCancelledJobs(Store& store) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query("SELECT DISTINCT j.id FROM tasks t CROSS JOIN jobs j WHERE t.host IS NOT "
                  "NULL AND t.host = $1 AND j.number = t.job AND j.cancelled = 1",
                  {store.host()}));
  std::vector<std::string> ids;
  for (const SqlRow& row : rows) ids.push_back(row.AsScalar<std::string>());
  return ids;
}

absl::StatusOr<std::optional<Attempt>> DequeueAttempt(Store& store, const std::string& device_id,
                                                      const DequeueOptions& options) {
  std::optional<Attempt> attempt;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(
        const SqlRows device,
        store.Query("SELECT hold, CASE WHEN lease_until_ms > $3 THEN lease_id ELSE '' END "
                    "FROM devices WHERE id = $1 AND host = $2",
                    {device_id, store.host(), store.now_ms()}));
    if (device.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(attempt, ClaimOpenAttempt(store, device_id));
    const auto [hold, lease] = device[0].As<int64_t, std::string>();
    if (attempt || !options.may_start || hold == Device::EXCLUDED) return absl::OkStatus();

    ASSIGN_OR_RETURN(std::vector<PendingQueue> queues, ListPendingQueues(store, device_id));
    std::erase_if(queues, [&](const PendingQueue& queue) {
      return (!lease.empty() && queue.lease != lease) ||
             (hold == Device::QUARANTINED && queue.lease != kHealthLease);
    });
    // A drained device skips the queues that another device can serve.
    for (auto queue = queues.begin(); hold == Device::DRAINED && queue != queues.end();) {
      ASSIGN_OR_RETURN(const bool has_other_device, HasOtherDevice(store, queue->id, device_id));
      queue = has_other_device ? queues.erase(queue) : queue + 1;
    }
    if (queues.empty()) return absl::OkStatus();
    const PendingQueue selected = std::ranges::min(queues, {}, [&](const PendingQueue& queue) {
      const int64_t grace_ms = queue.project == options.last_project ? kProjectSwitchPenaltyMs : 0;
      // Round-robin among the queues of one user.
      return std::tuple(-queue.priority, queue.used_ms - grace_ms,
                        queue.id <= options.last_queue_id, queue.id);
    });
    RETURN_IF_ERROR(store.Execute(
        "UPDATE tasks SET turn = NULL, device = $1, host = $2, attempt = attempt + 1, "
        "started_ms = $3 WHERE id = $4",
        {device_id, store.host(), store.now_ms(), selected.next_task}));
    ASSIGN_OR_RETURN(attempt, ClaimOpenAttempt(store, device_id));
    if (!attempt) {
      return absl::DataLossError(
          fmt::format("the case of queued task {} is missing from the store", selected.next_task));
    }
    attempt->fair_share_group = selected.fair_share_group;
    attempt->is_contended = std::ranges::any_of(queues, [&](const PendingQueue& queue) {
      return queue.priority == selected.priority &&
             queue.fair_share_group != selected.fair_share_group;
    });
    return absl::OkStatus();
  }));
  return attempt;
}

absl::Status RecordDeviceUsage(Store& store, const Attempt& attempt) {
  if (!attempt.is_contended) return absl::OkStatus();
  return store.Transact([&] {
    return store.Execute(
        "INSERT INTO shares VALUES ($1, $2, $3) ON CONFLICT (device, share) DO UPDATE SET used_ms "
        "= shares.used_ms + $3",
        {attempt.device.id(), attempt.fair_share_group,
         std::max<int64_t>(store.now_ms() - attempt.started_ms, 1)});
  });
}

absl::StatusOr<bool> CanRunOnOtherDevice(Store& store, const Attempt& attempt) {
  return HasOtherDevice(store, attempt.queue_id, attempt.device.id());
}

}  // namespace paddock
