#include "agent/probe/memory.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <tuple>

#include "agent/probe/kernels.h"
#include "common/base/clock.h"

namespace paddock::probe {
namespace {

constexpr size_t kKib = 1024;
constexpr size_t kMib = 1024 * kKib;
constexpr size_t kCacheLineBytes = 64;
// A larger working set is traversed in steps of this size, so that a slice stays short.
constexpr size_t kStepBytes = kMib;
constexpr int kMaxMemoryAttempts = 3;
// Memory frequency also has a governor, which ramps up under load.
constexpr int64_t kMemoryRampNs = 60 * kNsPerMs;
constexpr size_t kMaxCacheWorkingSetBytes = 32 * kMib;

// Returns the size in bytes of each data cache, by level.
std::map<int64_t, size_t> ReadDataCacheSizes(const SystemFiles& system, uint32_t cpu) {
  std::map<int64_t, size_t> caches;
  for (const std::string& index : system.List(GetCpuPath(cpu, "cache"))) {
    const std::string directory = GetCpuPath(cpu, fmt::format("cache/{}/", index));
    const std::optional<int64_t> level = system.ReadNumber(directory + "level");
    const std::string size = system.Read(directory + "size").value_or("");
    uint32_t kib = 0;
    if (level && system.Read(directory + "type") != "Instruction" && size.ends_with('K') &&
        absl::SimpleAtoi(size.substr(0, size.size() - 1), &kib) && kib >= 16 && kib <= kMib) {
      caches[*level] = kib * kKib;
    }
  }
  return caches;
}

// `visit` takes an offset, a size and a number of passes.
template <typename Visit>
Stream MakeStream(size_t size_bytes, Visit visit) {
  if (size_bytes <= kStepBytes) {
    return {[=](uint64_t count) { visit(0, size_bytes, count); }, static_cast<double>(size_bytes)};
  }
  return {[=, offset = size_t{0}](uint64_t count) mutable {
            for (; count > 0; --count, offset += kStepBytes) {
              if (offset + kStepBytes > size_bytes) offset = 0;
              visit(offset, kStepBytes, 1);
            }
          },
          kStepBytes};
}

// Retries a few times while the slices are not steady, and returns the highest rate.
double MeasureUndisturbedRate(Work work, const std::function<void()>& before_slice = [] {}) {
  SliceTimer timer(std::move(work), kSliceNs);
  double best_rate = 0;
  for (int attempt = 0; attempt == 0 || (attempt < kMaxMemoryAttempts && !timer.IsSteady());
       ++attempt) {
    for (timer.Clear(); timer.count() < kSlicesPerMeasurement; timer.RunSlice()) before_slice();
    best_rate = std::max(best_rate, timer.GetUndisturbedRate());
  }
  return best_rate;
}

double MeasureBytesPerNs(const Stream& stream) {
  return MeasureUndisturbedRate(stream.work) * stream.unit_bytes;
}

// Measures by pointer chasing, in an order that prefetchers cannot predict.
double MeasureLatencyNs(std::span<std::byte> bytes, bool fits_in_cache) {
  const size_t line_count = bytes.size() / kCacheLineBytes;
  const auto get_line_address = [&](size_t index) {
    return bytes.data() + index * kCacheLineBytes;
  };
  // Modulo a power of two, this generator visits every line before it repeats.
  const auto get_next_line = [&](size_t line) {
    return (line * 1'664'525 + 1'013'904'223) & (line_count - 1);
  };
  for (size_t line = 0; line < line_count; ++line) {
    const std::byte* next = get_line_address(get_next_line(line));
    std::memcpy(get_line_address(line), static_cast<const void*>(&next), sizeof next);
  }
  const std::byte* position = bytes.data();
  const auto chase_pointers = [&position](uint64_t count) {
    const std::byte* address = position;
    for (; count > 0; --count)
      address = *reinterpret_cast<const std::byte* const volatile*>(address);
    position = address;
  };
  // Pointer chasing is too slow to keep its cache lines resident in a shared cache. One fast pass
  // from the current position reloads the lines. After that pass, the lines that are chased next
  // are the least recently used, so they are not in an inner cache.
  const auto reload_lines = [&] {
    size_t line = (position - bytes.data()) / kCacheLineBytes;
    for (size_t step = 0; fits_in_cache && step < line_count; ++step, line = get_next_line(line)) {
      std::ignore =
          static_cast<std::byte>(*static_cast<const volatile std::byte*>(get_line_address(line)));
    }
  };
  return 1 / MeasureUndisturbedRate(chase_pointers, reload_lines);
}

}  // namespace

std::vector<WorkingSet> ChooseWorkingSets(const SystemFiles& system, uint32_t cpu,
                                          uint64_t ram_bytes) {
  std::vector<WorkingSet> sets;
  size_t inner_cache_bytes = 0;
  for (const auto& [level, cache_bytes] : ReadDataCacheSizes(system, cpu)) {
    // Use at most half of the cache, to allow for page tables and imperfect replacement. Outer
    // caches are also shared with other cores.
    const size_t size_bytes =
        std::min({std::bit_floor(cache_bytes / 2), kMaxCacheWorkingSetBytes,
                  inner_cache_bytes == 0 ? SIZE_MAX : std::bit_ceil(4 * inner_cache_bytes)});
    if (size_bytes > inner_cache_bytes) sets.push_back({fmt::format("L{}", level), size_bytes});
    inner_cache_bytes = cache_bytes;
  }
  // Most Android kernels report no cache sizes. Every Arm core has at least 16 KiB of L1.
  if (sets.empty()) sets = {{"L1", 16 * kKib}, {"cache", 128 * kKib}, {"cache", 2 * kMib}};
  // The kernel does not report a phone's system cache, so use at least 128 MiB.
  const uint64_t target_bytes =
      std::clamp<uint64_t>(4 * uint64_t{inner_cache_bytes}, 128 * kMib, 512 * kMib);
  const uint64_t max_bytes = std::max<uint64_t>(ram_bytes / 8, kMaxCacheWorkingSetBytes);
  sets.push_back({"memory", static_cast<size_t>(
                                std::min(std::bit_ceil(target_bytes), std::bit_floor(max_bytes)))});
  return sets;
}

absl::StatusOr<std::unique_ptr<Arena>> Arena::Make(size_t size_bytes) {
  void* start =
      mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return SystemError(fmt::format("cannot allocate {} MiB", size_bytes / kMib));
  madvise(start, size_bytes, MADV_HUGEPAGE);
  // Unwritten pages would all map to the kernel's zero page.
  std::memset(start, 1, size_bytes);
  return std::unique_ptr<Arena>(new Arena({static_cast<std::byte*>(start), size_bytes}));
}

Arena::~Arena() { munmap(bytes_.data(), bytes_.size()); }

Stream MakeReadStream(std::span<std::byte> bytes) {
  return MakeStream(bytes.size(), [bytes, read = SelectMemoryKernels().read](
                                      size_t offset, size_t size_bytes, uint64_t passes) {
    read(bytes.data() + offset, size_bytes, passes);
  });
}

MemoryLevel MeasureLevel(const WorkingSet& set, const Arena& arena) {
  const MemoryKernels kernels = SelectMemoryKernels();
  const std::span<std::byte> bytes = arena.bytes().first(set.size_bytes);
  const size_t half_bytes = bytes.size() / 2;
  const auto write_range = [&](size_t offset, size_t size_bytes, uint64_t passes) {
    kernels.write(bytes.data() + offset, size_bytes, passes);
  };
  const auto copy_range = [&](size_t offset, size_t size_bytes, uint64_t passes) {
    kernels.copy(bytes.data() + half_bytes + offset, bytes.data() + offset, size_bytes, passes);
  };

  MemoryLevel level;
  level.set_level(set.level);
  level.set_working_set_kib(set.size_bytes / kKib);
  // Loads the set into the cache. For the memory level, only the end of the set remains cached.
  const int64_t ramp_end_ns = NowNs() + (set.level == "memory" ? kMemoryRampNs : 0);
  do {
    kernels.read(bytes.data(), bytes.size(), 1);
  } while (NowNs() < ramp_end_ns);
  level.set_read_gb_s(MeasureBytesPerNs(MakeReadStream(bytes)));
  level.set_write_gb_s(MeasureBytesPerNs(MakeStream(bytes.size(), write_range)));
  level.set_copy_gb_s(2 * MeasureBytesPerNs(MakeStream(half_bytes, copy_range)));
  level.set_latency_ns(MeasureLatencyNs(bytes, set.level != "memory"));
  return level;
}

}  // namespace paddock::probe
