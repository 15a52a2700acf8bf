#pragma once

#include <memory>

#include "common/base/unique_fd.h"
#include "host/api/farm.h"

namespace paddock {

// Serves the farm's API over gRPC.
class GrpcServer {
 public:
  explicit GrpcServer(const FarmApi* api);
  ~GrpcServer();

  // Serves a connection from the daemon's owner, who needs no token.
  void Serve(UniqueFd connection);
  // Listens on `config.listen`. Clients that connect to this address need a token.
  absl::Status Listen(const Config& config);

 private:
  class Service;
  const FarmApi* const api_;
  // Separate servers ensure that a network peer can never be treated as the owner.
  std::unique_ptr<Service> owner_service_;
  std::unique_ptr<Service> network_service_;
};

}  // namespace paddock
