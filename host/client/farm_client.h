// Client of the daemon's Farm service (proto/farm.proto). Every call has a timeout.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/base/status.h"
#include "proto/farm.pb.h"

namespace paddock::cli {

// Calls return UNAVAILABLE if the connection was lost; the next call reconnects. They return
// DEADLINE_EXCEEDED if the daemon is connected but unresponsive.
class FarmClient {
 public:
  // Returns the next chunk of a file; empty at the end of the file.
  using ChunkSource = std::function<absl::StatusOr<std::string>()>;
  using ChunkSink = std::function<absl::Status(const std::string&)>;
  // Called with each update. Between updates, it is called with null many times per second.
  // Returning false ends the watch.
  using Watcher = std::function<bool(JobUpdate*)>;

  virtual ~FarmClient() = default;

  // Calls the unary RPC named `method`.
  template <typename Reply>
  absl::StatusOr<Reply> CallUnary(const std::string& method,
                                  const google::protobuf::Message& request) {
    Reply reply;
    RETURN_IF_ERROR(InvokeMethod(method, request, &reply));
    return reply;
  }

  virtual absl::StatusOr<FileRef> Upload(const ChunkSource& next_chunk) = 0;
  virtual absl::Status Download(const FileRef& file, const ChunkSink& write_chunk) = 0;
  virtual absl::Status Watch(const WatchRequest& request, const Watcher& watcher) = 0;

 private:
  virtual absl::Status InvokeMethod(const std::string& method,
                                    const google::protobuf::Message& request,
                                    google::protobuf::Message* reply) = 0;
};

// Connects to $PADDOCK_SERVER if it is set. Otherwise connects to the user's local daemon, and
// starts it if necessary.
absl::StatusOr<std::unique_ptr<FarmClient>> ConnectToFarm();

}  // namespace paddock::cli
