#pragma once

#include "host/store/store.h"

namespace paddock {

// Converts a store's rows from format 1 to format 2. The tables must already have the format 2
// schema. Gives each stored case a key, and rebuilds the series from those keys. Call it inside a
// transaction.
absl::Status MigrateRowsToFormat2(Store& store);

}  // namespace paddock
