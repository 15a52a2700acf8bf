#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/base/unique_fd.h"
#include "host/base/loop.h"

namespace paddock {

// The address of the adb server.
struct AdbAddress {
  // Uses adb's precedence: ADB_SERVER_SOCKET, then ANDROID_ADB_SERVER_ADDRESS and
  // ANDROID_ADB_SERVER_PORT.
  static absl::StatusOr<AdbAddress> FromEnvironment();
  bool IsLocal() const;
  std::string ToString() const { return unix_socket.empty() ? host + ":" + port : unix_socket; }

  std::string host = "127.0.0.1";
  std::string port = "5037";
  std::string unix_socket;  // if set, replaces host and port; see common/base/unix_socket.h
};

// One connection to the adb server. An operation that exceeds `timeout` closes the connection and
// returns DEADLINE_EXCEEDED, so an unresponsive device cannot block a request indefinitely.
class AdbSocket {
 public:
  static Task<absl::StatusOr<std::unique_ptr<AdbSocket>>> Connect(AdbAddress address,
                                                                  Clock::duration timeout);
  ~AdbSocket();

  void set_timeout(Clock::duration timeout) { timeout_ = timeout; }

  // Sends a request and waits for OKAY. On FAIL, returns NOT_FOUND with the server's message.
  Task<absl::Status> Request(std::string service);
  Task<absl::Status> Write(std::string_view data);
  Task<absl::StatusOr<std::string>> Read(size_t size_bytes);
  // Reads a length of four hexadecimal digits, then a payload of that length.
  Task<absl::StatusOr<std::string>> ReadFrame();
  Task<absl::StatusOr<std::string>> ReadToEnd(size_t max_bytes);

  // Transfers ownership of the socket, in non-blocking mode, to the caller.
  UniqueFd Release();

 private:
  struct SocketState;
  AdbSocket(std::shared_ptr<SocketState> state, Clock::duration timeout)
      : state_(std::move(state)), timeout_(timeout) {}
  void BeginOperation();
  absl::Status EndOperation(const std::error_code& error);

  std::shared_ptr<SocketState> state_;
  Clock::duration timeout_;
};

}  // namespace paddock
