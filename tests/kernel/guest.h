#pragma once

#include <string>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing {

// A device with a real arm64 kernel and eight cores, under qemu-system. Construct it in a FARM_TEST
// with no other device; the constructor returns when its state is READY.
class Guest {
 public:
  // perf_event_paranoid: 1 allows all counters, 2 only user-mode counters, and 3 none.
  explicit Guest(Farm& farm, int perf_event_paranoid = 1);
  ~Guest();

  // Runs `script` as the shell user and returns its output. Throws if any command fails.
  std::string RunShell(const std::string& script) const;
  void WaitUntilTrue(const std::string& script) const;
  void SetOnline(int cpu, bool online) const;

 private:
  ProcessResult TryRunShell(const std::string& script) const;

  const std::string serial_;
  const std::string console_path_;
  Process qemu_;
};

}  // namespace paddock::testing
