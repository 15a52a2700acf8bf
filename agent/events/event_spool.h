#pragma once

#include <condition_variable>
#include <filesystem>
#include <memory>
#include <vector>

#include "common/base/mutex.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "proto/agent.pb.h"

namespace paddock {

// An append-only file of one plan's numbered events, which persists across a disconnection or an
// agent restart. Thread-safe.
class Spool {
 public:
  // A reader's position.
  struct Cursor {
    uint32_t after_event = 0;
    uint64_t offset_bytes = 0;
  };

  // Creates the file, or reopens an existing one and discards a partially written last event.
  static absl::StatusOr<std::shared_ptr<Spool>> Open(const std::filesystem::path& path);

  // Assigns the next event number and appends the event. After a write error, events are buffered
  // in memory and status() returns the error.
  void Append(Event event);
  absl::Status status() const;
  bool ended() const;

  // Blocks until the Ended event is appended or `timeout` expires, so that events are sent in
  // batches.
  void WaitForEnd(std::chrono::milliseconds timeout);
  // Returns the events after `cursor`, up to about 256 KiB, and advances `cursor`.
  EventBatch Read(Cursor* cursor) const;

 private:
  explicit Spool(UniqueFd file) : file_(std::move(file)) {}
  bool ReadEvent(uint64_t* offset_bytes, Event* event) const;

  const UniqueFd file_;
  mutable Mutex mutex_;
  std::condition_variable_any ended_condition_;
  uint64_t size_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint32_t last_number_ ABSL_GUARDED_BY(mutex_) = 0;
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  std::vector<Event> unwritten_events_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace paddock
