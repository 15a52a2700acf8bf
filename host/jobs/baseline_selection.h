#pragma once

#include "host/store/baselines.h"

namespace paddock {

// Returns the baseline of each of `cases`, whose keys must be set. A probe has no baseline. Fails
// if a model without a baseline could be a moved version of a baseline's model.
absl::StatusOr<std::vector<std::optional<BaselineCandidate>>> SelectBaselines(
    Store& store, const BaselineQuery& query, const std::vector<const Case*>& cases);

// Makes the baseline's case the base of `spec`, with the options that both sides must share.
void SetBaselineAsBase(const BaselineCandidate& baseline, Case* spec);

}  // namespace paddock
