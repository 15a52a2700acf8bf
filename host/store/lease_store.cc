#include "host/store/lease_store.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "host/store/device_store.h"
#include "host/store/stored_message.h"
#include "host/store/wall_clock.h"

namespace paddock {
namespace {

absl::Status WriteLease(Store& store, int64_t duration_ms, Lease* lease) {
  const int64_t until_ms = store.now_ms() + duration_ms;
  lease->set_expires_at(FormatWallClock(until_ms));
  store.SyncAtCommit();
  return store.Execute(
      "UPDATE devices SET lease_id = $1, lease_until_ms = $2, lease = $3 WHERE id = $4",
      {lease->id(), until_ms, Blob{lease->SerializeAsString()}, lease->device_id()});
}

}  // namespace

absl::StatusOr<std::vector<Lease>> ListLeases(Store& store) {
  std::vector<Lease> leases;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(leases, ParseRows<Lease>(store.Query(
                                 "SELECT lease FROM devices WHERE lease_until_ms > $1 ORDER BY id",
                                 {store.now_ms()})));
    ASSIGN_OR_RETURN(const auto running, ListRunningCases(store));
    for (Lease& lease : leases) lease.set_busy(running.contains(lease.device_id()));
    return absl::OkStatus();
  }));
  return leases;
}

absl::StatusOr<Lease> FindLease(Store& store, const std::string& id) {
  ASSIGN_OR_RETURN(const std::vector<Lease> leases, ListLeases(store));
  const auto found = std::ranges::find(leases, id, &Lease::id);
  if (found != leases.end()) return *found;
  return absl::NotFoundError(fmt::format(
      "there is no lease \"{}\": it may have expired; paddock lease --list shows the others", id));
}

absl::StatusOr<std::optional<Lease>> AcquireLease(Store& store, const std::vector<Device>& devices,
                                                  Lease lease, int64_t duration_ms) {
  const Device* selected = nullptr;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<Lease> active_leases, ListLeases(store));
    ASSIGN_OR_RETURN(const auto running, ListRunningCases(store));
    for (const Device& device : devices) {
      if (std::ranges::contains(active_leases, device.id(), &Lease::device_id)) continue;
      const bool is_idle = !running.contains(device.id());
      if (selected == nullptr || is_idle) selected = &device;
      if (is_idle) break;
    }
    if (selected == nullptr) return absl::OkStatus();
    if (selected->host() == store.host()) RETURN_IF_ERROR(MarkPresent(store, *selected));
    lease.set_id(GenerateRandomHex(6));
    lease.set_device_id(selected->id());
    lease.set_serial(selected->serial());
    lease.set_model(selected->model());
    lease.set_busy(running.contains(selected->id()));
    return WriteLease(store, duration_ms, &lease);
  }));
  return selected == nullptr ? std::nullopt : std::optional(lease);
}

absl::StatusOr<Lease> RenewLease(Store& store, const std::string& id, int64_t duration_ms) {
  Lease lease;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(lease, FindLease(store, id));
    return WriteLease(store, duration_ms, &lease);
  }));
  return lease;
}

}  // namespace paddock
