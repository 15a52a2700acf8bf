#pragma once

#include <map>
#include <set>
#include <string>

#include "host/scheduler/attempt_runner.h"

namespace paddock {

// Runs queued tasks, with one coroutine for each device that has tasks. Use it only on the loop
// thread.
class Scheduler {
 public:
  // The scheduler passes its dependencies to each AttemptRunner.
  using Dependencies = AttemptRunner::Dependencies;

  explicit Scheduler(const Dependencies& dependencies) : dependencies_(dependencies) {}

  // Call when `devices` may have queued tasks. Does not block.
  Task<> Wake(std::vector<Device> devices);
  // Call after the job is marked as cancelled in the store. Idempotent.
  Task<> Cancel(std::string job_id);
  bool is_idle() const { return workers_.empty(); }

 private:
  // A device's position in its current job.
  struct WorkerProgress {
    int64_t task = 0;
    std::string job_id;
    std::string device_class_key;
    std::pair<uint32_t, uint32_t> round_and_case;
    bool is_measured = false;
    // Set when another device times out while waiting for this device, so that no device waits for
    // it again.
    bool is_excluded_from_peer_wait = false;
  };

  struct Worker {
    WorkerProgress progress;
    bool needs_queue_check = false;
    // A cancellation can arrive after an attempt is dequeued and before it starts.
    std::set<std::string> cancelled_jobs;
    AttemptRunner* active_runner = nullptr;
  };

  Task<> RunWorker(Device device);
  // Whether the attempt has been replaced or finished, or taken over by another host. False if the
  // store cannot be read.
  Task<bool> IsAttemptClosed(AttemptKey key);
  // Stores the attempt's result and dequeues the device's next attempt.
  Task<absl::StatusOr<std::optional<Attempt>>> FinalizeAttempt(
      const Attempt& attempt, const AttemptRunner::Outcome& outcome);
  // Adds a LOW_PEAK finding if applicable, and stores the peaks of a clean probe in the history.
  Task<absl::Status> ComparePeaks(const Attempt& attempt, const Device& device, Result* result);
  // Waits until the job's other devices of the same class (the peer devices) have measured the same
  // case, or until kPeerWaitTimeout expires.
  Task<> WaitForPeerDevices(const WorkerProgress& progress);

  const Dependencies dependencies_;
  std::map<std::string, Worker> workers_;  // by device id
};

}  // namespace paddock
