#pragma once

#include <algorithm>

#include "host/domain/selector.h"
#include "host/store/series_store.h"

namespace paddock {

// Returns a predicate that matches the selectors in `on` against current and historical devices.
inline absl::StatusOr<DevicePredicate> BuildDeviceFilter(
    const google::protobuf::RepeatedPtrField<std::string>& on) {
  ASSIGN_OR_RETURN(auto selectors, ParseSelectors({on.begin(), on.end()}));
  return DevicePredicate([selectors = std::move(selectors)](const Device& device) {
    return std::ranges::any_of(
        selectors, [&](const auto& selector) { return selector.MatchesIncludingLocal(device); });
  });
}

}  // namespace paddock
