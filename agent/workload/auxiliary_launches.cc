#include "agent/workload/auxiliary_launches.h"

#include <algorithm>

#include "agent/workload/runner_client.h"
#include "agent/workload/stopping_rules.h"
#include "common/base/files.h"
#include "common/case/model_options.h"

namespace paddock {
namespace {

constexpr uint32_t kMaxProfiledRuns = 100;
constexpr int64_t kProfileBudgetNs = 500 * kNsPerMs;
constexpr int64_t kScoreRequestBudgetNs = 500 * kNsPerMs;

absl::Status SaveCpuOutputs(const Plan& plan, WorkloadContext* context) {
  RETURN_IF_ERROR(CreatePrivateDirectory(context->directory / kCpuOutputsDirectory));
  ASSIGN_OR_RETURN(const auto runner,
                   RunnerClient::Launch(plan, LaunchPurpose::kCpuReference, context));
  RETURN_IF_ERROR(runner->Run({}).status());
  return runner->SaveOutputs(kCpuOutputsDirectory);
}

absl::Status FillCompileCache(const Plan& plan, WorkloadContext* context) {
  RETURN_IF_ERROR(ClearCompileCache(*context));
  ASSIGN_OR_RETURN(const auto runner, RunnerClient::Launch(plan, LaunchPurpose::kMeasure, context));
  return runner->Run({}).status();  // Some runtimes write the cache on the first run.
}

absl::Status PublishOutputs(const WorkloadContext& context) {
  std::vector<std::string> names = ListDirectory(context.directory / kOutputsDirectory);
  if (names.empty()) {
    return absl::FailedPreconditionError(
        "the runner saved no outputs: it does not support --save-outputs");
  }
  std::sort(names.begin(), names.end());
  for (const std::string& name : names) {
    RETURN_IF_ERROR(context.PublishOutputFile(std::filesystem::path(kOutputsDirectory) / name));
  }
  return absl::OkStatus();
}

absl::Status ProfileOperators(const Plan& plan, WorkloadContext* context) {
  ASSIGN_OR_RETURN(const auto runner, RunnerClient::Launch(plan, LaunchPurpose::kProfile, context));
  RETURN_IF_ERROR(runner->Run({}).status());
  RETURN_IF_ERROR(runner->Run({.count = 20, .budget_ns = 3 * kWarmupBlockNs}).status());
  const Case& spec = plan.case_();
  Event event;
  ASSIGN_OR_RETURN(*event.mutable_profiled(),
                   spec.has_runs() ? runner->Profile(std::min(spec.runs(), kMaxProfiledRuns), 0)
                                   : runner->Profile(kMaxProfiledRuns, kProfileBudgetNs));
  context->events->EmitForSide(std::move(event));
  return absl::OkStatus();
}

absl::Status ScoreDataset(const Plan& plan, WorkloadContext* context) {
  ASSIGN_OR_RETURN(const auto runner, RunnerClient::Launch(plan, LaunchPurpose::kMeasure, context));
  AccuracyProgress progress;
  while (!progress.is_done) {
    ASSIGN_OR_RETURN(progress, runner->Score(kScoreRequestBudgetNs));
  }
  Event event;
  *event.mutable_scored() = progress.accuracy;
  context->events->EmitForSide(std::move(event));
  return absl::OkStatus();
}

}  // namespace

absl::Status ClearCompileCache(const WorkloadContext& context) {
  RemoveTree(context.directory / kCompileCacheDirectory);
  return CreatePrivateDirectory(context.directory / kCompileCacheDirectory);
}

absl::Status RunPreMeasurementSteps(const Plan& plan, WorkloadContext* context) {
  const Case& spec = plan.case_();
  if (IsCpuCheckEnabled(spec)) {
    RETURN_IF_ERROR(
        WithContext("computing the reference outputs on the CPU (--no-check-cpu skips this)",
                    SaveCpuOutputs(plan, context)));
  }
  if (spec.save_outputs())
    RETURN_IF_ERROR(CreatePrivateDirectory(context->directory / kOutputsDirectory));
  return spec.compile_cache() == "cached" ? FillCompileCache(plan, context) : absl::OkStatus();
}

absl::Status RunPostMeasurementSteps(const Plan& plan, WorkloadContext* context) {
  const Case& spec = plan.case_();
  if (spec.save_outputs()) RETURN_IF_ERROR(PublishOutputs(*context));
  if (spec.profile()) RETURN_IF_ERROR(WithContext("profiling", ProfileOperators(plan, context)));
  if (!spec.has_dataset()) return absl::OkStatus();
  return WithContext("scoring the dataset", ScoreDataset(plan, context));
}

}  // namespace paddock
