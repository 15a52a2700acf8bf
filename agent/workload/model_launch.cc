#include "agent/workload/model_launch.h"

#include <fmt/core.h>

#include "agent/monitor/monitor.h"
#include "agent/process/error_cause.h"
#include "agent/workload/auxiliary_launches.h"
#include "agent/workload/stopping_rules.h"
#include "common/case/delegation.h"
#include "common/case/validation.h"
#include "common/stats/statistics.h"

namespace paddock {

absl::StatusOr<std::unique_ptr<ModelLaunch>> ModelLaunch::Load(const Plan& plan,
                                                               WorkloadContext* context) {
  const Case& spec = plan.case_();
  if (spec.compile_cache() == "cold") RETURN_IF_ERROR(ClearCompileCache(*context));
  context->monitor->SetMeasuring(spec.compile_only());
  auto runner = RunnerClient::Launch(plan, LaunchPurpose::kMeasure, context);
  context->monitor->SetMeasuring(false);
  RETURN_IF_ERROR(runner.status());
  return std::unique_ptr<ModelLaunch>(new ModelLaunch(spec, *std::move(runner), context));
}

absl::Status ModelLaunch::Start(bool is_first) {
  const bool is_skipped =
      spec_.skip_unsupported() && IsCpuFallback(spec_, runner_->launched().delegation());
  if (is_first && !is_skipped && !spec_.compile_only()) return RunCheckedInference();
  EmitLaunched(is_first);
  if (is_skipped) return MakeTypedError(ErrorCause::kCpuFallback, "");
  return spec_.compile_only() ? absl::OkStatus() : RunIterations(1, /*warmup=*/true).status();
}

void ModelLaunch::EmitLaunched(bool is_first) {
  Event launched;
  *launched.mutable_launched() = runner_->launched();
  if (!is_first) launched.mutable_launched()->clear_runtime();
  context_->events->EmitForSide(std::move(launched));
}

// The events are emitted last, because Launched includes the shapes of the inference's outputs.
absl::Status ModelLaunch::RunCheckedInference() {
  absl::StatusOr<Event::Iterations> block = runner_->Run({});
  // Check the outputs now, since a stateful model produces different outputs on later runs.
  absl::StatusOr<Event::Outputs> checked =
      block.ok() ? runner_->CheckOutputs(spec_) : absl::StatusOr<Event::Outputs>(block.status());
  EmitLaunched(/*is_first=*/true);
  if (block.ok()) RecordBlock(*std::move(block), /*warmup=*/true, /*drop_first=*/false);
  Event outputs;
  ASSIGN_OR_RETURN(*outputs.mutable_outputs(), std::move(checked));
  outputs.mutable_outputs()->clear_metrics();
  context_->events->EmitForSide(std::move(outputs));
  return absl::OkStatus();
}

absl::StatusOr<size_t> ModelLaunch::WarmUp(std::optional<size_t> block_count) {
  // The first inference counts as a warm-up iteration.
  if (spec_.warmup() > 1) RETURN_IF_ERROR(RunIterations(spec_.warmup() - 1, true).status());
  if (spec_.has_warmup() || spec_.compile_only()) return 0;
  const int64_t start_ns = NowNs();
  std::vector<double> medians;
  while (block_count ? medians.size() < *block_count
                     : !IsWarmupComplete(medians, NowNs() - start_ns)) {
    ASSIGN_OR_RETURN(const std::vector<double> times,
                     RunBlock(UINT32_MAX, kWarmupBlockNs, /*warmup=*/true));
    medians.push_back(ComputeMedian(times));
  }
  if (block_count) return *block_count;
  const auto is_near_final_median = [&](double median) { return median < 1.25 * medians.back(); };
  return std::ranges::find_if(medians, is_near_final_median) - medians.begin();
}

absl::StatusOr<double> ModelLaunch::Measure() {
  if (spec_.compile_only()) return ReportCompilation();
  if (spec_.has_runs()) return RunIterations(spec_.runs(), /*warmup=*/false);
  if (spec_.has_sustain_s()) return RunSustained();
  std::vector<double> all_times;
  while (all_times.size() < (spec_.has_rate_hz() ? kMinFramesPerLaunch : kMinIterationsPerLaunch)) {
    ASSIGN_OR_RETURN(const std::vector<double> times,
                     RunBlock(UINT32_MAX, kLaunchMeasureNs, /*warmup=*/false));
    all_times.insert(all_times.end(), times.begin(), times.end());
  }
  return ComputeMedian(std::move(all_times));
}

absl::StatusOr<std::vector<double>> ModelLaunch::MeasureInterleavedBlock(uint32_t count) {
  ASSIGN_OR_RETURN(std::vector<double> times,
                   RunBlock(count + 1, 0, /*warmup=*/false, /*drop_first=*/true));
  runner_->Freeze();
  if (times.size() <= count) {
    return absl::UnknownError(fmt::format("the runner returned {} of the {} requested iterations",
                                          times.size(), count + 1));
  }
  times.erase(times.begin());
  return times;
}

absl::Status ModelLaunch::ReportMetrics() {
  if (spec_.compile_only()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Event::Outputs outputs, runner_->GetOutputs());
  if (outputs.metrics().empty()) return absl::OkStatus();
  Event event;
  *event.mutable_outputs()->mutable_metrics() = outputs.metrics();
  context_->events->EmitForSide(std::move(event));
  return absl::OkStatus();
}

// Reports the load and prepare time as the launch's only iteration.
absl::StatusOr<double> ModelLaunch::ReportCompilation() {
  const uint64_t duration_ns = runner_->launched().load_ns() + runner_->launched().prepare_ns();
  const auto now_ns = static_cast<uint64_t>(NowNs() - context_->events->origin_ns());
  if (duration_ns == 0 || duration_ns > now_ns) {
    return absl::UnknownError(fmt::format(
        "the runner reported load_ns + prepare_ns = {}; the sum must be between 1 and {}",
        duration_ns, now_ns));
  }
  Event event;
  event.mutable_iterations()->add_start_ns(now_ns - duration_ns);
  event.mutable_iterations()->add_duration_ns(duration_ns);
  net_mean_.AddBlock(event.iterations());
  context_->events->EmitForSide(std::move(event));
  ++context_->iteration_count;
  return static_cast<double>(duration_ns);
}

// Iterations are emitted at this interval, so that they are retained if the runner later hangs.
int64_t ModelLaunch::GetBlockBudgetNs() const {
  return ComputeBackoffNs(NowNs() - launched_ns_, 100, 500);
}

absl::StatusOr<std::vector<double>> ModelLaunch::RunBlock(uint32_t count, int64_t budget_ns,
                                                          bool warmup, bool drop_first) {
  // The hardware counters cannot exclude a discarded iteration, so `drop_first` disables them.
  RunnerClient::Block request{.count = count,
                              .budget_ns = budget_ns,
                              .is_measured = !warmup && !drop_first,
                              .measures_cpu_wait = !warmup};
  if (!warmup) request.pause_ns = SecondsToNs(spec_.pause_s());
  if (!warmup && spec_.has_rate_hz()) request.period_ns = SecondsToNs(1 / spec_.rate_hz());
  // Interleaved blocks leave the cores no idle time.
  if (!drop_first)
    RETURN_IF_ERROR(idle_pacer_.PrepareBlock(&request, context_->cpu_waker, *context_->stop));
  context_->monitor->SetMeasuring(!warmup);
  absl::StatusOr<Event::Iterations> block = runner_->Run(request);
  context_->monitor->SetMeasuring(false);
  RETURN_IF_ERROR(block.status());
  if (!warmup) context_->monitor->CheckEffectiveClock(*block);
  return RecordBlock(*std::move(block), warmup, drop_first);
}

std::vector<double> ModelLaunch::RecordBlock(Event::Iterations block, bool warmup,
                                             bool drop_first) {
  std::vector<double> times(block.duration_ns().begin(), block.duration_ns().end());
  last_block_min_ns_ = std::ranges::min(times);
  block.set_warmup(warmup);
  block.set_first_is_dropped(drop_first);
  if (!warmup) net_mean_.AddBlock(block);
  for (int i = 0; drop_first && i < block.duration_ns_size(); ++i) {
    times[i] = GetNetDurationNs(block, i);
  }
  Event event;
  *event.mutable_iterations() = std::move(block);
  context_->events->EmitForSide(std::move(event));
  context_->iteration_count += times.size();
  context_->monitor->PollBetweenBlocks();
  return times;
}

// Returns the median of the block medians, to avoid storing every iteration.
absl::StatusOr<double> ModelLaunch::RunIterations(uint32_t count, bool warmup) {
  std::vector<double> medians;
  while (count > 0) {
    ASSIGN_OR_RETURN(const std::vector<double> times, RunBlock(count, GetBlockBudgetNs(), warmup));
    count -= times.size();
    medians.push_back(ComputeMedian(times));
  }
  return ComputeMedian(std::move(medians));
}

absl::StatusOr<double> ModelLaunch::RunSustained() {
  const int64_t start_ns = NowNs();
  const int64_t duration_ns = SecondsToNs(spec_.sustain_s());
  double count = 0;
  std::vector<double> last_quarter_medians;
  for (int64_t elapsed_ns = 0; elapsed_ns < duration_ns;) {
    // Fail as soon as the iteration rate is known, not at the end of the run.
    const double projected_count =
        count * spec_.sustain_s() / std::max(NsToMs(elapsed_ns) / 1000, 1.0);
    if (projected_count > kMaxIterationsInCase) {
      return absl::ResourceExhaustedError(
          fmt::format("the run would exceed the limit of {} iterations per case: reduce --sustain, "
                      "or set --rate",
                      kMaxIterationsInCase));
    }
    ASSIGN_OR_RETURN(const std::vector<double> times,
                     RunBlock(UINT32_MAX, GetBlockBudgetNs(), /*warmup=*/false));
    count += static_cast<double>(times.size());
    elapsed_ns = NowNs() - start_ns;
    if (elapsed_ns >= duration_ns / 4 * 3) {
      last_quarter_medians.push_back(ComputeMedian(times));
    } else {
      net_mean_ = {};
    }
  }
  return ComputeMedian(std::move(last_quarter_medians));
}

}  // namespace paddock
