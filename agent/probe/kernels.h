// The assembly loops that a probe times. The functions below return only the loops that this CPU
// supports.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace paddock::probe {

// Register-only multiply-adds, with enough independent accumulators to fill every pipeline.
struct PeakKernel {
  const char* type;  // As in Peak.type.
  const char* isa;
  double ops_per_loop;
  // `loops` must be at least 1. The loop runs at full speed for any value of `loops`, because no
  // sum overflows into a slow path of the CPU.
  void (*run)(uint64_t loops);
  // Runs the same loop on known data, and compares every sum with a scalar reference that counts
  // its operations. Returns true if the sums match and the count is ops_per_loop.
  bool (*verify)();
};

std::vector<PeakKernel> ListPeakKernels();

// These kernels use the widest loads and stores available. Buffer addresses and sizes must be
// multiples of 4096 bytes, and `passes` must be at least 1.
struct MemoryKernels {
  void (*read)(const std::byte* data, size_t size_bytes, uint64_t passes);
  void (*write)(std::byte* data, size_t size_bytes, uint64_t passes);
  void (*copy)(std::byte* to, const std::byte* from, size_t size_bytes, uint64_t passes);
};

MemoryKernels SelectMemoryKernels();

// The clock chain is a sequence of dependent additions, each of which takes one cycle on every
// core.
inline constexpr uint64_t kChainCyclesPerLoop = 128;
void RunClockChain(uint64_t loops);

// Returns the TSC or cntvct_el0. Returns nullopt on armv7, where reading the counter can trap.
std::optional<uint64_t> ReadCycleCounter();

}  // namespace paddock::probe
