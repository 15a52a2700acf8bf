#include "agent/sensors/power/energy_source.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "agent/process/error_cause.h"
#include "common/base/text.h"

namespace paddock {

absl::StatusOr<EnergySource*> SelectEnergySource(const SensorCatalog& catalog,
                                                 const StopSignal& stop) {
  std::vector<std::string> reasons;
  for (EnergySource* source : catalog.energy_sources) {
    const absl::Status status = source->CheckAvailability(stop);
    if (status.ok()) return source;
    const ErrorCause cause = GetErrorCause(status);
    const bool is_absent =
        cause == ErrorCause::kSensorAbsent || cause == ErrorCause::kProgramNotFound;
    if (!is_absent && std::ranges::find(reasons, GetMessage(status)) == reasons.end()) {
      reasons.push_back(GetMessage(status));
    }
  }
  if (!reasons.empty()) return absl::FailedPreconditionError(absl::StrJoin(reasons, "; "));
  return absl::NotFoundError(
      "the device has no readable power sensor (power rails, powercap, hwmon or battery current): "
      "use another device, or omit --energy");
}

Capability DescribeEnergyCapability(const SensorCatalog& catalog) {
  const StopSignal stop(5 * kNsPerS,
                        absl::DeadlineExceededError("the power sensors did not respond in 5 s"));
  const absl::StatusOr<EnergySource*> source = SelectEnergySource(catalog, stop);
  Capability capability;
  capability.set_name("energy");
  capability.set_available(source.ok());
  capability.set_detail(source.ok() ? (*source)->name()
                                    : SanitizeUtf8(GetMessage(source.status())));
  return capability;
}

}  // namespace paddock
