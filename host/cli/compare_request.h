// Builds the daemon requests of `paddock compare`.
#pragma once

#include <optional>

#include "host/cli/command.h"
#include "host/suite/local_job.h"

namespace paddock::cli {

// Whether the operands are job references rather than files or commands.
bool IsStoredJobComparison(const Arguments& arguments);
absl::StatusOr<CompareJobsRequest> BuildStoredComparisonRequest(const Arguments& arguments);

// Appends a line to `notes` for each case that exists on only one side.
absl::StatusOr<LocalJob> BuildComparisonJob(const Arguments& arguments,
                                            std::vector<std::string>& notes);

// Returns --threshold as a fraction, or nullopt if it is absent.
absl::StatusOr<std::optional<double>> ParseThreshold(const Arguments& arguments);

}  // namespace paddock::cli
