#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "agent/workload/idle_pacer.h"
#include "agent/workload/net_mean.h"
#include "agent/workload/runner_client.h"

namespace paddock {

// One measured launch of a model. Call the methods in the order declared. Times are in nanoseconds.
class ModelLaunch {
 public:
  // Starts the runner and loads the model. Emits no event.
  static absl::StatusOr<std::unique_ptr<ModelLaunch>> Load(const Plan& plan,
                                                           WorkloadContext* context);
  ~ModelLaunch() { runner_->RecordPeakMemory(); }

  // Emits the Launched event and runs the first inference. If `is_first`, also checks its outputs.
  absl::Status Start(bool is_first);
  // If the case specifies a warm-up count, runs that many iterations. Otherwise runs `block_count`
  // blocks or, if `block_count` is absent, runs until the latency is stable. Returns the number of
  // blocks that later launches need.
  absl::StatusOr<size_t> WarmUp(std::optional<size_t> block_count = std::nullopt);
  // Returns the median iteration time. In a sustained launch, the median covers only the last
  // quarter of the iterations.
  absl::StatusOr<double> Measure();
  // Replaces Measure in an interleaved comparison. Runs one discarded inference to refill the
  // caches, then `count` measured inferences, and returns their net times.
  absl::StatusOr<std::vector<double>> MeasureInterleavedBlock(uint32_t count);
  absl::Status ReportMetrics();

  RunnerClient& runner() { return *runner_; }
  double last_block_min_ns() const { return last_block_min_ns_; }
  // Covers the measured iterations. In a sustained launch, covers only the last quarter of them.
  const NetMean& net_mean() const { return net_mean_; }

 private:
  ModelLaunch(const Case& spec, std::unique_ptr<RunnerClient> runner, WorkloadContext* context)
      : spec_(spec), runner_(std::move(runner)), context_(context) {}

  void EmitLaunched(bool is_first);
  absl::Status RunCheckedInference();
  absl::StatusOr<double> ReportCompilation();
  int64_t GetBlockBudgetNs() const;
  // Returns the iteration times. They exclude CPU wait if `drop_first` is true, and are elapsed
  // times otherwise.
  absl::StatusOr<std::vector<double>> RunBlock(uint32_t count, int64_t budget_ns, bool warmup,
                                               bool drop_first = false);
  // Emits `block`, and returns its times as RunBlock does.
  std::vector<double> RecordBlock(Event::Iterations block, bool warmup, bool drop_first);
  absl::StatusOr<double> RunIterations(uint32_t count, bool warmup);
  absl::StatusOr<double> RunSustained();

  const Case& spec_;
  const std::unique_ptr<RunnerClient> runner_;
  WorkloadContext* const context_;
  const int64_t launched_ns_ = NowNs();
  double last_block_min_ns_ = 0;
  NetMean net_mean_;
  IdlePacer idle_pacer_;
};

}  // namespace paddock
