#include "host/scheduler/scheduler.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <tuple>

#include "common/base/text.h"
#include "common/case/validation.h"
#include "host/analysis/findings.h"
#include "host/analysis/history.h"
#include "host/analysis/output_checks.h"
#include "host/analysis/peaks.h"
#include "host/analysis/result_builder.h"
#include "host/domain/device_class.h"
#include "host/store/device_store.h"
#include "host/store/job_store.h"
#include "host/store/peak_store.h"
#include "host/store/queue_store.h"
#include "host/store/wall_clock.h"

namespace paddock {
namespace {

// Limits the retries of a case that reboots its device.
constexpr uint32_t kMaxLostAttempts = 3;
constexpr std::chrono::seconds kPeerWaitTimeout(5);
constexpr std::chrono::milliseconds kPeerPollInterval(25);

bool ShouldRetry(const Attempt& attempt, const AttemptRunner::Outcome& outcome,
                 const Result& result) {
  if (outcome.device_disconnected || attempt.cancelled) return false;
  if (result.status() == Result::LOST) return attempt.key.number < kMaxLostAttempts;
  // A command may have side effects, so it is never retried after an invalid measurement.
  const Case& spec = attempt.spec;
  return spec.command().empty() && spec.base().command().empty() && HasRetryableFinding(result) &&
         attempt.key.number <= (spec.has_retries() ? spec.retries() : kDefaultRetries);
}

// Builds the attempt's result from its events. Blocks on the store.
absl::StatusOr<Result> BuildResult(Store& store, const Artifacts& artifacts, const Attempt& attempt,
                                   const AttemptRunner::Outcome& outcome) {
  ResultBuilder builder(attempt.spec.has_base());
  RETURN_IF_ERROR(
      ForEachEvent(store, attempt.key, [&](const Event& event) { builder.Add(event); }));
  for (const Event& event : outcome.last_batch.events()) builder.Add(event);
  if (!builder.ended()) builder.End(outcome.status, outcome.error);
  Result result = builder.Build(attempt.spec, outcome.device);
  if (attempt.spec.has_labels()) {
    SetClassLabels(attempt.spec, artifacts.ReadLabels(attempt.project, attempt.spec.labels()),
                   &result);
  }
  result.set_attempt(attempt.key.number);
  result.set_started_at(FormatWallClock(attempt.started_ms));
  return result;
}

// Only device faults count toward quarantine. A user's workload that fails or crashes does not.
absl::Status UpdateDeviceHealth(Store& store, const Attempt& attempt, const Result& result) {
  if (result.status() == Result::OK) return RecordDeviceSuccess(store, attempt);
  const bool has_failed = result.status() == Result::FAILED || result.status() == Result::TIMEOUT;
  if (result.status() != Result::LOST && !(has_failed && attempt.project == kHealthProject)) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const bool is_quarantined, RecordDeviceFailure(store, attempt, result.error()));
  if (is_quarantined)
    spdlog::warn("{}: quarantined", EscapeControlCharacters(attempt.device.serial()));
  return absl::OkStatus();
}

// Stores `result` and returns the device's next attempt. Blocks on the store.
absl::StatusOr<std::optional<Attempt>> StoreResult(Store& store, ActivityTracker& activity_tracker,
                                                   const Attempt& attempt,
                                                   const AttemptRunner::Outcome& outcome,
                                                   Result result) {
  bool job_finished = false;
  std::optional<Attempt> next_attempt;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    RETURN_IF_ERROR(AddEvents(store, attempt.key, outcome.last_batch));
    bool should_retry = ShouldRetry(attempt, outcome, result);
    if (outcome.device_disconnected) {
      ASSIGN_OR_RETURN(should_retry, CanRunOnOtherDevice(store, attempt));
    }
    if (should_retry) {
      RETURN_IF_ERROR(ReplaceAttempt(store, attempt.key, result));
    } else {
      *result.mutable_device() = outcome.device;
      result.mutable_device()->clear_capabilities();
      *result.mutable_device()->mutable_tags() = attempt.device.tags();
      const Series series = BuildSeries(attempt.spec, outcome.device, result);
      ASSIGN_OR_RETURN(job_finished, FinishAttempt(store, attempt.key, result, series));
    }
    RETURN_IF_ERROR(RecordDeviceUsage(store, attempt));
    RETURN_IF_ERROR(UpdateDeviceHealth(store, attempt, result));
    // A device that sent no final event may be offline, so leave new tasks to its peer devices.
    const DequeueOptions dequeue_options{!outcome.last_batch.events().empty(), attempt.project,
                                         attempt.queue_id};
    ASSIGN_OR_RETURN(next_attempt, DequeueAttempt(store, attempt.device.id(), dequeue_options));
    return absl::OkStatus();
  }));
  if (job_finished) activity_tracker.NotifyJobFinished();
  return next_attempt;
}

}  // namespace

Task<> Scheduler::Wake(std::vector<Device> devices) {
  for (const Device& device : devices) {
    const auto [entry, is_new] = workers_.try_emplace(device.id());
    entry->second.needs_queue_check = true;
    if (is_new) dependencies_.loop.Spawn(RunWorker(device));
  }
  co_return;
}

Task<> Scheduler::Cancel(std::string job_id) {
  for (auto& [device_id, worker] : workers_) {
    if (worker.active_runner == nullptr) {
      worker.cancelled_jobs.insert(job_id);
    } else if (worker.active_runner->attempt().job_id == job_id &&
               !worker.active_runner->attempt().cancelled) {
      worker.active_runner->Cancel();
    }
  }
  co_return;
}

Task<> Scheduler::RunWorker(Device device) {
  const std::string& device_id = device.id();
  Worker& worker = workers_[device_id];
  DequeueOptions dequeue_options;
  const auto dequeue_attempt = [&] {
    return DequeueAttempt(dependencies_.store, device_id, dequeue_options);
  };
  absl::StatusOr<std::optional<Attempt>> next_attempt = std::optional<Attempt>();
  while (!next_attempt.ok() || next_attempt->has_value() || worker.needs_queue_check) {
    if (!next_attempt.ok()) {
      // The agent retains its events until they are stored, so a retry loses none.
      spdlog::error("{}; retrying", GetMessage(next_attempt.status()));
      dependencies_.activity_tracker.SetWaitReason(device_id, GetMessage(next_attempt.status()));
      co_await Sleep(std::chrono::seconds(1));
    }
    if (!next_attempt.ok() || !next_attempt->has_value()) {
      worker.needs_queue_check = false;
      dequeue_options.may_start = dependencies_.devices.FindConnection(device) != nullptr;
      next_attempt = co_await dependencies_.loop.Offload(dequeue_attempt);
      continue;
    }
    (*next_attempt)->cancelled |=
        std::exchange(worker.cancelled_jobs, {}).contains((*next_attempt)->job_id);
    AttemptRunner runner(dependencies_, **std::move(next_attempt));
    if (const Attempt& attempt = runner.attempt(); attempt.key.task != worker.progress.task) {
      worker.progress = {attempt.key.task,
                         attempt.job_id,
                         GetDeviceClassKey(attempt.device),
                         {attempt.round, attempt.case_index}};
    }
    worker.active_runner = &runner;
    const AttemptRunner::Outcome outcome = co_await runner.Run();
    worker.active_runner = nullptr;
    next_attempt = co_await FinalizeAttempt(runner.attempt(), outcome);
    worker.needs_queue_check |= outcome.last_batch.events().empty();
    // Mark a closed attempt's plan as finished, so that the agent stops it if it is still running.
    bool is_closed = next_attempt.ok();
    if (!is_closed) is_closed = co_await IsAttemptClosed(runner.attempt().key);
    if (is_closed) {
      dependencies_.devices.GetFinishedPlans(device_id).insert(runner.attempt().GetPlanId());
    }
  }
  dependencies_.activity_tracker.Clear(device_id);
  workers_.erase(device_id);
}

Task<bool> Scheduler::IsAttemptClosed(AttemptKey key) {
  const auto is_closed = [&] { return !IsAttemptOpen(dependencies_.store, key).value_or(true); };
  co_return co_await dependencies_.loop.Offload(is_closed);
}

Task<absl::StatusOr<std::optional<Attempt>>> Scheduler::FinalizeAttempt(
    const Attempt& attempt, const AttemptRunner::Outcome& outcome) {
  CO_RETURN_IF_ERROR(outcome.retryable_error);
  if (!attempt.spec.probe()) {
    const auto finalize_attempt = [&]() -> absl::StatusOr<std::optional<Attempt>> {
      ASSIGN_OR_RETURN(Result result,
                       BuildResult(dependencies_.store, dependencies_.artifacts, attempt, outcome));
      return StoreResult(dependencies_.store, dependencies_.activity_tracker, attempt, outcome,
                         std::move(result));
    };
    co_return co_await dependencies_.loop.Offload(finalize_attempt);
  }
  // Use separate steps, so that waiting for peer devices does not block a worker thread.
  const auto build_result = [&] {
    return BuildResult(dependencies_.store, dependencies_.artifacts, attempt, outcome);
  };
  CO_ASSIGN_OR_RETURN(Result result, co_await dependencies_.loop.Offload(build_result));
  if (result.status() == Result::OK && !ShouldRetry(attempt, outcome, result)) {
    CO_RETURN_IF_ERROR(co_await ComparePeaks(attempt, outcome.device, &result));
  }
  const auto store_result = [&] {
    return StoreResult(dependencies_.store, dependencies_.activity_tracker, attempt, outcome,
                       std::move(result));
  };
  co_return co_await dependencies_.loop.Offload(store_result);
}

Task<absl::Status> Scheduler::ComparePeaks(const Attempt& attempt, const Device& device,
                                           Result* result) {
  Store& store = dependencies_.store;
  const PeaksByKind peaks = ComputePeaksByKind(*result, device);
  const auto store_peaks_if_clean = [&] {
    return SetPeaks(store, attempt.key, device, IsCleanProbe(*result) ? peaks : PeaksByKind());
  };
  // Store the peaks before evaluating them, because peer devices wait for each other's peaks.
  CO_RETURN_IF_ERROR(co_await dependencies_.loop.Offload(store_peaks_if_clean));
  WorkerProgress& progress = workers_[attempt.device.id()].progress;
  progress.is_measured = true;
  if (!attempt.cancelled) co_await WaitForPeerDevices(progress);

  const auto evaluate_peaks = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const PeakHistory history, ReadPeakHistory(store, attempt.key, device, peaks));
    CheckPeaks(history, device, result);
    return store_peaks_if_clean();
  };
  co_return co_await dependencies_.loop.Offload(evaluate_peaks);
}

Task<> Scheduler::WaitForPeerDevices(const WorkerProgress& progress) {
  const auto is_behind = [&](const auto& entry) {
    const WorkerProgress& peer_progress = entry.second.progress;
    return !peer_progress.is_excluded_from_peer_wait &&
           std::tie(peer_progress.round_and_case, peer_progress.is_measured) <
               std::tie(progress.round_and_case, progress.is_measured) &&
           peer_progress.job_id == progress.job_id &&
           peer_progress.device_class_key == progress.device_class_key;
  };
  const Clock::time_point deadline = Clock::now() + kPeerWaitTimeout;
  while (Clock::now() < deadline && std::ranges::any_of(workers_, is_behind)) {
    co_await Sleep(kPeerPollInterval);
  }
  for (auto& entry : workers_) entry.second.progress.is_excluded_from_peer_wait |= is_behind(entry);
}

}  // namespace paddock
