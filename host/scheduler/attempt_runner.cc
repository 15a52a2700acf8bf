#include "host/scheduler/attempt_runner.h"

#include <spdlog/spdlog.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/case/case_files.h"
#include "common/case/plan_error.h"
#include "common/case/validation.h"
#include "host/scheduler/host_errors.h"
#include "host/scheduler/plan_builder.h"
#include "host/store/wall_clock.h"

namespace paddock {
namespace {

constexpr int kMaxTriesWithoutProgress = 10;
constexpr std::chrono::hours kDeviceBusyTimeout(6);
constexpr std::chrono::seconds kTransportRestartInterval(5);
constexpr double kHostErrorRetryTimeoutS = 3600;
constexpr size_t kMaxEventBytes = 1 << 30;

Task<> CancelOnDevice(std::shared_ptr<AgentConnection> connection, std::string plan_id) {
  const absl::Status status = co_await connection->Cancel(plan_id);
  // Do not wait for an unresponsive device. It receives the cancellation when it reconnects.
  if (!status.ok()) connection->Close();
}

}  // namespace

AttemptRunner::AttemptRunner(const Dependencies& dependencies, Attempt attempt)
    : dependencies_(dependencies),
      attempt_(std::move(attempt)),
      outcome_{.device = attempt_.device} {
  activity_.set_serial(attempt_.device.serial());
  activity_.set_model(attempt_.device.model());
  activity_.set_case_name(attempt_.spec.name());
}

void AttemptRunner::Cancel() {
  attempt_.cancelled = true;
  if (connection_) dependencies_.loop.Spawn(CancelOnDevice(connection_, attempt_.GetPlanId()));
  dependencies_.devices.changed().NotifyAll();
}

Task<AttemptRunner::Outcome> AttemptRunner::Run() {
  const Clock::time_point busy_deadline = Clock::now() + kDeviceBusyTimeout;
  std::string last_error;
  for (int tries_without_progress = 0; tries_without_progress < kMaxTriesWithoutProgress;) {
    const bool is_connected = co_await WaitForDevice();
    if (!is_connected) {
      outcome_.device_disconnected = !attempt_.cancelled;
      const std::string adb_problem = dependencies_.devices.GetAdbProblem();
      co_return EndWithoutFinalEvent(
          Result::LOST,
          fmt::format("the device disconnected and did not return within {} s: {}",
                      dependencies_.reconnect_timeout.count(),
                      adb_problem.empty() ? "run paddock devices to see its state" : adb_problem));
    }
    const uint32_t previous_last_event = attempt_.last_event;
    const absl::Status status = co_await RunPlanOnAgent();
    if (has_final_batch() || !outcome_.retryable_error.ok()) co_return outcome_;

    const bool has_progressed = attempt_.last_event != previous_last_event;
    if (status.ok()) {
      last_error = "the device repeatedly reports the case's files as missing after they were sent";
      tries_without_progress = has_progressed ? 0 : tries_without_progress + 1;
      continue;
    }
    last_error = GetMessage(status);
    switch (GetPlanErrorCause(status)) {
      case PlanError::DEVICE_BUSY:
        if (Clock::now() >= busy_deadline) co_return EndWithoutFinalEvent(Result::LOST, last_error);
        PublishActivity(Activity::WAITING, last_error);
        break;
      case PlanError::STOPPED:
        if (attempt_.cancelled) co_return EndWithoutFinalEvent(Result::CANCELLED, last_error);
        connection_->Close();  // The agent is exiting.
        ++tries_without_progress;
        break;
      case PlanError::CONNECTION_LOST:
        tries_without_progress = has_progressed ? 0 : tries_without_progress + 1;
        break;
      case PlanError::CASE_REJECTED:
        co_return EndWithoutFinalEvent(Result::FAILED, last_error);
      default:
        co_return EndWithoutFinalEvent(Result::LOST, last_error);
    }
  }
  co_return EndWithoutFinalEvent(Result::LOST, last_error);
}

AttemptRunner::Outcome AttemptRunner::EndWithoutFinalEvent(Result::Status status,
                                                           std::string error) {
  outcome_.status = attempt_.cancelled ? Result::CANCELLED : status;
  outcome_.error = attempt_.cancelled ? "cancelled" : std::move(error);
  return outcome_;
}

Task<bool> AttemptRunner::WaitForDevice() {
  const Clock::time_point deadline = Clock::now() + dependencies_.reconnect_timeout;
  // Another version of adb may be restarting the server, so delay the first restart.
  Clock::time_point next_restart_time = Clock::now() + std::chrono::milliseconds(500);
  while (true) {
    connection_ = dependencies_.devices.FindConnection(attempt_.device);
    if (connection_) {
      outcome_.device = connection_->device();
      co_return true;
    }
    if (attempt_.cancelled || Clock::now() >= deadline) co_return false;
    PublishActivity(Activity::WAITING, "the device has disconnected");
    if (Clock::now() >= next_restart_time) {
      dependencies_.devices.EnsureTransportStarted(attempt_.device);
      next_restart_time = Clock::now() + kTransportRestartInterval;
    }
    co_await dependencies_.devices.changed().WaitUntil(std::min(deadline, next_restart_time));
  }
}

// If this function returns OK without a final event, it has sent the missing files, and the next
// call can start the plan.
Task<absl::Status> AttemptRunner::RunPlanOnAgent() {
  RunRequest request;
  Plan* plan = request.mutable_plan();
  CO_RETURN_IF_ERROR(co_await PreparePlan(plan));
  if (attempt_.cancelled) co_await CancelOnDevice(connection_, plan->id());
  request.set_after_event(attempt_.last_event);
  request.set_resume_only(attempt_.last_event > 0 || attempt_.cancelled);
  std::set<std::string>& finished_plan_ids =
      dependencies_.devices.GetFinishedPlans(attempt_.device.id());
  for (const std::string& id : finished_plan_ids) request.add_stored_plans(id);

  if (activity_.phase() != Activity::WAITING) PublishActivity(Activity::RUNNING);
  missing_files_.clear();
  const AgentConnection::BatchHandler handle_batch = [this](const EventBatch& batch) {
    return OnBatch(batch);
  };
  CO_RETURN_IF_ERROR(co_await connection_->Run(request, handle_batch));
  for (const std::string& id : request.stored_plans()) finished_plan_ids.erase(id);
  co_return co_await SendMissingFiles(*plan);
}

Task<absl::Status> AttemptRunner::PreparePlan(Plan* plan) {
  const auto build_plan = [this] {
    return BuildPlan(attempt_.spec, outcome_.device, &dependencies_.install_tree);
  };
  absl::StatusOr<DevicePlan> device_plan;
  if (attempt_.spec.has_model() || attempt_.spec.has_base()) {
    device_plan = co_await dependencies_.loop.Offload(build_plan);
  } else {
    device_plan = build_plan();  // No disk I/O, so avoid the latency of a thread switch.
  }
  CO_RETURN_IF_ERROR(WithPlanErrorCause(PlanError::CASE_REJECTED, device_plan.status()));
  *plan = std::move(device_plan->plan);
  plan->set_id(attempt_.GetPlanId());
  plan->set_project(attempt_.project);
  plan->set_job(attempt_.job_id);
  pack_paths_ = std::move(device_plan->pack_paths);
  co_return absl::OkStatus();
}

Task<absl::Status> AttemptRunner::OnBatch(const EventBatch& batch) {
  missing_files_.insert(batch.missing_files().begin(), batch.missing_files().end());
  if (batch.events().empty()) co_return absl::OkStatus();
  event_bytes_ += batch.ByteSizeLong();
  if (event_bytes_ > kMaxEventBytes) {
    co_return MakePlanError(PlanError::CASE_REJECTED,
                            "the device sent more than 1 GiB of events for one case");
  }
  if (has_final_batch() || !IsContiguous(attempt_.last_event, batch)) {
    co_return MakePlanError(PlanError::CASE_REJECTED, "the device sent its events out of order");
  }
  // Fetch output files before storing the events, so that a resumed attempt has all its files.
  for (const Event& event : batch.events()) {
    if (!event.has_produced()) continue;
    const absl::Status fetch_status = co_await FetchFile(event.produced());
    CO_RETURN_IF_ERROR(
        MarkIfRetryable(WithContext("cannot fetch " + event.produced().name(), fetch_status)));
  }
  const Event& latest_event = *batch.events().rbegin();
  if (latest_event.has_ended()) {
    outcome_.last_batch = batch;
    co_return absl::OkStatus();
  }
  const auto add_events = [&] { return AddEvents(dependencies_.store, attempt_.key, batch); };
  outcome_.retryable_error = co_await dependencies_.loop.Offload(add_events);
  CO_RETURN_IF_ERROR(outcome_.retryable_error);

  attempt_.last_event = latest_event.number();
  for (const Event& event : batch.events()) {
    if (!event.iterations().warmup()) {
      activity_.set_iterations(activity_.iterations() + event.iterations().duration_ns_size());
    }
  }
  PublishActivity(latest_event.has_waiting() ? Activity::WAITING : Activity::RUNNING,
                  latest_event.waiting().reason());
  co_return absl::OkStatus();
}

Task<absl::Status> AttemptRunner::SendMissingFiles(const Plan& plan) {
  std::vector<FileRef> files;
  double total_bytes = 0;
  const auto add_if_missing = [&](const FileRef& file) {
    if (missing_files_.erase(file.sha256()) == 0) return;
    files.push_back(file);
    total_bytes += file.size_bytes();
  };
  for (const Plan* side : {&plan, &plan.base()}) {
    ForEachFile(side->case_(), add_if_missing);
    for (const FileRef& file : side->pack().files()) add_if_missing(file);
  }

  double completed_bytes = 0;
  activity_.set_total_bytes(total_bytes);
  for (const FileRef& file : files) {
    const auto find_source = [&]() -> absl::StatusOr<std::filesystem::path> {
      if (pack_paths_.contains(file.sha256())) return pack_paths_.at(file.sha256());
      return dependencies_.artifacts.Fetch(attempt_.project, file);
    };
    const absl::StatusOr<std::filesystem::path> source =
        co_await dependencies_.loop.Offload(find_source);
    const PlanError::Cause cause =
        IsStorageFault(source.status()) ? PlanError::FARM_FAULT : PlanError::CASE_REJECTED;
    CO_RETURN_IF_ERROR(WithPlanErrorCause(cause, MarkIfRetryable(source.status())));
    const AgentConnection::ProgressCallback progress = [&](uint64_t sent_bytes) {
      activity_.set_sent_bytes(completed_bytes + static_cast<double>(sent_bytes));
      PublishActivity(Activity::SENDING, file.name());
      return !attempt_.cancelled;
    };
    const absl::Status send_status = co_await connection_->Put(file, *source, progress);
    CO_RETURN_IF_ERROR(WithContext("cannot send " + file.name(), send_status));
    spdlog::info("{}: sent {}, {} bytes", EscapeControlCharacters(outcome_.device.serial()),
                 EscapeControlCharacters(file.name()), file.size_bytes());
    completed_bytes += file.size_bytes();
  }
  co_return absl::OkStatus();
}

Task<absl::Status> AttemptRunner::FetchFile(const FileRef& file) {
  fetched_names_.insert(file.name());
  const Case& spec = attempt_.spec;
  const size_t max_file_count = spec.save_outputs() || spec.base().save_outputs()
                                    ? kMaxFilesInCase
                                    : spec.pull_size() + spec.base().pull_size();
  if (fetched_names_.size() > max_file_count || !IsFileName(file.name()) ||
      !IsSha256(file.sha256()) || !(file.size_bytes() >= 0 && file.size_bytes() <= kMaxFileBytes)) {
    co_return MakePlanError(
        PlanError::CASE_REJECTED,
        "the device reported an output file that is invalid or that the case did not request");
  }
  const auto begin_upload = [this] {
    return dependencies_.artifacts.BeginUpload(attempt_.project);
  };
  CO_ASSIGN_OR_RETURN(const std::unique_ptr<BlobWriter> writer,
                      co_await dependencies_.loop.Offload(begin_upload));
  activity_.set_total_bytes(file.size_bytes());
  const AgentConnection::ProgressCallback progress = [&](uint64_t received_bytes) {
    activity_.set_sent_bytes(static_cast<double>(received_bytes));
    PublishActivity(Activity::SENDING, file.name());
    return !attempt_.cancelled;
  };
  CO_RETURN_IF_ERROR(co_await connection_->Get(file, writer.get(), progress));
  const auto commit_upload = [&] {
    return dependencies_.artifacts.CommitUpload(attempt_.project, writer.get(), file.sha256())
        .status();
  };
  co_return co_await dependencies_.loop.Offload(commit_upload);
}

// The host's disk or artifact store may recover, so a storage error defers the attempt instead of
// failing it. This applies until kHostErrorRetryTimeoutS after the case's timeout.
absl::Status AttemptRunner::MarkIfRetryable(const absl::Status& status) {
  const double age_s = static_cast<double>(GetWallClockMs() - attempt_.started_ms) / 1000;
  if (IsTransientHostError(status) && !attempt_.cancelled &&
      age_s < attempt_.spec.timeout_s() + kHostErrorRetryTimeoutS) {
    outcome_.retryable_error = status;
  }
  return status;
}

void AttemptRunner::PublishActivity(Activity::Phase phase, const std::string& detail) {
  activity_.set_phase(phase);
  activity_.set_detail(detail);
  dependencies_.activity_tracker.SetActivity(attempt_.device.id(), attempt_.job_id, activity_);
}

}  // namespace paddock
