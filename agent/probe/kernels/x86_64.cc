// Chooses among the loops of x86_64.S.
#ifdef __x86_64__

#include "agent/probe/kernels/loops.h"

namespace paddock::probe {

extern "C" {
LoopFunction paddock_sse_fp64, paddock_sse_fp32, paddock_avx2_fp64, paddock_avx2_fp32,
    paddock_avx_vnni, paddock_avx512_fp64, paddock_avx512_fp32, paddock_avx512_vnni,
    paddock_avx512_bf16;
ReadFunction paddock_sse_read, paddock_avx_read, paddock_avx512_read;
WriteFunction paddock_sse_write, paddock_avx_write, paddock_avx512_write;
CopyFunction paddock_sse_copy, paddock_avx_copy, paddock_avx512_copy;
}

namespace {

constexpr Arithmetic kFp64Sse{"fp64", Number::kFp64, Number::kFp64, Instruction::kMultiplyOrAdd, 2};
constexpr Arithmetic kFp32Sse{"fp32", Number::kFp32, Number::kFp32, Instruction::kMultiplyOrAdd, 4};

}  // namespace

// __builtin_cpu_supports also checks that the operating system saves the wide registers.
std::vector<PeakLoop> ListSupportedPeakLoops() {
  std::vector<PeakLoop> loops = {{"sse", paddock_sse_fp64, kFp64Sse, 16, 14},
                                 {"sse", paddock_sse_fp32, kFp32Sse, 16, 14}};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    loops.push_back({"avx2", paddock_avx2_fp64, kFp64Fma, 32, 14});
    loops.push_back({"avx2", paddock_avx2_fp32, kFp32Fma, 32, 14});
    if (__builtin_cpu_supports("avxvnni"))
      loops.push_back({"avx-vnni", paddock_avx_vnni, kInt8Dot, 32, 14});
  }
  if (__builtin_cpu_supports("avx512f")) {
    loops.push_back({"avx512", paddock_avx512_fp64, kFp64Fma, 64, 24});
    loops.push_back({"avx512", paddock_avx512_fp32, kFp32Fma, 64, 24});
  }
  if (__builtin_cpu_supports("avx512vnni")) {
    loops.push_back({"avx512-vnni", paddock_avx512_vnni, kInt8Dot, 64, 24});
  }
  if (__builtin_cpu_supports("avx512bf16")) {
    loops.push_back({"avx512-bf16", paddock_avx512_bf16, kBf16Dot, 64, 24});
  }
  return loops;
}

MemoryKernels SelectMemoryKernels() {
  if (__builtin_cpu_supports("avx512f")) {
    return {paddock_avx512_read, paddock_avx512_write, paddock_avx512_copy};
  }
  if (__builtin_cpu_supports("avx")) return {paddock_avx_read, paddock_avx_write, paddock_avx_copy};
  return {paddock_sse_read, paddock_sse_write, paddock_sse_copy};
}

std::optional<uint64_t> ReadCycleCounter() {
  __builtin_ia32_lfence();  // Otherwise the read may precede earlier instructions.
  return __builtin_ia32_rdtsc();
}

}  // namespace paddock::probe

#endif
