#pragma once

#include "host/api/http/request_handler.h"

namespace paddock {

// Serves the JSON API and the dashboard until the process exits. Listens on `config.http` or, if
// that is empty, on an ephemeral loopback port. Returns the server's URL.
absl::StatusOr<std::string> StartHttpServer(const Config& config,
                                            HttpServerContext* server_context);

}  // namespace paddock
