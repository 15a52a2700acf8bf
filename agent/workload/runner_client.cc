#include "agent/workload/runner_client.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <nlohmann/json.hpp>
#include <numeric>

#include "agent/process/affinity.h"
#include "agent/process/error_cause.h"
#include "agent/process/proc_files.h"
#include "agent/workload/working_directory.h"

namespace paddock {
namespace {

using nlohmann::json;

constexpr size_t kMaxReplyBytes = 3 << 20;
constexpr int64_t kRunnerExitTimeoutNs = 250 * kNsPerMs;

}  // namespace

absl::StatusOr<std::unique_ptr<RunnerClient>> RunnerClient::Launch(const Plan& plan,
                                                                   LaunchPurpose purpose,
                                                                   WorkloadContext* context) {
  ChildSpec spec = BuildChildSpec(plan, plan.pack().command(), context->directory);
  spec.with_socket = true;
  ASSIGN_OR_RETURN(std::unique_ptr<Child> child, context->StartChild(std::move(spec)));
  std::unique_ptr<RunnerClient> runner(new RunnerClient(std::move(child), context));
  ASSIGN_OR_RETURN(LoadReply loaded,
                   runner->SendRequest<LoadReply>(BuildLoadRequest(plan.case_(), purpose)));
  RETURN_IF_ERROR(CheckRunnerFeatures(plan.case_(), loaded));
  runner->generated_inputs_note_ = DescribeGeneratedInputs(loaded);
  runner->launched_ = std::move(loaded.launched);
  return runner;
}

RunnerClient::~RunnerClient() {
  if (child_->pid() != 0) Shutdown();
}

void RunnerClient::RecordPeakMemory() {
  if (child_->pid() == 0) return;
  if (const auto peak_kib = ReadPeakResidentKib(child_->pid())) {
    context_->RecordPeakMemory(*peak_kib);
  }
}

void RunnerClient::Freeze() {
  if (child_->pid() != 0) is_suspended_ = kill(-child_->pid(), SIGSTOP) == 0;
}

void RunnerClient::ResumeProcess() {
  if (std::exchange(is_suspended_, false)) kill(-child_->pid(), SIGCONT);
}

ChildExit RunnerClient::Shutdown() {
  ResumeProcess();
  child_->CloseSocket();
  if (context_->stop->Check().ok()) {
    child_->Wait(StopSignal(kRunnerExitTimeoutNs, absl::DeadlineExceededError(""))).IgnoreError();
  }
  return context_->FinishChild(child_.get());
}

absl::StatusOr<std::optional<std::string>> RunnerClient::ExchangeLines(const std::string& line) {
  RETURN_IF_ERROR(context_->CheckRunnable());
  if (child_->pid() == 0) return absl::UnknownError("the runtime crashed");
  // A request fits in the socket buffer. If the runner has exited, the read below detects it.
  const ssize_t sent =
      send(child_->socket(), line.data(), line.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  // Resume the runner after the send, so that the runner does not block again before it reads the
  // request.
  ResumeProcess();
  if (sent >= 0 && static_cast<size_t>(sent) < line.size()) {
    return absl::ResourceExhaustedError(
        fmt::format("the runner request is {} bytes, but its socket accepted only {}: reduce the "
                    "number of inputs and shapes",
                    line.size(), sent));
  }
  std::string reply;
  while (!reply.ends_with('\n')) {
    RETURN_IF_ERROR(child_->Wait(*context_->stop));
    std::array<char, 16 << 10> chunk;
    const ssize_t count = recv(child_->socket(), chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (count <= 0) return std::optional<std::string>();
    reply.append(chunk.data(), count);
    if (reply.size() > kMaxReplyBytes) {
      return absl::ResourceExhaustedError("the runner's reply exceeds the limit of 3 MiB");
    }
  }
  return std::optional(std::move(reply));
}

template <typename Message>
absl::StatusOr<Message> RunnerClient::SendRequest(const json& request) {
  context_->affinity_monitor->BeginTracking(child_->pid(), context_->events->is_base_side());
  const absl::StatusOr<std::optional<std::string>> line = ExchangeLines(request.dump() + "\n");
  context_->affinity_monitor->EndTracking();
  RETURN_IF_ERROR(line.status());
  const auto append_input_note = [&](const std::string& error) {
    const bool is_inference = request["op"] == "run" || request["op"] == "profile";
    return is_inference ? error + generated_inputs_note_ : error;
  };
  if (!line->has_value()) {
    const ChildExit exit = Shutdown();
    return absl::UnknownError(
        append_input_note(DescribeExit("the runtime crashed: it", exit, *child_)));
  }
  try {
    const json reply = json::parse(line->value());
    if (reply.contains("error")) {
      const auto error = reply["error"].get<std::string>();
      return reply.value("unsupported", false)
                 ? MakeTypedError(ErrorCause::kUnsupported, error)
                 : MakeTypedError(ErrorCause::kRejected, append_input_note(error));
    }
    Message message;
    ReadReply(reply, &message);
    return message;
  } catch (const json::exception& error) {
    return absl::UnknownError(std::string("invalid reply from the runner: ") + error.what());
  }
}

absl::StatusOr<Event::Iterations> RunnerClient::Run(const Block& options) {
  const uint32_t count = std::min(options.count, kMaxIterationsInBlock);
  const json request = {{"op", "run"},
                        {"count", count},
                        {"budget_ns", options.budget_ns},
                        {"pause_ns", options.pause_ns},
                        {"period_ns", options.period_ns},
                        {"count_cycles", options.is_measured}};
  const std::vector<pid_t> processes = context_->affinity_monitor->GetProcesses();
  const std::optional<SchedulerSnapshot> before =
      options.measures_cpu_wait ? TakeSchedulerSnapshot(child_->pid(), processes) : std::nullopt;
  const int64_t request_ns = NowNs() - context_->events->origin_ns();
  ASSIGN_OR_RETURN(Event::Iterations block, SendRequest<Event::Iterations>(request));
  const std::optional<SchedulerSnapshot> after =
      before ? TakeSchedulerSnapshot(child_->pid(), processes) : std::nullopt;
  for (uint64_t& start_ns : *block.mutable_start_ns()) start_ns -= context_->events->origin_ns();

  const auto elapsed_ns = static_cast<uint64_t>(NowNs() - context_->events->origin_ns());
  const auto is_within_elapsed = [&](uint64_t ns) { return ns <= elapsed_ns; };
  const auto completed_count = static_cast<uint32_t>(block.duration_ns_size());
  if (completed_count == 0 || completed_count > count ||
      block.start_ns_size() != block.duration_ns_size() ||
      !std::all_of(block.start_ns().begin(), block.start_ns().end(), is_within_elapsed) ||
      !std::all_of(block.duration_ns().begin(), block.duration_ns().end(), is_within_elapsed)) {
    return absl::UnknownError(
        fmt::format("the runner reported invalid iterations: {} start_ns and {} duration_ns "
                    "values; expected 1 to {} of each, within the plan's elapsed time of {} ns",
                    block.start_ns_size(), completed_count, count, elapsed_ns));
  }
  min_iteration_ns_ = std::min(min_iteration_ns_, std::ranges::min(block.duration_ns()));
  if (before && after) AddCpuWait(SubtractSnapshots(*before, *after), request_ns, &block);
  return block;
}

void RunnerClient::AddCpuWait(const CpuUsage& usage, int64_t request_ns,
                              Event::Iterations* block) const {
  const std::span<const uint64_t> durations_ns(block->duration_ns().data(),
                                               block->duration_ns_size());
  const auto timed_ns = static_cast<int64_t>(std::reduce(durations_ns.begin(), durations_ns.end()));
  const auto end_ns = static_cast<int64_t>(*block->start_ns().rbegin() + durations_ns.back());
  const int64_t untimed_ns = std::max<int64_t>(end_ns - request_ns - timed_ns, 0);
  const size_t cpu_count = (context_->cpus.empty() ? GetAllowedCpus() : context_->cpus).size();
  // If an iteration polls a clock or an accelerator, only part of its CPU wait lengthens it. Each
  // net duration is therefore limited to at least min_iteration_ns_.
  const std::vector<uint64_t> waits_ns = DistributeCpuWait(
      durations_ns, EstimateCpuWaitNs(usage, timed_ns, untimed_ns, cpu_count), min_iteration_ns_);
  block->mutable_cpu_wait_ns()->Add(waits_ns.begin(), waits_ns.end());
}

absl::StatusOr<Event::Outputs> RunnerClient::GetOutputs() {
  return SendRequest<Event::Outputs>({{"op", "outputs"}});
}

absl::StatusOr<Event::Outputs> RunnerClient::CheckOutputs(const Case& spec) {
  ASSIGN_OR_RETURN(OutputsReply reply, SendRequest<OutputsReply>(BuildCheckRequest(spec)));
  if (!reply.runtime.outputs().empty()) launched_.mutable_runtime()->clear_outputs();
  launched_.mutable_runtime()->MergeFrom(reply.runtime);
  return std::move(reply.outputs);
}

absl::Status RunnerClient::SaveOutputs(const std::string& directory) {
  return SendRequest<Event::Outputs>({{"op", "outputs"}, {"save", directory}}).status();
}

absl::StatusOr<Event::Outputs> RunnerClient::CompareOutputs(const std::string& directory,
                                                            const Case& spec) {
  json request = {{"op", "outputs"}, {"compare", directory}};
  if (spec.has_atol()) request["atol"] = spec.atol();
  if (spec.has_rtol()) request["rtol"] = spec.rtol();
  return SendRequest<Event::Outputs>(request);
}

absl::StatusOr<Event::Profiled> RunnerClient::Profile(uint32_t count, int64_t budget_ns) {
  return SendRequest<Event::Profiled>(
      {{"op", "profile"}, {"count", count}, {"budget_ns", budget_ns}});
}

absl::StatusOr<AccuracyProgress> RunnerClient::Score(int64_t budget_ns) {
  return SendRequest<AccuracyProgress>(
      {{"op", "score"}, {"dataset", kDatasetLink}, {"budget_ns", budget_ns}});
}

}  // namespace paddock
