#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "host/fleet/agent_client.h"
#include "host/store/device_identity.h"

namespace paddock {

class Store;

// Assigns device ids to this host's agent connections. Use it only on the loop thread.
class DeviceRegistry {
 public:
  DeviceRegistry(Loop* loop, Store* store) : loop_(loop), store_(store) {}

  // Returns the device id for `client`, and closes any client that has the same device id but a
  // different seed id. Adds information about the other clients to `evidence`. If the store returns
  // an error, the call succeeds only if the seed id was resolved earlier.
  Task<absl::StatusOr<std::string>> ResolveId(std::shared_ptr<AgentClient> client,
                                              IdentityEvidence evidence);

 private:
  struct Registration {
    std::weak_ptr<AgentClient> client;
    std::string seed_id;
    std::string boot_id;
    std::string address;
    std::string device_id;
  };

  Loop* const loop_;
  Store* const store_;
  std::vector<Registration> registrations_;
  std::map<std::pair<std::string, HardwareIds>, std::string> device_ids_by_seed_;
  // Resolutions are serialized, because each depends on the registrations of the previous ones.
  bool is_resolving_ = false;
  Notifier resolved_;
};

}  // namespace paddock
