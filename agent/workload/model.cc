#include "agent/workload/model.h"

#include <numeric>

#include "agent/workload/auxiliary_launches.h"
#include "agent/workload/idle_pacer.h"
#include "agent/workload/stopping_rules.h"
#include "agent/workload/working_directory.h"
#include "common/case/validation.h"

namespace paddock {

constinit const WorkloadType ModelWorkload::kType{
    .create = InstantiateWorkload<ModelWorkload>,
    .list_files = [](const Case& spec) { return ListModelFiles(spec, FileNaming::kRunnerLinks); },
    .requires_pack_command = true};

absl::Status ModelWorkload::Run() {
  RETURN_IF_ERROR(Prepare());
  const int64_t start_ns = NowNs();
  std::vector<double> medians;
  const auto is_done = [&] {
    if (context_->iteration_count >= kMaxIterationsInCase) return true;
    if (spec().has_launches() || spec().has_runs() || spec().has_sustain_s()) {
      return medians.size() >= std::max(spec().launches(), 1U);
    }
    return HasEnoughLaunches(medians, GetLaunchGoal(spec()), NowNs() - start_ns,
                             context_->stop->deadline_ns() - NowNs());
  };
  const auto start_and_warm_up = [&](ModelLaunch* launch) -> absl::Status {
    RETURN_IF_ERROR(launch->Start(/*is_first=*/medians.empty()));
    return launch->WarmUp().status();
  };
  while (!is_done()) {
    const LaunchOptions options{.is_first = medians.empty(),
                                .start_and_warm_up = start_and_warm_up};
    ASSIGN_OR_RETURN(const std::optional<LaunchTimes> times, MeasureLaunch(options));
    medians.push_back(times.value().median_ns);
  }
  return Finish();
}

absl::Status ModelWorkload::Prepare() { return RunPreMeasurementSteps(plan_, context_); }

absl::StatusOr<std::optional<LaunchTimes>> ModelWorkload::MeasureLaunch(
    const LaunchOptions& options) {
  ASSIGN_OR_RETURN(const auto launch, LoadModel());
  RETURN_IF_ERROR(options.start_and_warm_up(launch.get()));
  ASSIGN_OR_RETURN(const double median_ns, launch->Measure());
  RETURN_IF_ERROR(launch->ReportMetrics());
  return std::optional<LaunchTimes>(LaunchTimes{median_ns, launch->net_mean()});
}

absl::Status ModelWorkload::Finish() { return RunPostMeasurementSteps(plan_, context_); }

std::string ModelWorkload::GetSeparateLaunchReason() const {
  if (spec().compile_only()) return "it is the launch that is timed";
  if (spec().has_rate_hz() || spec().has_pause_s()) return "a paced run must have the cores idle";
  return "";
}

absl::StatusOr<std::unique_ptr<ModelLaunch>> ModelWorkload::LoadModel() {
  return ModelLaunch::Load(plan_, context_);
}

absl::StatusOr<Workload::RunWork> ModelWorkload::StartEnergyLoad() {
  ASSIGN_OR_RETURN(const std::shared_ptr<RunnerClient> runner,
                   RunnerClient::Launch(plan_, LaunchPurpose::kMeasure, context_));
  // The first inference can take longer than the whole settling time.
  RETURN_IF_ERROR(runner->Run({}).status());
  const auto idle_pacer = std::make_shared<IdlePacer>();
  return RunWork([this, runner, idle_pacer](int64_t budget_ns) -> absl::StatusOr<WorkDone> {
    const int64_t period_ns = spec().has_rate_hz() ? SecondsToNs(1 / spec().rate_hz()) : 0;
    RunnerClient::Block request{.count = UINT32_MAX,
                                .budget_ns = budget_ns,
                                .pause_ns = SecondsToNs(spec().pause_s()),
                                .period_ns = period_ns};
    RETURN_IF_ERROR(idle_pacer->PrepareBlock(&request, context_->cpu_waker, *context_->stop));
    ASSIGN_OR_RETURN(const Event::Iterations block, runner->Run(request));
    const auto& durations_ns = block.duration_ns();
    return WorkDone{static_cast<double>(durations_ns.size()),
                    static_cast<int64_t>(std::reduce(durations_ns.begin(), durations_ns.end()))};
  });
}

}  // namespace paddock
