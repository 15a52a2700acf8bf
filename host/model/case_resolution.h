// Resolves a case against its model. The CLI does this before it uploads anything, and the daemon
// does it at admission. docs/models.md has the rules.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "host/model/model_cache.h"
#include "proto/case.pb.h"

namespace paddock {

// Returns the first kMaxNpyHeaderBytes of a file.
using FileHeadReader = std::function<absl::StatusOr<std::string>(const FileRef&)>;

// Returns every problem of `spec`, each with its remedy. If there are no problems, completes the
// case: adds every dynamic input to `shapes`, sets `input_ranges`, and sets the fields of `key`
// that depend on the model. Idempotent. The size of each FileRef in the case must be set.
std::vector<std::string> ResolveModelCase(const ModelOrError& model,
                                          const FileHeadReader& read_head, Case* spec);

// Returns OK if `problems` is empty. Otherwise returns INVALID_ARGUMENT with one line for each
// problem, and limits the message to about `max_bytes`.
absl::Status ConvertProblemsToStatus(const std::vector<std::string>& problems, size_t max_bytes);

}  // namespace paddock
