#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "agent/runner/core/runtime.h"
#include "agent/runner/onnxruntime/onnxruntime_provider.h"

namespace paddock::runner::ort {

// The paths to which a session writes its profile. An empty path disables that output.
struct ProfileFiles {
  std::string trace_prefix = {};
  std::string qnn_events = {};
};

// Returns the number of events in the trace, and at least 1.
int64_t CountEvents(const std::string& trace_path);

// Aggregates the traces of several sessions. Owns the temporary directory that contains them.
class Profile {
 public:
  Profile();
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile();

  ProfileFiles files() const { return {directory_ + "/trace", directory_ + "/qnn.csv"}; }

  void EndWarmup();

  // Adds the `runs` inferences that follow the first `warmups`, and deletes the trace.
  void AddTrace(const std::string& trace_path, int64_t warmups, int64_t runs,
                const Placement& placement);

  std::vector<OperatorCost> GetOperatorCosts() const;

 private:
  OperatorCost& GetOrAddRow(const std::string& name, const std::string& type,
                            const std::string& ran_on);
  int64_t AddQnnNodes(const Placement& placement);

  std::string directory_ = "profile-XXXXXX";
  int64_t qnn_warmup_bytes_ = 0;
  std::map<std::tuple<std::string, std::string, std::string>, OperatorCost> rows_;
};

}  // namespace paddock::runner::ort
