// Checks a model's outputs and its delegation to an accelerator. docs/correctness.md has the rules.
#pragma once

#include <string>
#include <vector>

#include "common/base/status.h"
#include "host/domain/class_labels.h"
#include "proto/agent.pb.h"

namespace paddock {

// Adds WRONG_OUTPUT for each failed check. Fails if the runner did not perform a check that `spec`
// requests.
absl::Status CheckOutputs(const Case& spec, const Event::Outputs& outputs, Result* result);

// Sets Delegation.share. If delegation is incomplete, adds FALLBACK or PARTIAL_DELEGATION, or marks
// `result` SKIPPED.
void CheckDelegation(const Case& spec, Result* result);

// Computes the top-1 and top-5 fractions and the top-1 interval from the counts.
absl::Status SummarizeAccuracy(Accuracy* accuracy);

// Sets the labels of the top classes. If the labels do not match the model's class count, marks
// `result` FAILED, because labels and dataset classes would be misaligned.
void SetClassLabels(const Case& spec, const absl::StatusOr<ClassLabels>& labels, Result* result);

}  // namespace paddock
