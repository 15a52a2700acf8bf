// Chooses among the loops of armv7.S.
#ifdef __arm__

#include <sys/auxv.h>

#include "agent/probe/kernels/loops.h"

namespace paddock::probe {

extern "C" {
LoopFunction paddock_vmla, paddock_vfma;
ReadFunction paddock_neon_read, paddock_vfp_read;
WriteFunction paddock_neon_write, paddock_vfp_write;
CopyFunction paddock_neon_copy, paddock_vfp_copy;
}

std::vector<PeakLoop> ListSupportedPeakLoops() {
  const uint32_t hwcap = getauxval(AT_HWCAP);
  if (!(hwcap & HWCAP_ARM_NEON)) return {};
  if (hwcap & HWCAP_ARM_VFPv4) return {{"neon", paddock_vfma, kFp32Fma, 16, 14}};
  return {{"neon-vmla", paddock_vmla, kFp32Fma, 16, 14}};
}

MemoryKernels SelectMemoryKernels() {
  if (getauxval(AT_HWCAP) & HWCAP_ARM_NEON) {
    return {paddock_neon_read, paddock_neon_write, paddock_neon_copy};
  }
  return {paddock_vfp_read, paddock_vfp_write, paddock_vfp_copy};
}

std::optional<uint64_t> ReadCycleCounter() { return std::nullopt; }

}  // namespace paddock::probe

#endif
