#include "host/adb/adb_socket.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <asio/generic/stream_protocol.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/redirect_error.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>

#include "common/base/text.h"
#include "common/base/unix_socket.h"

namespace paddock {
namespace {

// The adb server crashes if it receives a longer request for an old device.
constexpr size_t kMaxServiceBytes = 4000;

auto RedirectErrorTo(std::error_code& error) {
  return asio::redirect_error(asio::use_awaitable, error);
}

std::string ReadAdbEnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

absl::StatusOr<AdbAddress> AdbAddress::FromEnvironment() {
  AdbAddress address;
  const std::string socket = ReadAdbEnvironmentVariable("ADB_SERVER_SOCKET");
  absl::string_view remainder = socket;
  if (socket.empty()) {
    if (auto host = ReadAdbEnvironmentVariable("ANDROID_ADB_SERVER_ADDRESS"); !host.empty())
      address.host = host;
    if (auto port = ReadAdbEnvironmentVariable("ANDROID_ADB_SERVER_PORT"); !port.empty())
      address.port = port;
  } else if (absl::ConsumePrefix(&remainder, "tcp:")) {
    const size_t colon = remainder.rfind(':');
    address.port = std::string(remainder.substr(colon + 1));
    if (colon != absl::string_view::npos) {
      address.host =
          std::string(absl::StripSuffix(absl::StripPrefix(remainder.substr(0, colon), "["), "]"));
    }
  } else if (absl::ConsumePrefix(&remainder, "localabstract:")) {
    address.unix_socket = "@" + std::string(remainder);
  } else if (absl::ConsumePrefix(&remainder, "localfilesystem:") ||
             absl::ConsumePrefix(&remainder, "local:")) {
    address.unix_socket = std::string(remainder);
  } else {
    return absl::InvalidArgumentError(fmt::format(
        "ADB_SERVER_SOCKET is \"{}\": use tcp:HOST:PORT or localfilesystem:PATH", socket));
  }
  return address;
}

bool AdbAddress::IsLocal() const {
  return !unix_socket.empty() || host == "127.0.0.1" || host == "localhost" || host == "::1";
}

// Shared with the timer's handler, which can run after the AdbSocket is destroyed.
struct AdbSocket::SocketState {
  explicit SocketState(const asio::any_io_executor& executor) : socket(executor), timer(executor) {}

  asio::generic::stream_protocol::socket socket;
  asio::steady_timer timer;
  bool timed_out = false;
};

AdbSocket::~AdbSocket() = default;

Task<absl::StatusOr<std::unique_ptr<AdbSocket>>> AdbSocket::Connect(AdbAddress address,
                                                                    Clock::duration timeout) {
  const auto executor = co_await asio::this_coro::executor;
  const auto state = std::make_shared<SocketState>(executor);
  std::unique_ptr<AdbSocket> adb(new AdbSocket(state, timeout));
  if (!address.unix_socket.empty()) {
    CO_ASSIGN_OR_RETURN(UniqueFd fd, ConnectUnix(address.unix_socket));
    state->socket.assign({AF_UNIX, 0}, fd.Release());
    co_return adb;
  }

  std::error_code error;
  asio::ip::tcp::resolver resolver(executor);
  const auto endpoints =
      co_await resolver.async_resolve(address.host, address.port, RedirectErrorTo(error));
  absl::Status status = adb->EndOperation(error);
  for (const auto& entry : endpoints) {
    const asio::generic::stream_protocol::endpoint endpoint(entry.endpoint());
    std::ignore = state->socket.close(error);
    adb->BeginOperation();
    co_await state->socket.async_connect(endpoint, RedirectErrorTo(error));
    status = adb->EndOperation(error);
    if (status.ok()) break;
  }
  CO_RETURN_IF_ERROR(status);
  std::ignore = state->socket.set_option(asio::ip::tcp::no_delay(true), error);
  co_return adb;
}

void AdbSocket::BeginOperation() {
  state_->timed_out = false;
  state_->timer.expires_after(timeout_);
  state_->timer.async_wait([state = state_](std::error_code error) {
    if (error || state->timer.expiry() > Clock::now()) return;
    state->timed_out = true;
    std::ignore = state->socket.close(error);
  });
}

absl::Status AdbSocket::EndOperation(const std::error_code& error) {
  state_->timer.expires_at(Clock::time_point::max());
  if (state_->timed_out) return absl::DeadlineExceededError("the adb request timed out");
  if (error == asio::error::eof) return absl::UnavailableError("adb closed the connection");
  return error ? absl::UnavailableError(error.message()) : absl::OkStatus();
}

Task<absl::Status> AdbSocket::Request(std::string service) {
  if (service.size() > kMaxServiceBytes) {
    co_return absl::InvalidArgumentError(fmt::format(
        "the adb request has {} bytes; the limit is {}", service.size(), kMaxServiceBytes));
  }
  const std::string request = fmt::format("{:04x}{}", service.size(), service);
  CO_RETURN_IF_ERROR(co_await Write(request));
  CO_ASSIGN_OR_RETURN(const std::string reply_code, co_await Read(4));
  if (reply_code == "OKAY") co_return absl::OkStatus();
  if (reply_code != "FAIL")
    co_return absl::UnavailableError(
        "the peer is not an adb server: its reply is neither OKAY nor FAIL");
  CO_ASSIGN_OR_RETURN(const std::string reason, co_await ReadFrame());
  co_return absl::NotFoundError("adb: " + EscapeControlCharacters(reason));
}

Task<absl::Status> AdbSocket::Write(std::string_view data) {
  std::error_code error;
  BeginOperation();
  co_await asio::async_write(state_->socket, asio::buffer(data.data(), data.size()),
                             RedirectErrorTo(error));
  co_return EndOperation(error);
}

Task<absl::StatusOr<std::string>> AdbSocket::Read(size_t size_bytes) {
  std::string data(size_bytes, '\0');
  std::error_code error;
  BeginOperation();
  co_await asio::async_read(state_->socket, asio::buffer(data), RedirectErrorTo(error));
  CO_RETURN_IF_ERROR(EndOperation(error));
  co_return data;
}

Task<absl::StatusOr<std::string>> AdbSocket::ReadFrame() {
  CO_ASSIGN_OR_RETURN(const std::string length_digits, co_await Read(4));
  uint32_t size_bytes = 0;
  if (!absl::SimpleHexAtoi(length_digits, &size_bytes)) {
    co_return absl::UnavailableError("the adb server sent a frame length that is not hexadecimal");
  }
  co_return co_await Read(size_bytes);
}

Task<absl::StatusOr<std::string>> AdbSocket::ReadToEnd(size_t max_bytes) {
  std::string data(max_bytes, '\0');
  std::error_code error;
  BeginOperation();
  const size_t received_bytes =
      co_await asio::async_read(state_->socket, asio::buffer(data), RedirectErrorTo(error));
  if (error == asio::error::eof) error.clear();
  CO_RETURN_IF_ERROR(EndOperation(error));
  data.resize(received_bytes);
  co_return data;
}

UniqueFd AdbSocket::Release() {
  std::error_code error;
  std::ignore = state_->socket.native_non_blocking(true, error);
  return UniqueFd(state_->socket.release(error));
}

}  // namespace paddock
