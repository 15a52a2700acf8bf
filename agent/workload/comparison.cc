#include "agent/workload/comparison.h"

#include <array>
#include <cmath>
#include <random>

#include "agent/monitor/monitor.h"
#include "agent/process/error_cause.h"
#include "agent/process/process_tree.h"
#include "agent/workload/model_launch.h"
#include "agent/workload/workload.h"
#include "common/base/files.h"
#include "common/case/delegation.h"
#include "common/case/validation.h"
#include "common/stats/paired_ratio.h"

namespace paddock {
namespace {

// The default time budgets. The long budget applies only while a change is plausible.
constexpr int64_t kShortBudgetNs = 2500 * kNsPerMs;
constexpr int64_t kLongBudgetNs = 8 * kNsPerS;
// The budget while the outcome is SAME or FASTER but is not yet conclusive, as with fewer than
// kMinPairsToExcludeSlowdown pairs.
constexpr int64_t kConfirmationBudgetNs = 5 * kNsPerS;
constexpr double kPairDurationNs = 100 * kNsPerMs;
// One long pair exposes slow iterations whose period exceeds the length of a normal launch.
constexpr double kLongPairIterations = 256;
constexpr double kMaxLongPairNs = 1200 * kNsPerMs;
constexpr uint32_t kLongPairBlockSizeFactor = 4;
constexpr double kBlockOverheadNs = 500'000;
constexpr size_t kMinBlocksPerPair = 2;
constexpr const char* kBaseOutputsDirectory = ".base-outputs";

enum Side { kBase, kNew };
using Order = std::array<Side, 2>;

// A block is short, so that both sides are exposed to the same noise. It still has several
// iterations, so that at least one iteration is likely to be free of interference.
uint32_t ComputeIterationsPerBlock(double iteration_ns) {
  if (iteration_ns > 20 * kNsPerMs) return iteration_ns > 100 * kNsPerMs ? 1 : 2;
  return static_cast<uint32_t>(std::clamp(3 * kNsPerMs / iteration_ns, 3.0, 1000.0));
}

// Interference only adds time, so the lower of the two middle values has less variance.
double ComputeLowerMedian(std::vector<double> times) {
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

struct BlockSchedule {
  uint32_t iterations_per_block = 1;
  size_t block_count = 0;  // per side
  int64_t timeout_ns = 0;
};

// block_count is fixed in advance: ending a pair by elapsed time would overweight slow iterations.
BlockSchedule ComputeBlockSchedule(double iteration_ns, bool is_long_pair) {
  uint32_t iterations = ComputeIterationsPerBlock(iteration_ns);
  double pair_ns = kPairDurationNs;
  if (is_long_pair) {
    iterations = std::min(iterations * kLongPairBlockSizeFactor, 1000U);
    pair_ns = std::clamp(2 * kLongPairIterations * iteration_ns, 2 * pair_ns, kMaxLongPairNs);
  }
  const double block_ns = (iterations + 1.5) * iteration_ns + kBlockOverheadNs;
  return {iterations,
          std::max(static_cast<size_t>(std::ceil(pair_ns / 2 / block_ns)), kMinBlocksPerPair),
          static_cast<int64_t>(8 * pair_ns)};
}

// Returns whether MemAvailable exceeds twice `kib`, or is unknown.
bool HasAvailableMemory(uint64_t kib) {
  const std::string text = ReadFile("/proc/meminfo").value_or("");
  constexpr std::string_view kLabel = "MemAvailable:";
  const size_t label_index = text.find(kLabel);
  return label_index == std::string::npos ||
         std::strtoull(text.c_str() + label_index + kLabel.size(), nullptr, 10) > 2 * kib;
}

class InterleavedComparison {
 public:
  InterleavedComparison(const Plan& plan, WorkloadContext* context)
      : plan_(plan),
        options_(plan.case_().compare()),
        context_(context),
        workloads_{CreateWorkload(plan.base(), context), CreateWorkload(plan, context)},
        separate_launch_reason_(GetSeparateLaunchReason()) {}
  ~InterleavedComparison() {
    UnloadBothSides();
    context_->SelectSide(/*is_base=*/false);
  }

  absl::Status Run() {
    for (const Side side : {kBase, kNew}) RETURN_IF_ERROR(SelectSide(side).Prepare());
    for (const int64_t start_ns = NowNs(); !IsDone(NowNs() - start_ns); ++pair_count_) {
      // BASE runs first in the first pair, to save the outputs that NEW is compared with.
      const Order order = pair_count_ == 0 ? Order{kBase, kNew} : GetNextOrder(&launch_orders_);
      if (separate_launch_reason_.empty()) RETURN_IF_ERROR(LoadBothSides(order));
      RETURN_IF_ERROR(separate_launch_reason_.empty() ? MeasureInterleavedPair(order)
                                                      : MeasureSeparatePair(order));
    }
    for (const Side side : {kBase, kNew}) RETURN_IF_ERROR(SelectSide(side).Finish());
    return absl::OkStatus();
  }

 private:
  // The orders BASE-NEW and NEW-BASE are equally frequent, so that neither a side's position nor
  // drift biases the ratio.
  struct OrderSequence {
    size_t count = 0;
    bool is_base_first = false;
  };
  Order GetNextOrder(OrderSequence* orders) {
    orders->is_base_first = orders->count++ % 2 == 0 ? random_() % 2 == 0 : !orders->is_base_first;
    return orders->is_base_first ? Order{kBase, kNew} : Order{kNew, kBase};
  }

  // Returns why the sides cannot be interleaved in blocks, or "" if they can.
  std::string GetSeparateLaunchReason() const {
    for (const Side side : {kNew, kBase}) {
      const Workload& workload = *workloads_[side];
      if (workload.spec().has_sustain_s()) {
        return "each sustained run needs a cool start of its own";
      }
      std::string reason = workload.GetSeparateLaunchReason();
      if (!reason.empty()) return reason;
    }
    return options_.separately() ? "that was asked for" : "";
  }

  Workload& SelectSide(Side side) {
    context_->SelectSide(side == kBase);
    return *workloads_[side];
  }

  bool IsDone(int64_t elapsed_ns) const {
    if (pair_count_ == 0) return false;
    if (context_->iteration_count >= kMaxIterationsInCase || pair_count_ >= kMaxLaunches) {
      return true;
    }
    if (options_.has_pairs()) return pair_count_ >= options_.pairs();
    const int64_t pair_ns = elapsed_ns / static_cast<int64_t>(pair_count_);
    if (2 * pair_ns > context_->stop->deadline_ns() - NowNs()) return true;
    if (pair_count_ < kMinPairCount) return false;
    if (IsConclusive(pairing_, options_) && !NeedsLongPair()) return true;
    const int64_t next_end_ns = elapsed_ns + pair_ns;
    if (options_.has_budget_s()) return next_end_ns > SecondsToNs(options_.budget_s());
    if (NeedsLongPair()) return false;
    if (IsSameOrFaster()) return next_end_ns > kConfirmationBudgetNs;
    return next_end_ns > (IsChangePlausible(pairing_, options_) ? kLongBudgetNs : kShortBudgetNs);
  }

  bool IsSameOrFaster() const {
    if (pairing_.log_ratios().empty()) return false;
    const Comparison::Outcome outcome =
        DecideOutcome(EstimateRatios(pairing_, options_), GetThreshold(options_)).outcome;
    return outcome == Comparison::SAME || outcome == Comparison::FASTER;
  }

  bool NeedsLongPair() const {
    return !has_run_long_pair_ && separate_launch_reason_.empty() && !plan_.case_().has_runs() &&
           !options_.has_pairs() && pair_count_ >= kMinPairCount && IsSameOrFaster();
  }

  // The first pair determines whether both sides can be loaded together. If they cannot, this
  // function sets separate_launch_reason_ and unloads both sides.
  absl::Status LoadBothSides(const Order& order) {
    context_->both_runners_loaded = true;
    for (const Side side : order) {
      Workload& workload = SelectSide(side);
      absl::StatusOr<std::unique_ptr<ModelLaunch>> launch = workload.LoadModel();
      if (pair_count_ == 0 && side == kNew && context_->CheckRunnable().ok() &&
          (!launch.ok() ||
           (RequestsAccelerator(plan_.base().case_()) &&
            IsCpuFallback(workload.spec(), (*launch)->runner().launched().delegation())))) {
        separate_launch_reason_ =
            "NEW did not load, or not on its accelerator, while BASE was loaded";
        context_->crashed = false;
      }
      if (launch.ok()) loaded_launches_[side] = std::move(*launch);
      if (!separate_launch_reason_.empty()) break;
      RETURN_IF_ERROR(launch.status());
      loaded_launches_[side]->runner().Freeze();
      if (pair_count_ > 0 || side == kNew) continue;
      loaded_launches_[side]->runner().RecordPeakMemory();
      const auto new_kib = static_cast<uint64_t>(plan_.case_().model().size_bytes() / 1024);
      if (HasAvailableMemory(std::max(context_->ended.peak_memory_kib(), new_kib))) continue;
      separate_launch_reason_ = "the device has too little free memory for both";
      break;
    }
    if (!separate_launch_reason_.empty()) UnloadBothSides();
    return absl::OkStatus();
  }

  void UnloadBothSides() {
    const bool was_base_side = context_->events->is_base_side();
    for (const Side side : {kBase, kNew}) {
      SelectSide(side);
      loaded_launches_[side].reset();
    }
    context_->SelectSide(was_base_side);
    if (std::exchange(context_->both_runners_loaded, false)) {
      KillRemainingProcesses(context_->process_marker);
    }
  }

  absl::Status StartAndWarmUp(Side side, ModelLaunch* launch) {
    RETURN_IF_ERROR(launch->Start(/*is_first=*/pair_count_ == 0));
    if (pair_count_ == 0) RETURN_IF_ERROR(CompareOutputs(side, &launch->runner()));
    ASSIGN_OR_RETURN(warmup_block_counts_[side], launch->WarmUp(warmup_block_counts_[side]));
    return absl::OkStatus();
  }

  absl::Status CompareOutputs(Side side, RunnerClient* runner) {
    for (const std::unique_ptr<Workload>& workload : workloads_) {
      if (!workload->HasOutputTensors()) return absl::OkStatus();
    }
    absl::Status status;
    if (side == kBase) {
      status = CreatePrivateDirectory(context_->inactive_side_directory / kBaseOutputsDirectory);
      if (status.ok()) {
        status = runner->SaveOutputs(context_->inactive_side_directory / kBaseOutputsDirectory);
      }
    } else if (const auto outputs = runner->CompareOutputs(kBaseOutputsDirectory, plan_.case_());
               outputs.ok()) {
      *unreported_pairing_.mutable_outputs() = outputs->agreements();
    } else {
      status = outputs.status();
    }
    // Models with incompatible outputs are still compared by latency.
    const ErrorCause cause = GetErrorCause(status);
    if (cause != ErrorCause::kRejected && cause != ErrorCause::kUnsupported) return status;
    unreported_pairing_.set_outputs_problem(
        "they differ in number, shape or type, or a runner cannot save them");
    return absl::OkStatus();
  }

  absl::Status MeasureInterleavedPair(const Order& order) {
    double slower_iteration_ns = 1;
    for (const Side side : order) {
      SelectSide(side);
      RETURN_IF_ERROR(StartAndWarmUp(side, loaded_launches_[side].get()));
      loaded_launches_[side]->runner().Freeze();
      slower_iteration_ns =
          std::max(slower_iteration_ns, loaded_launches_[side]->last_block_min_ns());
    }
    const uint32_t runs = plan_.case_().runs();
    const bool is_long_pair = NeedsLongPair();
    has_run_long_pair_ |= is_long_pair;
    const BlockSchedule schedule = ComputeBlockSchedule(slower_iteration_ns, is_long_pair);
    std::vector<double> log_ratios;
    OrderSequence orders;
    const int64_t deadline_ns = NowNs() + schedule.timeout_ns;
    const auto has_blocks_remaining = [&] {
      return log_ratios.size() < kMinBlocksPerPair ||
             (log_ratios.size() < schedule.block_count && NowNs() < deadline_ns);
    };
    for (uint32_t completed_runs = 0; runs > 0 ? completed_runs < runs : has_blocks_remaining();) {
      // Each block discards its first iteration. A random block length prevents that iteration from
      // aliasing with a periodic workload.
      uint32_t count = schedule.iterations_per_block + static_cast<uint32_t>(random_() % 2);
      if (runs > 0) count = std::min(count, runs - completed_runs);
      std::array<double, 2> medians{};
      for (const Side side : GetNextOrder(&orders)) {
        SelectSide(side);
        ASSIGN_OR_RETURN(std::vector<double> times,
                         loaded_launches_[side]->MeasureInterleavedBlock(count));
        medians[side] = ComputeLowerMedian(std::move(times));
      }
      log_ratios.push_back(ComputeLogRatio(medians));
      completed_runs += count;
    }
    for (const Side side : order) {
      SelectSide(side);
      RETURN_IF_ERROR(loaded_launches_[side]->ReportMetrics());
    }
    AddPair(ComputeMedian(std::move(log_ratios)), loaded_launches_[kBase]->net_mean(),
            loaded_launches_[kNew]->net_mean());
    UnloadBothSides();
    ReportPair();
    return absl::OkStatus();
  }

  absl::Status MeasureSeparatePair(const Order& order) {
    std::array<std::optional<LaunchTimes>, 2> times;
    for (const Side side : order) {
      Workload& workload = SelectSide(side);
      const bool is_first = pair_count_ == 0 && side == kBase;
      if (workload.spec().has_sustain_s() && !is_first) {
        RETURN_IF_ERROR(context_->wait_for_cooldown());
      }
      const Workload::LaunchOptions launch_options{
          .is_first = pair_count_ == 0, .start_and_warm_up = [this, side](ModelLaunch* launch) {
            return StartAndWarmUp(side, launch);
          }};
      ASSIGN_OR_RETURN(times[side], workload.MeasureLaunch(launch_options));
    }
    // Only the host can compute the times of a vendor tool.
    if (times[kBase] && times[kNew]) {
      AddPair(ComputeLogRatio({times[kBase]->median_ns, times[kNew]->median_ns}),
              times[kBase]->net_mean, times[kNew]->net_mean);
    }
    ReportPair();
    return absl::OkStatus();
  }

  static double ComputeLogRatio(const std::array<double, 2>& times_ns) {
    return std::log(std::max(times_ns[kNew], 1.0) / std::max(times_ns[kBase], 1.0));
  }

  void AddPair(double log_ratio, const NetMean& base_mean, const NetMean& new_mean) {
    for (Pairing* pairing : {&pairing_, &unreported_pairing_}) {
      pairing->add_log_ratios(log_ratio);
      pairing->add_base_mean_ms(std::max(base_mean.mean_ns(), 1.0) / kNsPerMs);
      pairing->add_new_mean_ms(std::max(new_mean.mean_ns(), 1.0) / kNsPerMs);
    }
    unreported_pairing_.set_cpu_wait_unknown(base_mean.cpu_wait_unknown() ||
                                             new_mean.cpu_wait_unknown());
  }

  void ReportPair() {
    Event event;
    event.mutable_paired()->Swap(&unreported_pairing_);
    if (pair_count_ == 0) event.mutable_paired()->set_why_separately(separate_launch_reason_);
    context_->events->Emit(std::move(event));
  }

  const Plan& plan_;
  const CompareOptions& options_;
  WorkloadContext* const context_;
  const std::array<std::unique_ptr<Workload>, 2> workloads_;  // indexed by Side
  std::string separate_launch_reason_;
  std::mt19937_64 random_{static_cast<uint64_t>(NowNs())};
  OrderSequence launch_orders_{.count = 1, .is_base_first = true};
  std::array<std::unique_ptr<ModelLaunch>, 2> loaded_launches_;
  std::array<std::optional<size_t>, 2> warmup_block_counts_;  // determined by the first pair
  size_t pair_count_ = 0;
  bool has_run_long_pair_ = false;
  Pairing pairing_;  // all pairs so far
  Pairing unreported_pairing_;
};

}  // namespace

absl::Status RunComparison(const Plan& plan, WorkloadContext* context) {
  InterleavedComparison comparison(plan, context);
  absl::Status status = comparison.Run();
  if (GetErrorCause(status) == ErrorCause::kCpuFallback || !context->CheckRunnable().ok()) {
    return status;
  }
  return WithContext(context->events->is_base_side() ? "BASE" : "NEW", status);
}

}  // namespace paddock
