#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "agent/device/system_files.h"
#include "agent/probe/slices.h"
#include "common/base/status.h"
#include "proto/probe.pb.h"

namespace paddock::probe {

struct WorkingSet {
  std::string level;
  size_t size_bytes = 0;  // A power of two.
};

// Returns one working set for each data cache, followed by one that is larger than every cache. A
// cache's working set fits in that cache but exceeds the previous cache level.
std::vector<WorkingSet> ChooseWorkingSets(const SystemFiles& system, uint32_t cpu,
                                          uint64_t ram_bytes);

// Pre-faulted memory, in huge pages if the kernel provides them.
class Arena {
 public:
  static absl::StatusOr<std::unique_ptr<Arena>> Make(size_t size_bytes);
  ~Arena();
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  explicit Arena(std::span<std::byte> bytes) : bytes_(bytes) {}

  std::span<std::byte> bytes_;
};

// Work that traverses a buffer cyclically. One unit of work transfers `unit_bytes`.
struct Stream {
  Work work;
  double unit_bytes = 0;
};
Stream MakeReadStream(std::span<std::byte> bytes);

// Measures on the calling thread's core.
MemoryLevel MeasureLevel(const WorkingSet& set, const Arena& arena);

}  // namespace paddock::probe
