#include "agent/executor/plan_executor.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "agent/process/error_cause.h"
#include "agent/workload/working_directory.h"
#include "agent/workload/workload_type.h"
#include "common/base/files.h"
#include "common/base/relative_path.h"
#include "common/case/plan_error.h"
#include "common/case/validation.h"

namespace paddock {
namespace {

constexpr int64_t kAdmissionTimeoutNs = kNsPerS;
// Settings are restored this long after a plan, so that consecutive cases share one wake lock.
constexpr int64_t kRestoreSettingsDelayNs = 2 * kNsPerS;
constexpr int64_t kBatteryPollIntervalNs = 60 * kNsPerS;
// At startup, a spool that no host has acknowledged is deleted if it is older than this.
constexpr auto kSpoolRetention = std::chrono::hours(7 * 24);

std::vector<FileRef> ListFilesForBothSides(const Plan& plan) {
  std::vector<FileRef> files = ListPlanFiles(plan);
  for (FileRef& file : ListPlanFiles(plan.base())) files.push_back(std::move(file));
  return files;
}

absl::Status CheckPlan(const Plan& plan) {
  const std::string& id = plan.id();
  if (id.empty() || id.size() > 128 ||
      id.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz-") != std::string::npos) {
    return absl::InvalidArgumentError(
        "invalid plan id: it must be 1 to 128 lower-case letters, digits or dashes");
  }
  for (const Plan* side : {&plan, &plan.base()}) {
    if (GetWorkloadType(side->case_()).requires_pack_command && side->pack().command().empty()) {
      return absl::InvalidArgumentError(
          "invalid plan: the case's workload requires a pack, but pack.command is empty");
    }
  }
  if (plan.has_base()) RETURN_IF_ERROR(CheckCase(plan.base().case_()));
  for (const FileRef& file : ListFilesForBothSides(plan)) {
    if (!IsSha256(file.sha256())) {
      return absl::InvalidArgumentError(
          fmt::format("sha256 of file {} must be 64 hexadecimal digits", file.name()));
    }
    if (!IsContainedRelativePath(file.name())) {
      return absl::InvalidArgumentError(fmt::format(
          "invalid file name {}: it must be a relative path without \"..\"", file.name()));
    }
  }
  return CheckCase(plan.case_());
}

}  // namespace

PlanExecutor::PlanExecutor(Dependencies dependencies)
    : dependencies_(std::move(dependencies)),
      clock_(*dependencies_.clock),
      last_activity_ns_(clock_.GetMonotonicNs()) {
  dependencies_.restore_settings();
  RecoverSpools();
  RemoveTree(dependencies_.root / "work");
  worker_ = std::thread([this] { RunWorkerLoop(); });
}

void PlanExecutor::RecoverSpools() {
  // A spool without an Ended event belongs to a plan whose processes may still be running.
  for (const std::string& id : ListDirectory(dependencies_.root / "plans")) {
    std::error_code error;
    const auto write_time = last_write_time(GetSpoolPath(id), error);
    const absl::StatusOr<std::shared_ptr<Spool>> spool = Spool::Open(GetSpoolPath(id));
    if (error || !spool.ok()) continue;
    if (!(*spool)->ended()) {
      spdlog::warn("plan {} was interrupted", id);
      dependencies_.terminate_processes(id);
      Event event;
      event.mutable_ended()->set_status(Result::LOST);
      event.mutable_ended()->set_error("the device restarted, or its agent was killed");
      (*spool)->Append(event);
    }
    if (clock_.GetFileTime() - write_time > kSpoolRetention) {
      RemoveTree(GetSpoolPath(id));
    } else {
      const MutexLock lock(mutex_);
      spools_[id] = *spool;
    }
  }
}

PlanExecutor::~PlanExecutor() {
  {
    const MutexLock lock(mutex_);
    if (stop_) {
      stop_->Request(MakeTypedError(ErrorCause::kAgentShutdown, "the agent is shutting down"));
    }
    shutting_down_ = true;
  }
  work_condition_.notify_one();
  worker_.join();
}

absl::StatusOr<PlanExecutor::Admission> PlanExecutor::StartOrResumePlan(const Plan& plan,
                                                                        bool resume_only) {
  absl::StatusOr<Admission> admission = AdmitPlan(plan, resume_only);
  RETURN_IF_ERROR(WithPlanErrorCause(PlanError::CASE_REJECTED, admission.status()));
  return admission;
}

absl::StatusOr<PlanExecutor::Admission> PlanExecutor::AdmitPlan(const Plan& plan,
                                                                bool resume_only) {
  RETURN_IF_ERROR(CheckPlan(plan));
  const MutexLock lock(mutex_);
  const int64_t deadline_ns = clock_.GetMonotonicNs() + kAdmissionTimeoutNs;
  while (!resume_only && !running_id_.empty() && !spools_.contains(plan.id()) &&
         clock_.GetMonotonicNs() < deadline_ns) {
    clock_.WaitUntil(idle_condition_, mutex_, deadline_ns);
  }
  if (const auto existing = spools_.find(plan.id()); existing != spools_.end()) {
    return Admission{.spool = existing->second};
  }
  if (resume_only) {
    return MakePlanError(
        PlanError::FARM_FAULT,
        fmt::format("cannot resume plan {}: its events are no longer on the device", plan.id()));
  }
  if (last_cancelled_id_ == plan.id()) return MakePlanError(PlanError::STOPPED, "cancelled");
  if (closed_) return MakePlanError(PlanError::STOPPED, "the agent is being replaced");
  if (!running_id_.empty()) {
    return MakePlanError(PlanError::DEVICE_BUSY, "the device is running another daemon's case");
  }

  if (GetWorkloadType(plan.case_()).requires_project_isolation) {
    RETURN_IF_ERROR(dependencies_.cache->SwitchProject(plan.project()));
  }
  Admission admission{.missing_files = dependencies_.cache->Reserve(ListFilesForBothSides(plan))};
  if (!admission.missing_files.empty()) return admission;
  RETURN_IF_ERROR(CreatePrivateDirectory(dependencies_.root / "plans"));
  ASSIGN_OR_RETURN(admission.spool, Spool::Open(GetSpoolPath(plan.id())));
  spools_[plan.id()] = admission.spool;
  EnqueuePlan(plan, admission.spool);
  return admission;
}

void PlanExecutor::EnqueuePlan(const Plan& plan, const std::shared_ptr<Spool>& spool) {
  const double timeout_s = GetCaseTimeoutS(plan.case_());
  running_id_ = plan.id();
  stop_ = std::make_shared<StopSignal>(
      SecondsToNs(timeout_s),
      MakeTypedError(
          ErrorCause::kPlanTimeout,
          fmt::format("timed out after {:g} s: increase --timeout if the case needs more time",
                      timeout_s)),
      &clock_);
  pending_plan_ = {plan, spool, stop_};
  work_condition_.notify_one();
}

void PlanExecutor::RunWorkerLoop() {
  while (true) {
    if (!WaitForWork(kRestoreSettingsDelayNs)) {
      dependencies_.restore_settings();
      while (!WaitForWork(kBatteryPollIntervalNs)) dependencies_.poll_battery();
    }
    const std::optional<PendingPlan> pending = TakePendingPlan();
    if (!pending) break;  // The executor is shutting down.
    Event end =
        dependencies_.execute_plan(pending->plan, pending->spool.get(), pending->stop.get());
    // Appended under the lock, so that the agent is idle by the time a host reads the Ended event.
    const MutexLock lock(mutex_);
    pending->spool->Append(std::move(end));
    running_id_.clear();
    idle_condition_.notify_all();
  }
  dependencies_.restore_settings();
}

bool PlanExecutor::WaitForWork(int64_t timeout_ns) {
  const MutexLock lock(mutex_);
  const int64_t deadline_ns = clock_.GetMonotonicNs() + timeout_ns;
  while (!pending_plan_ && !shutting_down_) {
    if (clock_.GetMonotonicNs() >= deadline_ns) return false;
    clock_.WaitUntil(work_condition_, mutex_, deadline_ns);
  }
  return true;
}

std::optional<PlanExecutor::PendingPlan> PlanExecutor::TakePendingPlan() {
  const MutexLock lock(mutex_);
  return std::exchange(pending_plan_, std::nullopt);
}

void PlanExecutor::CancelPlan(const std::string& plan_id) {
  const MutexLock lock(mutex_);
  last_cancelled_id_ = plan_id;
  StopIfRunning(plan_id);
}

void PlanExecutor::DeleteSpool(const std::string& plan_id) {
  const MutexLock lock(mutex_);
  StopIfRunning(plan_id);
  if (spools_.erase(plan_id) != 0) RemoveTree(GetSpoolPath(plan_id));
}

void PlanExecutor::StopIfRunning(const std::string& plan_id) {
  if (stop_ && running_id_ == plan_id)
    stop_->Request(MakeTypedError(ErrorCause::kCancellation, "cancelled"));
}

bool PlanExecutor::IsBusy() const {
  const MutexLock lock(mutex_);
  return !running_id_.empty();
}

bool PlanExecutor::CloseIfIdle() {
  const MutexLock lock(mutex_);
  closed_ = running_id_.empty();
  return closed_;
}

bool PlanExecutor::CloseIfInactive(int64_t timeout_ns) {
  return clock_.GetMonotonicNs() - last_activity_ns_ >= timeout_ns && CloseIfIdle();
}

std::filesystem::path PlanExecutor::GetSpoolPath(const std::string& plan_id) const {
  return dependencies_.root / "plans" / plan_id;
}

}  // namespace paddock
