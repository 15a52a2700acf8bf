#include "host/store/audit_log.h"

#include "host/store/stored_message.h"

namespace paddock {

absl::Status AddAuditEntry(Store& store, const AuditLog::Entry& entry) {
  return store.Execute("INSERT INTO audit (entry) VALUES ($1)", {Blob{entry.SerializeAsString()}});
}

absl::StatusOr<std::vector<AuditLog::Entry>> ReadAudit(Store& store, uint32_t limit) {
  return ParseRows<AuditLog::Entry>(
      store.Query("SELECT entry FROM audit ORDER BY number DESC LIMIT $1", {limit}));
}

}  // namespace paddock
