#include "host/adb/tracker.h"

#include <spdlog/spdlog.h>

#include "common/base/text.h"
#include "host/base/run_program.h"

namespace paddock {

using std::chrono::seconds;

AdbDeviceTracker::AdbDeviceTracker(Loop* loop, Listener listener)
    : loop_(loop), listener_(std::move(listener)) {
  loop_->Spawn(Run());
}

void AdbDeviceTracker::EnsureServerRunning() {
  if (is_tracking_) return;
  has_pending_request_ = true;
  server_requested_.NotifyAll();
}

Task<> AdbDeviceTracker::Run() {
  while (true) {
    absl::Status status = co_await TrackDevices();
    if (has_pending_request_ && address_.ok() && address_->IsLocal() &&
        !absl::IsDeadlineExceeded(status)) {
      status = co_await StartServer();
      if (status.ok()) status = co_await TrackDevices();
    }
    if (problem_ != status.message()) spdlog::info("{}", GetMessage(status));
    problem_ = GetMessage(status);
    has_pending_request_ = false;
    const std::vector<AdbDevice> no_devices;
    listener_(no_devices);
    co_await server_requested_.WaitFor(seconds(1));
  }
}

// Returns only when the connection fails or the stream ends.
Task<absl::Status> AdbDeviceTracker::TrackDevices() {
  CO_RETURN_IF_ERROR(address_.status());
  const std::string context = "no adb server at " + address_->ToString();
  const auto socket = co_await AdbSocket::Connect(*address_, seconds(5));
  if (!socket.ok()) co_return WithContext(context, socket.status());
  absl::Status status = co_await (*socket)->Request("host:track-devices-l");
  while (status.ok()) {
    const absl::StatusOr<std::string> list = co_await (*socket)->ReadFrame();
    status = list.status();
    is_tracking_ = status.ok();
    if (!is_tracking_) break;
    // The server sends a list only on a change, so later reads must not time out.
    (*socket)->set_timeout(std::chrono::hours(24 * 365));
    has_pending_request_ = false;
    problem_.clear();
    listener_(ParseDeviceList(*list));
  }
  co_return WithContext(context, status);
}

Task<absl::Status> AdbDeviceTracker::StartServer() {
  const auto start_server = [] { return RunProgram({"adb", "start-server"}, seconds(15)); };
  const absl::StatusOr<std::string> output = co_await loop_->Offload(start_server);
  if (absl::IsNotFound(output.status())) {
    co_return absl::NotFoundError("no adb server is running, and adb is not in PATH: install adb");
  }
  CO_RETURN_IF_ERROR(output.status());
  spdlog::info("ran adb start-server: {}", EscapeControlCharacters(*output));
  co_return absl::OkStatus();
}

}  // namespace paddock
