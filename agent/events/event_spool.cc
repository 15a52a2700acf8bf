#include "agent/events/event_spool.h"

#include <fcntl.h>

#include "common/base/files.h"

namespace paddock {
namespace {

using LengthPrefix = uint32_t;
constexpr LengthPrefix kMaxEventBytes = 4 << 20;
constexpr size_t kTargetBatchBytes = 256 << 10;

}  // namespace

absl::StatusOr<std::shared_ptr<Spool>> Spool::Open(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(UniqueFd file, OpenFile(path, O_RDWR | O_CREAT));
  std::shared_ptr<Spool> spool(new Spool(std::move(file)));
  const MutexLock lock(spool->mutex_);
  uint64_t offset_bytes = 0;
  for (Event event;
       spool->ReadEvent(&offset_bytes, &event) && event.number() == spool->last_number_ + 1;) {
    spool->size_bytes_ = offset_bytes;
    spool->last_number_ = event.number();
    spool->ended_ = event.has_ended();
  }
  lseek(spool->file_.get(), static_cast<off_t>(spool->size_bytes_), SEEK_SET);
  return spool;
}

void Spool::Append(Event event) {
  const MutexLock lock(mutex_);
  event.set_number(++last_number_);
  ended_ = event.has_ended();
  if (status_.ok()) {
    const auto length = static_cast<LengthPrefix>(event.ByteSizeLong());
    std::string record(reinterpret_cast<const char*>(&length), sizeof length);
    event.AppendToString(&record);
    status_ = WithContext("cannot write the event spool: the device's disk is full or failing",
                          WriteAll(file_.get(), record));
    if (status_.ok()) size_bytes_ += record.size();
  }
  if (!status_.ok()) unwritten_events_.push_back(std::move(event));
  if (ended_) ended_condition_.notify_all();
}

absl::Status Spool::status() const {
  const MutexLock lock(mutex_);
  return status_;
}

bool Spool::ended() const {
  const MutexLock lock(mutex_);
  return ended_;
}

void Spool::WaitForEnd(std::chrono::milliseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  const MutexLock lock(mutex_);
  while (!ended_) {
    if (ended_condition_.wait_until(mutex_, deadline) == std::cv_status::timeout) return;
  }
}

EventBatch Spool::Read(Cursor* cursor) const {
  const MutexLock lock(mutex_);
  EventBatch batch;
  size_t batch_bytes = 0;
  const auto add_if_unread = [&](Event event) {
    if (event.number() <= cursor->after_event) return;
    cursor->after_event = event.number();
    batch_bytes += event.ByteSizeLong();
    *batch.add_events() = std::move(event);
  };
  while (cursor->offset_bytes < size_bytes_) {
    Event event;
    if (batch_bytes >= kTargetBatchBytes || !ReadEvent(&cursor->offset_bytes, &event)) return batch;
    add_if_unread(std::move(event));
  }
  for (const Event& event : unwritten_events_) add_if_unread(event);
  return batch;
}

bool Spool::ReadEvent(uint64_t* offset_bytes, Event* event) const {
  const auto read_at = [&](void* target, size_t size, uint64_t offset) {
    return pread(file_.get(), target, size, static_cast<off_t>(offset)) ==
           static_cast<ssize_t>(size);
  };
  LengthPrefix length = 0;
  if (!read_at(&length, sizeof length, *offset_bytes) || length > kMaxEventBytes) return false;
  std::string record(length, '\0');
  if (!read_at(record.data(), length, *offset_bytes + sizeof length)) return false;
  *offset_bytes += sizeof length + length;
  return event->ParseFromString(record);
}

}  // namespace paddock
