#pragma once

#include <memory>
#include <vector>

#include "proto/agent.pb.h"

namespace paddock {

class Workload;
struct WorkloadContext;

// The properties of one kind of workload that are needed before it is instantiated. Each Workload
// implementation defines one as its kType.
struct WorkloadType {
  std::unique_ptr<Workload> (*create)(const Plan& plan, WorkloadContext* context) = nullptr;
  // Returns the files that the workload needs, with their names in the working directory. Omits the
  // pack's files and the files that ForEachNamedFile visits. Null if the workload needs no other
  // files.
  std::vector<FileRef> (*list_files)(const Case& spec) = nullptr;
  bool requires_pack_command = false;
  // False only if the workload runs no user code and reads no cached file.
  bool requires_project_isolation = true;
};

// Returns the type of `spec` itself, ignoring its base.
const WorkloadType& GetWorkloadType(const Case& spec);

}  // namespace paddock
