#include "host/fleet/device_registry.h"

#include "host/store/device_ids.h"

namespace paddock {

Task<absl::StatusOr<std::string>> DeviceRegistry::ResolveId(std::shared_ptr<AgentClient> client,
                                                            IdentityEvidence evidence) {
  while (is_resolving_) co_await resolved_.WaitUntil(Clock::time_point::max());
  // The evidence of a closed client may be older than the stored identity.
  if (client->closed()) co_return absl::UnavailableError("the connection to the agent was closed");
  std::erase_if(registrations_, [&](const Registration& registration) {
    const std::shared_ptr<AgentClient> other_client = registration.client.lock();
    return !other_client || other_client->closed() || other_client == client;
  });
  for (const Registration& registration : registrations_) {
    if (registration.seed_id != evidence.seed_id) {
      evidence.connected_device_ids.insert(registration.device_id);
    } else if (registration.boot_id == evidence.boot_id) {
      evidence.other_addresses.insert(registration.address);
    }
  }

  is_resolving_ = true;
  const auto resolve_device_id = [&] { return ResolveDeviceId(*store_, evidence); };
  absl::StatusOr<std::string> device_id = co_await loop_->Offload(resolve_device_id);
  is_resolving_ = false;
  resolved_.NotifyAll();

  if (!device_id.ok()) {
    const auto cached = device_ids_by_seed_.find({evidence.seed_id, evidence.hardware_ids});
    if (cached == device_ids_by_seed_.end() ||
        evidence.connected_device_ids.contains(cached->second)) {
      co_return WithContext("cannot resolve the device id in the store", device_id.status());
    }
    device_id = cached->second;
  }
  device_ids_by_seed_[{evidence.seed_id, evidence.hardware_ids}] = *device_id;
  for (const Registration& registration : registrations_) {
    if (registration.device_id != *device_id || registration.seed_id == evidence.seed_id) continue;
    if (const std::shared_ptr<AgentClient> other_client = registration.client.lock())
      other_client->Close();
  }
  registrations_.push_back({.client = client,
                            .seed_id = evidence.seed_id,
                            .boot_id = evidence.boot_id,
                            .address = evidence.address.text,
                            .device_id = *device_id});
  co_return device_id;
}

}  // namespace paddock
