#pragma once

#include "host/adb/adb_socket.h"

namespace paddock {

// The adb services of one device. Selects the device by transport id, because adb would match a
// serial against other device attributes too.
class AdbTransport {
 public:
  AdbTransport(AdbAddress server, uint64_t id) : server_(std::move(server)), id_(id) {}

  Task<absl::StatusOr<std::unique_ptr<AdbSocket>>> Open(std::string service) const;

  // Returns the script's combined stdout and stderr. Uses the legacy shell service, which every
  // adbd supports.
  Task<absl::StatusOr<std::string>> RunShell(std::string script) const;

  // Copies `source_fd` to an executable file at `path`, and creates its parent directories.
  Task<absl::Status> Push(int source_fd, std::string path) const;

 private:
  AdbAddress server_;
  uint64_t id_;
};

}  // namespace paddock
