#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/workload/cpu_wait.h"
#include "agent/workload/runner_messages.h"
#include "agent/workload/workload_context.h"

namespace paddock {

// The client for one runner process; see docs/runner-protocol.md. Replies are untrusted input.
class RunnerClient {
 public:
  static constexpr uint32_t kMaxIterationsInBlock = 2000;

  // A request for 1 to `count` iterations, which ends early after `budget_ns`.
  struct Block {
    uint32_t count = 1;
    int64_t budget_ns = 0;
    int64_t pause_ns = 0;
    int64_t period_ns = 0;
    bool is_measured = false;
    bool measures_cpu_wait = false;  // fills cpu_wait_ns, if the kernel has schedstat
  };

  // Starts the plan's runner and loads the model.
  static absl::StatusOr<std::unique_ptr<RunnerClient>> Launch(const Plan& plan,
                                                              LaunchPurpose purpose,
                                                              WorkloadContext* context);
  ~RunnerClient();

  const Event::Launched& launched() const { return launched_; }
  // An error that the runner reports has the cause kUnsupported or kRejected.
  absl::StatusOr<Event::Iterations> Run(const Block& options);
  absl::StatusOr<Event::Outputs> GetOutputs();
  // Fetches the outputs and runs all the output checks of `spec`. Also updates launched() with two
  // values that can change during an inference: the output shapes, and `kernel_note`, which
  // describes how the kernels differ from the runtime's usual ones.
  absl::StatusOr<Event::Outputs> CheckOutputs(const Case& spec);
  absl::Status SaveOutputs(const std::string& directory);
  // Compares the outputs with those that another runner saved in the given directory.
  absl::StatusOr<Event::Outputs> CompareOutputs(const std::string& directory, const Case& spec);
  absl::StatusOr<Event::Profiled> Profile(uint32_t count, int64_t budget_ns);
  absl::StatusOr<AccuracyProgress> Score(int64_t budget_ns);
  void RecordPeakMemory();
  // Suspends the runner with SIGSTOP, since its threads may busy-wait while idle. The next request
  // resumes the runner.
  void Freeze();

 private:
  RunnerClient(std::unique_ptr<Child> child, WorkloadContext* context)
      : child_(std::move(child)), context_(context) {}

  template <typename Message>
  absl::StatusOr<Message> SendRequest(const nlohmann::json& request);
  // Returns nullopt if the runner exits or closes its socket before it has replied.
  absl::StatusOr<std::optional<std::string>> ExchangeLines(const std::string& line);
  ChildExit Shutdown();
  void ResumeProcess();
  void AddCpuWait(const CpuUsage& usage, int64_t request_ns, Event::Iterations* block) const;

  std::unique_ptr<Child> child_;
  WorkloadContext* const context_;
  Event::Launched launched_;
  std::string generated_inputs_note_;
  bool is_suspended_ = false;
  uint64_t min_iteration_ns_ = UINT64_MAX;
};

}  // namespace paddock
