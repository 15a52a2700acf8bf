#include "host/analysis/adapter_checks.h"

#include <fmt/core.h>

#include "host/analysis/findings.h"

namespace paddock {

void CheckAdapter(Result* result) {
  const Delegation& delegation = result->delegation();
  if (!delegation.software()) return;
  AddFinding(Finding::SOFTWARE_RENDERER,
             fmt::format("{} is software that runs on the CPU, so this is not the time of a GPU or "
                         "an NPU",
                         delegation.adapter().empty() ? "the adapter" : delegation.adapter()),
             result);
  for (auto* rows : {result->mutable_ops(), result->mutable_op_types()}) {
    for (Operator& row : *rows) {
      if (row.ran_on() == delegation.accelerator()) row.set_ran_on("software " + row.ran_on());
    }
  }
}

}  // namespace paddock
