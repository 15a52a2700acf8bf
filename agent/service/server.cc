#include "agent/service/server.h"

#include <fmt/core.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>
#include <poll.h>
#include <spdlog/spdlog.h>

#include "agent/executor/plan_executor.h"
#include "agent/executor/run_plan.h"
#include "agent/process/process_tree.h"
#include "common/base/agent_protocol.h"
#include "common/base/files.h"
#include "common/base/grpc_status.h"
#include "common/base/unix_socket.h"
#include "common/case/plan_error.h"
#include "proto/agent.grpc.pb.h"

namespace paddock {
namespace {

constexpr uid_t kAndroidShellUid = 2000;
constexpr uint64_t kMaxUnacknowledgedBytes = 1 << 20;

// An abstract socket has no permissions, so every app on a phone could otherwise connect.
bool IsAuthorizedPeer(int connection, bool is_android) {
  const std::optional<uid_t> uid = GetPeerUid(connection);
  return uid == 0U || uid == geteuid() || (is_android && uid == kAndroidShellUid);
}

// Waits until `fd` is readable, or the RPC is cancelled or exceeds its deadline.
absl::Status WaitForInput(int fd, const grpc::ServerContext& context) {
  for (pollfd poll_fd{fd, POLLIN}; !context.IsCancelled();) {
    if (poll(&poll_fd, 1, 100) > 0) return absl::OkStatus();
  }
  return MakePlanError(PlanError::STOPPED, "cancelled");
}

// Uses the synchronous API: the callback API stalls for 60 ms after one idle second.
class AgentService final : public Agent::Service {
 public:
  AgentService(AgentContext* agent, PlanExecutor* executor, const Wakeup* quit)
      : agent_(agent),
        executor_(executor),
        quit_(quit),
        program_sha256_(ComputeFileSha256("/proc/self/exe").value_or("")) {}

  grpc::Status Hello(grpc::ServerContext* /*context*/, const HelloRequest* /*request*/,
                     HelloReply* reply) override {
    executor_->RecordActivity();
    reply->set_protocol(kAgentProtocol);
    reply->set_program_sha256(program_sha256_);
    for (const std::string& id : agent_->hardware_ids()) reply->add_hardware_ids(id);
    reply->set_boot_id(agent_->boot_id());
    // While a plan runs, return the cached description, because reading all of sysfs could disturb
    // the measurement.
    *reply->mutable_device() =
        executor_->IsBusy() ? agent_->device() : agent_->RefreshDeviceDescription();
    *reply->mutable_device()->mutable_vitals() = agent_->ReadVitals();
    return grpc::Status::OK;
  }

  grpc::Status Capture(grpc::ServerContext* /*context*/, const HelloRequest* /*request*/,
                       DeviceCapture* reply) override {
    reply->set_json(agent_->CaptureDeviceJson());
    return grpc::Status::OK;
  }

  grpc::Status Ping(grpc::ServerContext* /*context*/, const PingRequest* request,
                    DeviceVitals* reply) override {
    executor_->RecordActivity();
    for (const std::string& id : request->stored_plans()) executor_->DeleteSpool(id);
    *reply = agent_->ReadVitals();
    return grpc::Status::OK;
  }

  grpc::Status Put(grpc::ServerContext* context, const PutRequest* request,
                   grpc::ServerWriter<PutProgress>* writer) override {
    return EncodePlanStatus(
        WithPlanErrorCause(PlanError::CASE_REJECTED, ReceiveFile(*context, *request, writer)));
  }

  grpc::Status Get(grpc::ServerContext* /*context*/, const FileRef* file,
                   grpc::ServerWriter<FileChunk>* writer) override {
    if (!IsSha256(file->sha256())) {
      return {grpc::StatusCode::NOT_FOUND, "no such file: sha256 is invalid"};
    }
    return ToGrpc(ForEachChunk(agent_->cache().GetPath(*file), [&](std::string data) {
      executor_->RecordActivity();
      FileChunk chunk;
      chunk.set_data(std::move(data));
      return writer->Write(chunk);
    }));
  }

  grpc::Status Run(grpc::ServerContext* context, const RunRequest* request,
                   grpc::ServerWriter<EventBatch>* writer) override {
    for (const std::string& id : request->stored_plans()) executor_->DeleteSpool(id);
    const absl::StatusOr<PlanExecutor::Admission> admission =
        executor_->StartOrResumePlan(request->plan(), request->resume_only());
    if (!admission.ok()) return EncodePlanStatus(admission.status());
    if (admission->spool) return StreamEvents(context, admission->spool.get(), *request, writer);
    EventBatch batch;
    for (const std::string& sha256 : admission->missing_files) batch.add_missing_files(sha256);
    writer->WriteLast(batch, {});
    return grpc::Status::OK;
  }

  grpc::Status Cancel(grpc::ServerContext* /*context*/, const CancelPlanRequest* request,
                      AgentAck* /*reply*/) override {
    executor_->CancelPlan(request->plan_id());
    return grpc::Status::OK;
  }

  grpc::Status Quit(grpc::ServerContext* /*context*/, const QuitRequest* /*request*/,
                    AgentAck* /*reply*/) override {
    if (!executor_->CloseIfIdle()) return {grpc::StatusCode::ABORTED, "a case is running"};
    quit_->Signal();
    return grpc::Status::OK;
  }

 private:
  absl::Status ReceiveFile(const grpc::ServerContext& context, const PutRequest& request,
                           grpc::ServerWriter<PutProgress>* writer) {
    const FileRef& file = request.file();
    ASSIGN_OR_RETURN(const std::unique_ptr<BlobWriter> blob_writer, agent_->cache().Receive(file));
    ASSIGN_OR_RETURN(const UniqueFd listener, ListenUnix("@" + request.socket()));
    writer->Write({});
    UniqueFd stream;
    while (!stream || !IsAuthorizedPeer(stream.get(), agent_->is_android())) {
      RETURN_IF_ERROR(WaitForInput(listener.get(), context));
      stream = AcceptUnix(listener.get());
    }
    std::string chunk(kFileChunkBytes, '\0');
    PutProgress progress;
    while (static_cast<double>(blob_writer->size_bytes()) < file.size_bytes()) {
      const uint64_t unacknowledged_bytes = blob_writer->size_bytes() - progress.received_bytes();
      if (pollfd poll_fd{stream.get(), POLLIN};
          unacknowledged_bytes >= kMaxUnacknowledgedBytes ||
          (unacknowledged_bytes > 0 && poll(&poll_fd, 1, 0) == 0)) {
        progress.set_received_bytes(blob_writer->size_bytes());
        writer->Write(progress);
      }
      RETURN_IF_ERROR(WaitForInput(stream.get(), context));
      executor_->RecordActivity();
      const ssize_t count = read(stream.get(), chunk.data(), chunk.size());
      if (count <= 0) {
        return MakePlanError(PlanError::CONNECTION_LOST,
                             fmt::format("the file transfer ended after {} of {:.0f} bytes",
                                         blob_writer->size_bytes(), file.size_bytes()));
      }
      RETURN_IF_ERROR(blob_writer->Append({chunk.data(), static_cast<size_t>(count)}));
    }
    const absl::Status commit_status = blob_writer->Commit(file.sha256()).status();
    // If a plan of another project clears the cache, it also deletes the temporary file.
    return blob_writer->HasTemporaryFile()
               ? commit_status
               : WithPlanErrorCause(PlanError::FARM_FAULT, commit_status);
  }

  grpc::Status StreamEvents(grpc::ServerContext* context, Spool* spool, const RunRequest& request,
                            grpc::ServerWriter<EventBatch>* writer) {
    const int64_t start_ns = NowNs();
    Spool::Cursor cursor{.after_event = request.after_event()};
    while (!context->IsCancelled()) {
      executor_->RecordActivity();
      // Sending wakes adbd, which may run on a measured core.
      spool->WaitForEnd(
          std::chrono::milliseconds(ComputeBackoffNs(NowNs() - start_ns, 250, 1000) / kNsPerMs));
      const bool ended = spool->ended();
      const EventBatch batch = spool->Read(&cursor);
      if (batch.events().empty()) {
        // The plan has ended but its last event was not sent. This means that a power loss
        // discarded events that the host had already received.
        if (ended) {
          return EncodePlanStatus(
              MakePlanError(PlanError::FARM_FAULT, "the device restarted during the run"));
        }
      } else if (batch.events().rbegin()->has_ended()) {
        writer->WriteLast(batch, {});
        return grpc::Status::OK;
      } else if (!writer->Write(batch)) {
        break;
      }
    }
    return grpc::Status::CANCELLED;
  }

  AgentContext* const agent_;
  PlanExecutor* const executor_;
  const Wakeup* const quit_;
  const std::string program_sha256_;
};

PlanExecutor::Dependencies BuildExecutorDependencies(AgentContext* agent) {
  return {
      .root = agent->root(),
      .cache = &agent->cache(),
      .execute_plan = [agent](const Plan& plan, Spool* spool,
                              StopSignal* stop) { return ExecutePlan(plan, agent, spool, stop); },
      .terminate_processes =
          [](const std::string& plan_id) { TerminateProcesses(BuildProcessMarker(plan_id)); },
      .restore_settings = [agent] { agent->settings().RestoreAll(); },
      .poll_battery = [agent] { agent->QueryBatteryService(); }};
}

}  // namespace

void ServeAgent(UniqueFd listener, AgentContext* agent, const Wakeup& quit,
                std::chrono::seconds idle_timeout) {
  PlanExecutor executor(BuildExecutorDependencies(agent));
  AgentService service(agent, &executor, &quit);
  grpc::ServerBuilder builder;
  builder.RegisterService(&service);
  // Allow enough pollers that no thread is created or destroyed per RPC.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 4);
  // BDP probe pings would wake the device during a measurement.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();

  executor.RecordActivity();  // The idle timeout excludes the startup time.
  while (!executor.CloseIfInactive(idle_timeout.count() * kNsPerS)) {
    std::array<pollfd, 2> poll_fds = {{{quit.fd(), POLLIN}, {listener.get(), POLLIN}}};
    poll(poll_fds.data(), poll_fds.size(), 10'000);
    if (poll_fds[0].revents != 0) break;
    UniqueFd connection = AcceptUnix(listener.get());
    if (!connection) continue;
    if (IsAuthorizedPeer(connection.get(), agent->is_android())) {
      grpc::AddInsecureChannelFromFd(server.get(), connection.Release());
    } else {
      spdlog::warn("rejected a connection from another user");
    }
  }
  server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(50));
}

}  // namespace paddock
