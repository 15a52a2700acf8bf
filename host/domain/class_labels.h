// Label files, which name a classifier's classes. docs/correctness.md lists the formats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace paddock {

inline constexpr size_t kMaxLabelsBytes = 16 << 20;

struct ClassLabel {
  std::string name;
  // Other names for the class's dataset directory, such as a WordNet id.
  std::vector<std::string> aliases;
};

using LabelsByIndex = std::map<uint32_t, ClassLabel>;

struct ClassLabels {
  LabelsByIndex labels;  // Dataset directories are matched against these.
  // A leading number is either an index ("20 bird") or part of a name ("20 km/h"). `labels` has the
  // more likely interpretation. This field has the other interpretation, or is empty. If the two
  // differ, at most one of them matches a given class count.
  LabelsByIndex alternative_labels;
};

absl::StatusOr<ClassLabels> ParseClassLabels(std::string_view text);

// Returns the interpretation of `file` that matches a model with `class_count` classes. A
// `class_count` of 0 means unknown. If `has_dataset` is set, only `file.labels` is accepted,
// because the dataset's class indices were derived from it.
absl::StatusOr<const LabelsByIndex*> SelectClassLabels(const ClassLabels& file,
                                                       const std::string& file_name,
                                                       uint64_t class_count, bool has_dataset);

// Whether any class between the lowest and the highest index has no label.
bool HasIndexGaps(const LabelsByIndex& labels);

}  // namespace paddock
