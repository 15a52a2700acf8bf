#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace paddock {

// Retains the head and the tail of a stream of any length.
class OutputBuffer {
 public:
  static constexpr size_t kDefaultEndBytes = 128 << 10;

  // `head_and_tail_bytes` is the size of the head, and also of the tail.
  explicit OutputBuffer(size_t head_and_tail_bytes = kDefaultEndBytes)
      : head_and_tail_bytes_(head_and_tail_bytes) {}

  void Append(std::string_view data);
  bool is_truncated() const { return total_bytes_ > 2 * head_and_tail_bytes_; }
  // Returns the head and the tail. If truncated, a line between them gives the omitted byte count.
  std::string GetText() const;
  // Returns the last few lines, for an error message.
  std::string GetLastLines() const;

 private:
  size_t head_and_tail_bytes_;
  std::string head_;
  std::string tail_;  // trimmed when it exceeds 2 * head_and_tail_bytes_
  uint64_t total_bytes_ = 0;
};

}  // namespace paddock
