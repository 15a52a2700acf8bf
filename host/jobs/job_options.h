// Validates options that have an effect only in combination with others. Such an option must apply
// to at least one case of a job. It may be unused in other cases, as in a sweep or on one side of a
// comparison.
#pragma once

#include <functional>
#include <span>

#include "common/base/status.h"
#include "host/model/case_resolution.h"
#include "proto/case.pb.h"

namespace paddock {

// Returns whether an uploaded dataset contains an image.
using DatasetImageCheck = std::function<absl::StatusOr<bool>(const FileRef&)>;

// Fails if an option applies to none of `cases`. Otherwise clears the accelerator options of the
// cases that run on the CPU, so that they do not affect those cases' keys. `has_baseline` is true
// if each case will be compared with a stored result.
absl::Status ResolveJobOptions(std::span<Case> cases, bool has_baseline,
                               const FileHeadReader& read_head,
                               const DatasetImageCheck& contains_image);

}  // namespace paddock
