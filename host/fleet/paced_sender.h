#pragma once

#include <sys/sendfile.h>

#include <algorithm>
#include <utility>

#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"

namespace paddock {

// Sends a file with flow control: unacknowledged data is limited to one second of throughput. adb
// would otherwise buffer megabytes, which delays heartbeats on a slow connection.
class PacedSender {
 public:
  // `stream` must be non-blocking.
  PacedSender(int file_fd, uint64_t size_bytes, UniqueFd stream)
      : file_fd_(file_fd), size_bytes_(size_bytes), stream_(std::move(stream)) {}

  // Call after each acknowledgment. A broken stream is not an error here: the receiver reports it.
  absl::Status SendAvailableWindow(uint64_t acknowledged_bytes) {
    const double elapsed_s = NsToMs(NowNs() - start_time_ns_ + 1) / 1000;
    const double acknowledged = static_cast<double>(std::min(acknowledged_bytes, size_bytes_));
    const double window_bytes =
        std::clamp(acknowledged / elapsed_s, kMinWindowBytes, kMaxWindowBytes);
    const auto window_end_offset =
        static_cast<off_t>(std::min(acknowledged + window_bytes, static_cast<double>(size_bytes_)));
    while (sent_bytes_ < window_end_offset) {
      const ssize_t written_bytes =
          sendfile(stream_.get(), file_fd_, &sent_bytes_, window_end_offset - sent_bytes_);
      if (written_bytes > 0) continue;
      if (written_bytes < 0 && (errno == EAGAIN || errno == EPIPE || errno == ECONNRESET)) break;
      return SystemError("cannot read the file on the daemon's host",
                         written_bytes == 0 ? ENODATA : errno);
    }
    return absl::OkStatus();
  }

 private:
  static constexpr double kMinWindowBytes = 256 << 10;
  static constexpr double kMaxWindowBytes = 16 << 20;

  const int file_fd_;
  const uint64_t size_bytes_;
  const UniqueFd stream_;
  const int64_t start_time_ns_ = NowNs();
  off_t sent_bytes_ = 0;
};

}  // namespace paddock
