#pragma once

#include <fmt/core.h>

#include <cstddef>

#include "common/base/status.h"

namespace paddock {

// Limits the memory of a ModelInfo. Nested function calls and shared FlatBuffers tables let a small
// file describe an arbitrarily large graph.
class GraphBudget {
 public:
  // Accounts for one node or tensor whose names and lists occupy `content_bytes`.
  absl::Status AddEntry(size_t content_bytes) {
    used_bytes_ += kEntryBytes + content_bytes;
    if (used_bytes_ <= kMaxBytes) return absl::OkStatus();
    return absl::InvalidArgumentError(
        fmt::format("its graph exceeds the limit of {} MiB, excluding weights", kMaxBytes >> 20));
  }

 private:
  static constexpr size_t kEntryBytes = 256;
  static constexpr size_t kMaxBytes = 256 << 20;
  size_t used_bytes_ = 0;
};

}  // namespace paddock
