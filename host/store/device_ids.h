// Maps agents to device ids, which outlive the agents' directories.
#pragma once

#include "host/store/device_identity.h"
#include "host/store/store.h"

namespace paddock {

// Returns the id of the device that the evidence describes, and records the evidence. An unknown
// device gets `evidence.seed_id`, unless another device has that id.
absl::StatusOr<std::string> ResolveDeviceId(Store& store, const IdentityEvidence& evidence);

}  // namespace paddock
