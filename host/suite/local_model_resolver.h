#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "host/model/case_resolution.h"
#include "host/suite/local_job.h"

namespace paddock::cli {

// Resolves cases against their local model files, and collects the problems of all cases.
class LocalModelResolver {
 public:
  // Adds the model's external files, and returns one case for each selected signature. The cases
  // retain the requested shapes, from which the daemon builds their keys. Each problem message
  // starts with `origin`.
  absl::StatusOr<std::vector<LocalCase>> Resolve(LocalCase local_case, const std::string& origin);

  // Returns the case as the daemon will complete it.
  Case CompleteCase(const LocalCase& local_case, const Case& side);

  // One error that lists the problems of every case so far.
  absl::Status GetStatus() const;

 private:
  void ResolveSignature(LocalCase& local_case, const std::string& origin);
  std::vector<std::string> ResolveCopy(const LocalCase& local_case, const Case& side, Case* copy);

  ModelCache models_;
  std::map<std::string, absl::StatusOr<std::string>> heads_by_path_;
  std::vector<std::string> problems_;
  std::set<std::string> seen_problems_;
};

}  // namespace paddock::cli
