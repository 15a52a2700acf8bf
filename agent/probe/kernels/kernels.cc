#include "agent/probe/kernels.h"

#include <utility>

#include "agent/probe/kernels/loops.h"
#include "agent/probe/kernels/reference.h"

namespace paddock::probe {
namespace {

constexpr size_t kMaxPeakKernels = 16;

struct PreparedLoop {
  Operands operands;
  PeakLoop loop;
};

const std::vector<PreparedLoop>& GetPreparedLoops() {
  static const auto* const loops = [] {
    // The vector is never freed, because a thread may still be running a kernel at exit.
    auto* prepared = new std::vector<PreparedLoop>;
    for (const PeakLoop& loop : ListSupportedPeakLoops())
      prepared->push_back({MakeTimingOperands(loop), loop});
    return prepared;
  }();
  return *loops;
}

[[gnu::noinline]] void RunPreparedLoop(size_t index, uint64_t loops) {
  const PreparedLoop& prepared = GetPreparedLoops()[index];
  alignas(64) std::array<std::byte, kMaxSums * kMaxVectorBytes> sums;
  prepared.loop.function(loops, &prepared.operands, sums.data());
}

// A function pointer carries no state, so each index has its own pair of functions.
template <size_t... kIndex>
constexpr std::array<PeakKernel, sizeof...(kIndex)> MakeEntryPoints(
    std::index_sequence<kIndex...>) {
  return {
      PeakKernel{.run = [](uint64_t loops) { RunPreparedLoop(kIndex, loops); },
                 .verify = [] { return MatchesReference(GetPreparedLoops()[kIndex].loop); }}...};
}

}  // namespace

std::vector<PeakKernel> ListPeakKernels() {
  static constexpr auto kEntryPoints = MakeEntryPoints(std::make_index_sequence<kMaxPeakKernels>());
  std::vector<PeakKernel> kernels;
  for (const PreparedLoop& prepared : GetPreparedLoops()) {
    PeakKernel kernel = kEntryPoints.at(kernels.size());
    kernel.type = prepared.loop.arithmetic.type;
    kernel.isa = prepared.loop.isa;
    kernel.ops_per_loop = static_cast<double>(prepared.loop.OpsPerLoop());
    kernels.push_back(kernel);
  }
  return kernels;
}

void RunClockChain(uint64_t loops) {
  // Some cores eliminate additions of small constants during register renaming, so add an address.
  paddock_chain(loops, reinterpret_cast<uintptr_t>(&loops));
}

}  // namespace paddock::probe
