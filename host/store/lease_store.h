// Stores the leases of devices. An operation on an expired lease returns NOT_FOUND.
#pragma once

#include <optional>

#include "host/store/store.h"
#include "proto/lab.pb.h"

namespace paddock {

// Leases the first unleased device of `devices`, preferring an idle one. Returns nullopt if all are
// leased.
absl::StatusOr<std::optional<Lease>> AcquireLease(Store& store, const std::vector<Device>& devices,
                                                  Lease lease, int64_t duration_ms);
absl::StatusOr<Lease> FindLease(Store& store, const std::string& id);
// A `duration_ms` of 0 releases the lease.
absl::StatusOr<Lease> RenewLease(Store& store, const std::string& id, int64_t duration_ms);
absl::StatusOr<std::vector<Lease>> ListLeases(Store& store);

}  // namespace paddock
