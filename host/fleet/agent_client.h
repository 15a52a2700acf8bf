#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "common/base/unique_fd.h"
#include "host/base/loop.h"
#include "proto/agent.pb.h"

namespace paddock {

class BlobWriter;

// One completion queue and one thread for the calls of all AgentClients. gRPC's callback API stalls
// after one idle second, and its synchronous API would need a thread for each device.
class CallQueue {
 public:
  explicit CallQueue(Loop* loop);
  ~CallQueue();

 private:
  friend class AgentClient;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Connects to an abstract socket on the agent's device. Returns NOT_FOUND if there is no listener.
using SocketConnector = std::function<Task<absl::StatusOr<UniqueFd>>(std::string socket_name)>;

// A gRPC client for one agent over one connection. Use it only on the loop thread. The client never
// reconnects: it closes when a call returns UNAVAILABLE. The client must outlive its calls.
class AgentClient {
 public:
  // Receives the number of bytes transferred so far. Returning false cancels the transfer.
  using ProgressCallback = std::function<bool(uint64_t sent_bytes)>;
  // Returning an error cancels the stream.
  using BatchHandler = std::function<Task<absl::Status>(const EventBatch&)>;

  // The timeout of Hello, Ping and Quit.
  static constexpr std::chrono::seconds kRpcTimeout{6};

  AgentClient(CallQueue* queue, UniqueFd stream, SocketConnector connector);
  virtual ~AgentClient();

  virtual Task<absl::StatusOr<HelloReply>> Hello();
  virtual Task<absl::StatusOr<DeviceVitals>> Ping(const PingRequest& request);
  virtual Task<absl::Status> Quit();
  Task<absl::StatusOr<DeviceCapture>> Capture();
  Task<absl::Status> Cancel(std::string plan_id);
  // Put, Get and Run are long-running. A failed heartbeat cancels them.
  Task<absl::Status> Put(const FileRef& file, std::filesystem::path source,
                         const ProgressCallback& progress);
  Task<absl::Status> Get(const FileRef& file, BlobWriter* target, const ProgressCallback& progress);
  Task<absl::Status> Run(const RunRequest& request, const BatchHandler& handle_batch);

  // Cancels all pending calls.
  virtual void Close();
  bool closed() const;
  // Sets a listener, which is invoked by the first call of Close.
  void OnClose(std::function<void()> listener);
  // When the agent last sent a response or acknowledged a chunk.
  Clock::time_point last_activity_time() const;

 protected:
  // A client without a connection, for a fake. Only the virtual RPC methods may be called.
  AgentClient();
  void RecordActivity();

 private:
  class Call;
  struct Impl;
  template <typename Reply, typename Request, typename Method>
  Task<absl::StatusOr<Reply>> CallUnary(Method method, const Request& request,
                                        Clock::duration timeout);

  std::unique_ptr<Impl> impl_;
};

}  // namespace paddock
