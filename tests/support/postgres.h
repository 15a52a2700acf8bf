#pragma once

#include <optional>
#include <thread>

#include "tests/e2e/harness/process.h"
#include "tests/support/temp_directory.h"

namespace paddock::testing {

// Runs an empty PostgreSQL server for the lifetime of this object.
class PostgresServer {
 public:
  PostgresServer() { Start(); }

  std::string url() const {
    return "postgresql:///postgres?user=paddock&host=" + directory_.path().string();
  }

  // Kills the server and starts it again after `outage`, to simulate a crash.
  void Restart(std::chrono::seconds outage) {
    server_.reset();
    std::this_thread::sleep_for(outage);
    Start();
  }

 private:
  void Start() {
    server_.emplace(StringList{PADDOCK_SOURCE_DIR "/tests/rig/postgres", directory_.path()});
    WaitUntil("PostgreSQL is ready", [&] {
      return RunProcess({"pg_isready", "-qh", directory_.path(), "-U", "paddock"}).exit_code == 0;
    });
  }

  TempDirectory directory_;
  std::optional<Process> server_;
};

}  // namespace paddock::testing
