// The scheduler's interface to devices. Use it only on the loop thread.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "common/base/blob_writer.h"
#include "host/base/loop.h"
#include "proto/agent.pb.h"

namespace paddock {

// One connection to a device's agent. Each method has the same contract as in AgentClient.
class AgentConnection {
 public:
  using ProgressCallback = std::function<bool(uint64_t transferred_bytes)>;
  using BatchHandler = std::function<Task<absl::Status>(const EventBatch&)>;

  virtual ~AgentConnection() = default;

  // The description that the device reported on this connection.
  virtual const Device& device() const = 0;
  virtual Task<absl::Status> Run(const RunRequest& request, const BatchHandler& handle_batch) = 0;
  virtual Task<absl::Status> Cancel(std::string plan_id) = 0;
  virtual Task<absl::Status> Put(const FileRef& file, std::filesystem::path source,
                                 const ProgressCallback& progress) = 0;
  virtual Task<absl::Status> Get(const FileRef& file, BlobWriter* target,
                                 const ProgressCallback& progress) = 0;
  virtual void Close() = 0;
};

class DeviceGateway {
 public:
  virtual ~DeviceGateway() = default;

  // Returns null if the device that has the id of `target` is not ready.
  virtual std::shared_ptr<AgentConnection> FindConnection(const Device& target) = 0;
  // Starts the transport that `target` needs: the adb server or the local agent.
  virtual void EnsureTransportStarted(const Device& target) = 0;
  // Returns why the adb server is unusable, or an empty string if it is usable.
  virtual std::string GetAdbProblem() const = 0;
  // Notified when a device changes state.
  virtual Notifier& changed() = 0;
  // The ids of the device's plans whose results are stored, and whose agent has not been notified.
  virtual std::set<std::string>& GetFinishedPlans(const std::string& device_id) = 0;
};

}  // namespace paddock
