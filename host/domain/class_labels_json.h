#pragma once

#include <string_view>

#include "host/domain/class_labels.h"

namespace paddock {

// Parses an array of labels, an object that maps indices to labels or labels to indices, or a
// configuration whose "id2label" is such an object. The result is never empty.
absl::StatusOr<LabelsByIndex> ParseJsonClassLabels(std::string_view text);

}  // namespace paddock
