#pragma once

#include <functional>

#include "host/store/sql/database.h"

namespace paddock {

// Migrates the schema to the current format, inside the caller's transaction. Rejects a newer
// format. `migrate_rows` is called with each new format, after the statements that create its
// tables.
absl::Status Migrate(Database* database, const std::function<absl::Status(size_t)>& migrate_rows);

}  // namespace paddock
