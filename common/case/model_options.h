// Validates combinations of model options. An option that would have no effect is rejected.
#pragma once

#include "common/base/status.h"
#include "common/case/delegation.h"

namespace paddock {

inline constexpr int kMaxTopClasses = 5;

absl::Status CheckModelOptions(const Case& spec);

// Removes the options that only an accelerator uses.
void ClearAcceleratorOptions(Case* spec);

// Whether the outputs are compared with those of the same model on the CPU.
inline bool IsCpuCheckEnabled(const Case& spec) {
  if (spec.has_check_cpu()) return spec.check_cpu();
  return RequestsAccelerator(spec) && !spec.has_tool() && !spec.compile_only();
}

}  // namespace paddock
