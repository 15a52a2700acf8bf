// Chooses among the loops of arm64.S.
#ifdef __aarch64__

#include <sys/auxv.h>

#include "agent/probe/kernels/loops.h"

namespace paddock::probe {

extern "C" {
LoopFunction paddock_neon_fp64, paddock_neon_fp32, paddock_neon_fp16, paddock_sdot, paddock_smmla,
    paddock_bfdot, paddock_bfmmla, paddock_sve_fp64, paddock_sve_fp32, paddock_sve_fp16,
    paddock_sve_sdot, paddock_sve2_smlalb;
size_t paddock_sve_vector_bytes();
ReadFunction paddock_neon_read;
WriteFunction paddock_neon_write;
CopyFunction paddock_neon_copy;
}

namespace {

constexpr Arithmetic kInt8Matrix{"int8", Number::kInt8, Number::kInt32, Instruction::kMatrix, 64};
constexpr Arithmetic kBf16Matrix{"bf16", Number::kBf16, Number::kFp32, Instruction::kMatrix, 32};
constexpr Arithmetic kInt8Bottom{"int8", Number::kInt8, Number::kInt16, Instruction::kBottom, 16};

}  // namespace

// Linux reports only the features that every core has.
std::vector<PeakLoop> ListSupportedPeakLoops() {
  const uint64_t hwcap = getauxval(AT_HWCAP);
  const uint64_t hwcap2 = getauxval(AT_HWCAP2);
  std::vector<PeakLoop> loops = {{"neon", paddock_neon_fp64, kFp64Fma, 16, 24},
                                 {"neon", paddock_neon_fp32, kFp32Fma, 16, 24}};
  if (hwcap & HWCAP_ASIMDHP) loops.push_back({"neon", paddock_neon_fp16, kFp16Fma, 16, 24});
  if (hwcap & HWCAP_ASIMDDP) loops.push_back({"dotprod", paddock_sdot, kInt8Dot, 16, 24});
  if (hwcap2 & HWCAP2_I8MM) loops.push_back({"i8mm", paddock_smmla, kInt8Matrix, 16, 24});
  if (hwcap2 & HWCAP2_BF16) {
    loops.push_back({"bfdot", paddock_bfdot, kBf16Dot, 16, 24});
    loops.push_back({"bfmmla", paddock_bfmmla, kBf16Matrix, 16, 24});
  }
  if (hwcap & HWCAP_SVE) {
    const size_t bytes = paddock_sve_vector_bytes();
    loops.push_back({"sve", paddock_sve_fp64, kFp64Fma, bytes, 24});
    loops.push_back({"sve", paddock_sve_fp32, kFp32Fma, bytes, 24});
    loops.push_back({"sve", paddock_sve_fp16, kFp16Fma, bytes, 24});
    loops.push_back({"sve", paddock_sve_sdot, kInt8Dot, bytes, 24});
    if (hwcap2 & HWCAP2_SVE2)
      loops.push_back({"sve2", paddock_sve2_smlalb, kInt8Bottom, bytes, 24});
  }
  return loops;
}

MemoryKernels SelectMemoryKernels() {
  return {paddock_neon_read, paddock_neon_write, paddock_neon_copy};
}

std::optional<uint64_t> ReadCycleCounter() {
  uint64_t ticks = 0;
  asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

}  // namespace paddock::probe

#endif
