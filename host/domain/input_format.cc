#include "host/domain/input_format.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "common/base/sha256.h"
#include "common/base/text.h"

namespace paddock {

std::string FormatDimensions(const DimensionList& dims) {
  return absl::StrJoin(dims, " ", [](std::string* text, const Dimension& dimension) {
    *text += fmt::format("{}={}", dimension.name(), dimension.size());
  });
}

std::string FormatShapesBriefly(const ShapeList& shapes) {
  constexpr size_t kMaxGroups = 4;
  if (shapes.size() <= kMaxListedShapes) return FormatShapes(shapes);
  using Group = std::pair<std::string, int>;
  std::vector<Group> groups;
  int ungrouped_count = 0;
  for (const Shape& shape : shapes) {
    const std::string text = FormatShape(shape);
    if (const auto group = std::ranges::find(groups, text, &Group::first); group != groups.end()) {
      ++group->second;
    } else if (groups.size() < kMaxGroups) {
      groups.emplace_back(text, 1);
    } else {
      ++ungrouped_count;
    }
  }
  std::string list = absl::StrJoin(groups, " and ", [](std::string* text, const Group& group) {
    *text += group.first + (group.second == 1 ? "" : fmt::format(" ({} inputs)", group.second));
  });
  if (ungrouped_count == 0) return list;
  return fmt::format("{} and {} more ({:.6})", list, ungrouped_count,
                     ComputeSha256(FormatShapes(shapes)));
}

std::string FormatInputValues(const google::protobuf::RepeatedPtrField<InputValue>& values) {
  constexpr size_t kMaxListBytes = 24;
  constexpr size_t kAbbreviatedBytes = 8;
  return absl::StrJoin(values, " ", [](std::string* text, const InputValue& value) {
    std::string list = absl::StrJoin(value.elements(), ",");
    if (list.size() > kMaxListBytes) {
      list = fmt::format("{}...({} values, {:.6})", SanitizeUtf8(list.substr(0, kAbbreviatedBytes)),
                         value.elements_size(), ComputeSha256(list));
    }
    *text += value.tensor() + "=" + list;
  });
}

}  // namespace paddock
