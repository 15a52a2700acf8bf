// Records the data source android.power with the device's `perfetto` program.
#pragma once

#include <memory>

#include "agent/process/child.h"
#include "proto/perfetto.pb.h"

namespace paddock {

// One run of `perfetto`. The config and the trace pass through pipes, because SELinux denies
// `perfetto` access to the agent's directory. At most one session may exist at a time.
class PerfettoSession {
 public:
  struct Options {
    bool records_rails = false;
    bool records_battery = false;
    // Enforced by the tracing service, so the session also ends if the agent is killed.
    int64_t max_duration_ns = 0;
  };

  // Fails with kProgramNotFound if the device has no `perfetto`.
  static absl::StatusOr<std::unique_ptr<PerfettoSession>> Start(const Options& options);
  // Ends the session if it is still running.
  ~PerfettoSession();

  // Call only one of these two methods, and only once. StopAndReadTrace ends the session now.
  // WaitAndReadTrace waits for the session's maximum duration, which must be short.
  absl::StatusOr<perfetto::Trace> StopAndReadTrace();
  absl::StatusOr<perfetto::Trace> WaitAndReadTrace();

 private:
  explicit PerfettoSession(std::unique_ptr<Child> child);
  absl::Status WaitForExit();
  void RequestExit();

  const std::unique_ptr<Child> child_;
};

// Determines what Perfetto can record on this device, with one short trace for all sources.
class PerfettoPowerProbe {
 public:
  struct Support {
    bool has_rails = false;
    bool has_battery_current = false;
  };

  // The result is cached for a minute.
  absl::StatusOr<Support> GetSupport();

 private:
  absl::StatusOr<Support> support_;
  int64_t expiry_ns_ = 0;
};

}  // namespace paddock
