#include "host/scheduler/fleet_gateway.h"

namespace paddock {
namespace {

class FleetConnection final : public AgentConnection {
 public:
  explicit FleetConnection(Connection connection) : connection_(std::move(connection)) {}

  const Device& device() const override { return connection_.device; }
  Task<absl::Status> Run(const RunRequest& request, const BatchHandler& handle_batch) override {
    return connection_.client->Run(request, handle_batch);
  }
  Task<absl::Status> Cancel(std::string plan_id) override {
    return connection_.client->Cancel(std::move(plan_id));
  }
  Task<absl::Status> Put(const FileRef& file, std::filesystem::path source,
                         const ProgressCallback& progress) override {
    return connection_.client->Put(file, std::move(source), progress);
  }
  Task<absl::Status> Get(const FileRef& file, BlobWriter* target,
                         const ProgressCallback& progress) override {
    return connection_.client->Get(file, target, progress);
  }
  void Close() override { connection_.client->Close(); }

 private:
  const Connection connection_;
};

}  // namespace

std::shared_ptr<AgentConnection> FleetGateway::FindConnection(const Device& target) {
  std::optional<Connection> connection = fleet_.FindConnection(target);
  return connection ? std::make_shared<FleetConnection>(*std::move(connection)) : nullptr;
}

}  // namespace paddock
