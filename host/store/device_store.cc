#include "host/store/device_store.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <set>

#include "host/store/queue_store.h"
#include "host/store/stored_message.h"
#include "host/store/wall_clock.h"

namespace paddock {
namespace {

constexpr int64_t kFailuresForQuarantine = 3;

// The statement that includes this condition must bind kHealthLease to $6.
constexpr const char* kHasRunnableTasksSql =
    "(EXISTS (SELECT 1 FROM tasks t WHERE t.device = devices.id AND t.host IS NOT NULL) OR EXISTS "
    "(SELECT 1 FROM lane_devices d JOIN lanes l ON l.id = d.lane WHERE d.device = devices.id AND "
    "(devices.hold = 0 OR l.lease = $6) AND EXISTS (SELECT 1 FROM tasks t WHERE t.lane = d.lane "
    "AND t.turn IS NOT NULL)))";

struct StoredDeviceState {
  int64_t hold = 0;
  std::string hold_reason;
  std::string tags;
  int64_t lease_until_ms = 0;
  std::string lease_bytes;
};

absl::Status ApplyStoredDeviceState(const StoredDeviceState& state, int64_t now_ms,
                                    Device* device) {
  const auto& [hold, hold_reason, tags, lease_until_ms, lease_bytes] = state;
  if (hold != 0 && device->state() == Device::READY) {
    device->set_state(static_cast<Device::State>(hold));
    device->set_problem(hold_reason);
  }
  SetTagsFromColumn(tags, device);
  if (lease_until_ms <= now_ms) return absl::OkStatus();
  Lease lease;
  RETURN_IF_ERROR(ParseStoredMessage(lease_bytes, &lease));
  device->set_leased(fmt::format("leased by {} until {}", lease.user(), lease.expires_at()));
  return absl::OkStatus();
}

}  // namespace

void SetTagsFromColumn(const std::string& column, Device* device) {
  device->clear_tags();
  for (const absl::string_view tag : absl::StrSplit(column, ' ', absl::SkipEmpty())) {
    device->add_tags(std::string(tag));
  }
}

absl::Status RegisterHost(Store& store) {
  return store.Transact([&] {
    RETURN_IF_ERROR(MarkHostAlive(store));
    return store.Execute("UPDATE devices SET absent_ms = $1 WHERE host = $2",
                         {store.now_ms(), store.host()});
  });
}

absl::Status MarkHostAlive(Store& store) {
  return store.Transact([&] {
    return store.Execute(
        "INSERT INTO hosts VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET seen_ms = $2",
        {store.host(), store.now_ms()});
  });
}

absl::Status MarkPresent(Store& store, const Device& device) {
  Device description = device;
  description.set_state(Device::READY);
  description.clear_problem();
  description.clear_leased();
  description.clear_tags();
  return store.Transact([&] {
    return store.Execute(
        "INSERT INTO devices (id, host, probed_ms, description) VALUES ($1, $2, $3, $4) ON "
        "CONFLICT (id) DO UPDATE SET host = $2, absent_ms = NULL, description = $4 WHERE "
        "devices.absent_ms IS NOT NULL OR (devices.host = $2 AND devices.description <> $4) OR "
        "(devices.host <> $2 AND (SELECT seen_ms FROM hosts WHERE id = devices.host) < $5)",
        {device.id(), store.host(), store.now_ms(), Blob{description.SerializeAsString()},
         store.now_ms() - kHostHeartbeatTimeoutMs});
  });
}

absl::Status PublishDevices(Store& store, const std::vector<Device>& ready_devices) {
  return store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(
        const SqlRows rows,
        store.Query("SELECT id, description FROM devices WHERE host = $1 AND absent_ms IS NULL",
                    {store.host()}));
    std::map<std::string, std::string> stored_descriptions;
    for (const SqlRow& row : rows) {
      auto [id, description] = row.As<std::string, std::string>();
      stored_descriptions[id] = std::move(description);
    }
    std::set<std::string> seen_ids;
    for (const Device& device : ready_devices) {
      if (!seen_ids.insert(device.id()).second) continue;
      const auto stored = stored_descriptions.extract(device.id());
      if (stored && stored.mapped() == device.SerializeAsString()) continue;
      RETURN_IF_ERROR(MarkPresent(store, device));
    }
    for (const auto& [id, description] : stored_descriptions) {
      RETURN_IF_ERROR(
          store.Execute("UPDATE devices SET absent_ms = $1 WHERE id = $2", {store.now_ms(), id}));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<Device>> MergeStoredDeviceState(Store& store,
                                                           std::vector<Device> devices) {
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(
        const SqlRows rows,
        store.Query("SELECT hold, hold_reason, tags, lease_until_ms, lease, v.id, v.host <> $1 AND "
                    "v.absent_ms IS NULL AND h.seen_ms > $2, description FROM devices v JOIN hosts "
                    "h ON h.id = v.host WHERE v.host <> $1 OR hold <> 0 OR tags <> '' OR "
                    "lease_until_ms > $2 ORDER BY v.host, v.id",
                    {store.host(), store.now_ms() - kHostHeartbeatTimeoutMs}));
    std::multimap<std::string, size_t> index_by_id;
    for (size_t i = 0; i < devices.size(); ++i) index_by_id.emplace(devices[i].id(), i);
    for (const SqlRow& row : rows) {
      const auto [hold, hold_reason, tags, lease_until_ms, lease, device_id, is_remote,
                  description] = row.As<int64_t, std::string, std::string, int64_t, std::string,
                                        std::string, bool, std::string>();
      const StoredDeviceState state{hold, hold_reason, tags, lease_until_ms, lease};
      if (is_remote) {
        Device remote;
        RETURN_IF_ERROR(ParseStoredMessage(description, &remote));
        if (remote.serial() == "local") continue;  // "local" refers only to this host.
        if (!index_by_id.contains(remote.id())) {
          index_by_id.emplace(remote.id(), devices.size());
          devices.emplace_back();
        }
        devices[index_by_id.find(remote.id())->second] = std::move(remote);
      }
      for (auto [entry, end] = index_by_id.equal_range(device_id); entry != end; ++entry) {
        RETURN_IF_ERROR(ApplyStoredDeviceState(state, store.now_ms(), &devices[entry->second]));
      }
    }
    return absl::OkStatus();
  }));
  return devices;
}

absl::StatusOr<std::map<std::string, RunningCase>> ListRunningCases(Store& store) {
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("SELECT t.device, j.id, j.project, c.spec FROM tasks t CROSS JOIN "
                               "jobs j CROSS JOIN cases c WHERE t.host IS NOT NULL AND j.number = "
                               "t.job AND c.job = t.job AND c.case_index = t.case_index"));
  std::map<std::string, RunningCase> running;
  for (const SqlRow& row : rows) {
    const auto [device_id, job_id, project, spec_bytes] =
        row.As<std::string, std::string, std::string, std::string>();
    Case spec;
    RETURN_IF_ERROR(ParseStoredMessage(spec_bytes, &spec));
    running[device_id] = {job_id, project, spec.name()};
  }
  return running;
}

absl::StatusOr<std::vector<Activity>> ListJobActivities(Store& store, const std::string& job_id) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query("SELECT hold, hold_reason, tags, lease_until_ms, lease, v.description, "
                  "v.absent_ms IS NOT NULL OR (h.id <> $2 AND h.seen_ms < $3) FROM devices v JOIN "
                  "hosts h ON h.id = v.host WHERE v.id IN (SELECT device FROM tasks WHERE job = "
                  "(SELECT number FROM jobs WHERE id = $1) AND result_number IS NULL)",
                  {job_id, store.host(), GetWallClockMs() - kHostHeartbeatTimeoutMs}));
  ASSIGN_OR_RETURN(const auto running, ListRunningCases(store));
  std::vector<Activity> activities;
  for (const SqlRow& row : rows) {
    const auto [hold, hold_reason, tags, lease_until_ms, lease, description, is_offline] =
        row.As<int64_t, std::string, std::string, int64_t, std::string, std::string, bool>();
    const StoredDeviceState state{hold, hold_reason, tags, lease_until_ms, lease};
    Device device;
    RETURN_IF_ERROR(ParseStoredMessage(description, &device));
    RETURN_IF_ERROR(ApplyStoredDeviceState(state, GetWallClockMs(), &device));
    Activity& activity = activities.emplace_back();
    activity.set_serial(device.serial());
    activity.set_model(device.model());
    activity.set_phase(Activity::WAITING);
    const auto running_case = running.find(device.id());
    if (is_offline) {
      activity.set_detail("the device has disconnected");
    } else if (running_case != running.end() && running_case->second.job == job_id) {
      activity.set_phase(Activity::RUNNING);
      activity.set_case_name(running_case->second.case_name);
    } else if (running_case != running.end()) {
      activity.set_detail("the device is running another job");
    } else {
      activity.set_detail(device.leased().empty() ? device.problem() : device.leased());
    }
  }
  return activities;
}

absl::Status SetHold(Store& store, const std::string& device_id, Device::State hold,
                     const std::string& reason) {
  return store.Transact([&] {
    return store.Execute(
        "UPDATE devices SET hold = $1, hold_ms = $2, hold_reason = $3, failures = 0, probed_ms = "
        "$2 WHERE id = $4",
        {int64_t{hold == Device::READY ? 0 : hold}, store.now_ms(), reason, device_id});
  });
}

absl::Status SetTags(Store& store, const std::string& device_id,
                     const std::vector<std::string>& tags) {
  return store.Execute("UPDATE devices SET tags = $1 WHERE id = $2",
                       {absl::StrJoin(tags, " "), device_id});
}

absl::StatusOr<bool> RecordDeviceFailure(Store& store, const Attempt& attempt,
                                         const std::string& error) {
  // Repeated failures of one task count as one failure, because the case may be the cause.
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("UPDATE devices SET failures = failures + 1, failed_task = $1 WHERE "
                               "id = $2 AND failed_task <> $1 AND hold = 0 RETURNING failures",
                               {attempt.key.task, attempt.device.id()}));
  if (rows.empty() || rows[0].AsScalar<int64_t>() < kFailuresForQuarantine) return false;
  RETURN_IF_ERROR(SetHold(
      store, attempt.device.id(), Device::QUARANTINED,
      fmt::format("quarantined until a probe passes, after {} failures in a row. The last: {}",
                  kFailuresForQuarantine, error)));
  return true;
}

absl::Status RecordDeviceSuccess(Store& store, const Attempt& attempt) {
  if (attempt.spec.probe()) {
    RETURN_IF_ERROR(store.Execute("UPDATE devices SET hold = 0 WHERE id = $1 AND hold = $2",
                                  {attempt.device.id(), int64_t{Device::QUARANTINED}}));
  }
  return store.Execute("UPDATE devices SET failures = 0 WHERE id = $1 AND failures > 0",
                       {attempt.device.id()});
}

absl::StatusOr<std::vector<Device>> ClaimDevicesDueForProbe(Store& store,
                                                            int64_t healthy_interval_ms,
                                                            int64_t quarantined_interval_ms) {
  std::vector<Device> devices;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    const int64_t now_ms = store.now_ms();
    ASSIGN_OR_RETURN(
        devices,
        ParseRows<Device>(store.Query(
            fmt::format("UPDATE devices SET probed_ms = $1 WHERE host = $2 AND absent_ms IS NULL "
                        "AND lease_until_ms <= $1 AND ((hold = 0 AND probed_ms < $3) OR (hold = $4 "
                        "AND probed_ms < $5)) AND NOT {} RETURNING description",
                        kHasRunnableTasksSql),
            {now_ms, store.host(), healthy_interval_ms == 0 ? 0 : now_ms - healthy_interval_ms,
             int64_t{Device::QUARANTINED}, now_ms - quarantined_interval_ms,
             std::string(kHealthLease)})));
    return absl::OkStatus();
  }));
  return devices;
}

}  // namespace paddock
