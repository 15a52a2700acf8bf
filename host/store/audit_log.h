// The append-only log of state-changing user requests.
#pragma once

#include "host/store/store.h"
#include "proto/lab.pb.h"

namespace paddock {

absl::Status AddAuditEntry(Store& store, const AuditLog::Entry& entry);
// Returns up to `limit` entries, newest first.
absl::StatusOr<std::vector<AuditLog::Entry>> ReadAudit(Store& store, uint32_t limit);

}  // namespace paddock
