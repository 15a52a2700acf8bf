#include "agent/process/output_buffer.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

namespace paddock {

void OutputBuffer::Append(std::string_view data) {
  total_bytes_ += data.size();
  const size_t head_bytes = std::min(data.size(), head_and_tail_bytes_ - head_.size());
  head_ += data.substr(0, head_bytes);
  if (tail_.size() + data.size() > 2 * head_and_tail_bytes_ &&
      tail_.size() > head_and_tail_bytes_) {
    tail_.erase(0, tail_.size() - head_and_tail_bytes_);
  }
  tail_ += data.substr(head_bytes);
}

std::string OutputBuffer::GetText() const {
  if (!is_truncated()) return head_ + tail_;
  return fmt::format("{}\n[{} bytes left out]\n{}", head_, total_bytes_ - 2 * head_and_tail_bytes_,
                     std::string_view(tail_).substr(tail_.size() - head_and_tail_bytes_));
}

std::string OutputBuffer::GetLastLines() const {
  constexpr size_t kMaxBytes = 1000;
  constexpr int kMaxLines = 5;
  std::string text = GetText();
  absl::StripAsciiWhitespace(&text);
  size_t start = text.size();
  for (int line_count = 0; start > 0 && text.size() - start < kMaxBytes; --start) {
    if (text[start - 1] == '\n' && ++line_count == kMaxLines) break;
  }
  return text.substr(start);
}

}  // namespace paddock
