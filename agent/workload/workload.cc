#include "agent/workload/workload.h"

#include "agent/workload/command.h"
#include "agent/workload/model.h"
#include "agent/workload/probe.h"
#include "agent/workload/vendor_tool.h"

namespace paddock {

const WorkloadType& GetWorkloadType(const Case& spec) {
  if (spec.has_tool()) return VendorToolWorkload::kType;
  if (spec.has_model()) return ModelWorkload::kType;
  if (spec.probe()) return ProbeWorkload::kType;
  return CommandWorkload::kType;
}

std::unique_ptr<Workload> CreateWorkload(const Plan& plan, WorkloadContext* context) {
  return GetWorkloadType(plan.case_()).create(plan, context);
}

}  // namespace paddock
