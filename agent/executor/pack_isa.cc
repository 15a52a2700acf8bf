#include "agent/executor/pack_isa.h"

#include <fmt/core.h>

#include "agent/device/isa_mismatch.h"
#include "agent/process/error_cause.h"

namespace paddock {

absl::Status CheckPackIsa(const Plan& plan, const SystemFiles& system, const Device& device,
                          const CpuSet& cpus) {
  const auto uses_glibc = [](const Pack& pack) {
    return !pack.command().empty() && pack.command(0).contains("ld-linux-aarch64");
  };
  if (!uses_glibc(plan.pack()) && !uses_glibc(plan.base().pack())) return absl::OkStatus();
  const CpuSet affected_cpus = cpus & FindCpusWithMisreportedIsa(system, device);
  if (affected_cpus.empty()) return absl::OkStatus();
  return MakeTypedError(
      ErrorCause::kUnsupported,
      fmt::format("the kernel reports atomic instructions that CPU {} lacks, so a Linux build of "
                  "the runtime would crash there: use --cpus little, pass an Android build to "
                  "--runtime-library, or update to Android 9",
                  affected_cpus.FormatList()));
}

}  // namespace paddock
