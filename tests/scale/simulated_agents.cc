// simulated_agents SOCKET COUNT ADB_SOCKET AGENT: a proxy for the adb server at ADB_SOCKET that
// adds COUNT devices to its list. Their agents report the SHA-256 of the binary AGENT and complete
// each plan immediately.
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>
#include <poll.h>

#include <array>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include "common/base/agent_protocol.h"
#include "common/base/files.h"
#include "common/base/sha256.h"
#include "common/base/unix_socket.h"
#include "proto/agent.grpc.pb.h"

namespace paddock {
namespace {

constexpr int kFirstTransportId = 100'000;

class SimulatedAgents final : public Agent::Service {
 public:
  explicit SimulatedAgents(std::string sha256) : sha256_(std::move(sha256)) {
    server_ = grpc::ServerBuilder().RegisterService(this).BuildAndStart();
  }

  void ServeConnection(UniqueFd stream, int transport_id) {
    fcntl(stream.get(), F_SETFL, O_NONBLOCK);
    const std::lock_guard lock(mutex_);
    transport_ids_[fmt::format("fd:{}", stream.get())] = transport_id;
    grpc::AddInsecureChannelFromFd(server_.get(), stream.Release());
  }

  grpc::Status Hello(grpc::ServerContext* context, const HelloRequest* /*request*/,
                     HelloReply* reply) override {
    reply->set_protocol(kAgentProtocol);
    reply->set_program_sha256(sha256_);
    Device* device = reply->mutable_device();
    device->set_model("Simulated");
    device->set_abi(kBuildAbi);
    device->add_clusters()->add_cpus(0);
    const std::lock_guard lock(mutex_);
    device->set_id(fmt::format("{:012x}", transport_ids_.at(context->peer())));
    return grpc::Status::OK;
  }

  grpc::Status Ping(grpc::ServerContext* /*context*/, const PingRequest* /*request*/,
                    DeviceVitals* /*reply*/) override {
    return grpc::Status::OK;
  }

  grpc::Status Run(grpc::ServerContext* /*context*/, const RunRequest* /*request*/,
                   grpc::ServerWriter<EventBatch>* writer) override {
    EventBatch batch;
    batch.add_events()->set_number(1);
    batch.mutable_events(0)->mutable_ended()->set_status(Result::OK);
    writer->WriteLast(batch, {});
    return grpc::Status::OK;
  }

 private:
  const std::string sha256_;
  std::unique_ptr<grpc::Server> server_;
  std::mutex mutex_;
  std::map<std::string, int> transport_ids_;  // by peer
};

std::optional<std::string> ReadFrame(int fd) {
  const std::string length = ReadUpTo(fd, 4).value_or("");
  if (length.size() < 4) return std::nullopt;
  return ReadUpTo(fd, std::stoul(length, nullptr, 16)).value_or("");
}

std::string EncodeFrame(const std::string& text) {
  return fmt::format("{:04x}{}", text.size(), text);
}

void RelayBytes(int client_fd, int server_fd) {
  std::array<pollfd, 2> poll_fds = {{{client_fd, POLLIN}, {server_fd, POLLIN}}};
  std::array<char, 65536> data{};
  while (poll(poll_fds.data(), poll_fds.size(), -1) > 0) {
    const size_t source_index = poll_fds[0].revents != 0 ? 0 : 1;
    const ssize_t size = read(poll_fds[source_index].fd, data.data(), data.size());
    if (size <= 0 ||
        !WriteAll(poll_fds[1 - source_index].fd, {data.data(), static_cast<size_t>(size)}).ok())
      return;
  }
}

absl::Status HandleClient(UniqueFd client, const std::string& adb_socket, int device_count,
                          SimulatedAgents* agents) {
  fcntl(client.get(), F_SETFL, 0);
  const std::string request = ReadFrame(client.get()).value_or("");
  absl::string_view id = request;
  if (int transport = 0; absl::ConsumePrefix(&id, "host:transport-id:") &&
                         absl::SimpleAtoi(id, &transport) && transport >= kFirstTransportId) {
    RETURN_IF_ERROR(WriteAll(client.get(), "OKAY"));
    ReadFrame(client.get());
    RETURN_IF_ERROR(WriteAll(client.get(), "OKAY"));
    agents->ServeConnection(std::move(client), transport);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const UniqueFd server, ConnectUnix(adb_socket));
  fcntl(server.get(), F_SETFL, 0);
  RETURN_IF_ERROR(WriteAll(server.get(), EncodeFrame(request)));
  if (request != "host:track-devices-l") {
    RelayBytes(client.get(), server.get());
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(WriteAll(client.get(), ReadUpTo(server.get(), 4).value_or("")));
  while (std::optional<std::string> list = ReadFrame(server.get())) {
    for (int i = 0; i < device_count; ++i) {
      *list += fmt::format("sim{} device transport_id:{}\n", i, kFirstTransportId + i);
    }
    RETURN_IF_ERROR(WriteAll(client.get(), EncodeFrame(*list)));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace paddock

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  std::signal(SIGPIPE, SIG_IGN);
  paddock::SimulatedAgents agents(paddock::ComputeFileSha256(argv[4]).value());
  const paddock::UniqueFd listener = paddock::ListenUnix(argv[1]).value();
  for (pollfd listener_poll{listener.get(), POLLIN}; poll(&listener_poll, 1, -1) >= 0;) {
    while (paddock::UniqueFd client = paddock::AcceptUnix(listener.get())) {
      std::thread([&, client = std::move(client)]() mutable {
        paddock::HandleClient(std::move(client), argv[3], std::stoi(argv[2]), &agents)
            .IgnoreError();
      }).detach();
    }
  }
}
