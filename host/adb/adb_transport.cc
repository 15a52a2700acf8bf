#include "host/adb/adb_transport.h"

#include <fmt/core.h>

#include <cstring>
#include <ctime>

#include "common/base/files.h"
#include "common/base/text.h"

namespace paddock {
namespace {

constexpr std::chrono::seconds kOpenTimeout(4);
constexpr std::chrono::seconds kIoTimeout(20);
constexpr size_t kMaxShellOutputBytes = 16 << 10;
// The sync protocol's limit. Older versions of adbd reject larger chunks.
constexpr size_t kSyncChunkBytes = 64 << 10;

// Returns the four-letter `command` followed by `argument` as a little-endian 32-bit integer.
std::string BuildSyncHeader(std::string_view command, uint32_t argument) {
  return std::string(command).append(reinterpret_cast<const char*>(&argument), sizeof argument);
}

}  // namespace

Task<absl::StatusOr<std::unique_ptr<AdbSocket>>> AdbTransport::Open(std::string service) const {
  CO_ASSIGN_OR_RETURN(auto socket, co_await AdbSocket::Connect(server_, kOpenTimeout));
  CO_RETURN_IF_ERROR(co_await socket->Request(fmt::format("host:transport-id:{}", id_)));
  CO_RETURN_IF_ERROR(co_await socket->Request(service));
  socket->set_timeout(kIoTimeout);
  co_return socket;
}

Task<absl::StatusOr<std::string>> AdbTransport::RunShell(std::string script) const {
  CO_ASSIGN_OR_RETURN(const auto socket, co_await Open("shell:" + script));
  co_return co_await socket->ReadToEnd(kMaxShellOutputBytes);
}

Task<absl::Status> AdbTransport::Push(int source_fd, std::string path) const {
  CO_ASSIGN_OR_RETURN(const auto socket, co_await Open("sync:"));
  const std::string path_and_mode = fmt::format("{},{}", path, 0100700);
  std::string message = BuildSyncHeader("SEND", path_and_mode.size()) + path_and_mode;
  absl::Status write_status = co_await socket->Write(message);
  while (write_status.ok()) {
    CO_ASSIGN_OR_RETURN(const std::string chunk, ReadUpTo(source_fd, kSyncChunkBytes));
    if (chunk.empty()) break;
    message = BuildSyncHeader("DATA", chunk.size()).append(chunk);
    write_status = co_await socket->Write(message);
  }
  message = BuildSyncHeader("DONE", static_cast<uint32_t>(std::time(nullptr)));
  if (write_status.ok()) write_status = co_await socket->Write(message);

  // A device that rejects the file may close the stream early, but its error message is still
  // readable.
  const absl::StatusOr<std::string> reply = co_await socket->Read(8);
  if (!reply.ok()) co_return write_status.ok() ? reply.status() : write_status;
  if (reply->starts_with("OKAY")) co_return absl::OkStatus();
  uint32_t reason_bytes = 0;
  std::memcpy(&reason_bytes, reply->data() + 4, sizeof reason_bytes);
  reason_bytes = std::min(reason_bytes, 1024U);
  CO_ASSIGN_OR_RETURN(const std::string reason, co_await socket->Read(reason_bytes));
  co_return absl::FailedPreconditionError(EscapeControlCharacters(reason));
}

}  // namespace paddock
