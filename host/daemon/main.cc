#include <fcntl.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <asio/posix/stream_descriptor.hpp>
#include <asio/signal_set.hpp>
#include <asio/use_awaitable.hpp>
#include <csignal>
#include <thread>

#include "common/base/files.h"
#include "common/base/process_init.h"
#include "common/base/text.h"
#include "common/base/unix_socket.h"
#include "host/api/grpc/grpc_server.h"
#include "host/api/http/server.h"
#include "host/artifacts/artifacts.h"
#include "host/base/address.h"
#include "host/base/state_directory.h"
#include "host/daemon/backup.h"
#include "host/daemon/coordinator.h"
#include "host/daemon/maintenance.h"
#include "host/fleet/fleet.h"
#include "host/scheduler/activity_tracker.h"
#include "host/scheduler/fleet_gateway.h"
#include "host/scheduler/scheduler.h"
#include "host/store/device_store.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace paddock {
namespace {

constexpr std::chrono::minutes kIdleTimeout(30);

// The id is stored in the state directory, so that a restarted daemon has the same host id.
absl::StatusOr<std::string> GetOrCreateHostId(const StateDirectory& state_directory) {
  const std::filesystem::path file = state_directory.directory / "host-id";
  if (absl::StatusOr<std::string> stored_id = ReadFile(file); stored_id.ok())
    return SanitizeUtf8(*stored_id);
  std::string name = GetMachineName() + "-" + GenerateRandomHex(3);
  RETURN_IF_ERROR(ReplaceFile(file, name));
  return name;
}

absl::StatusOr<std::unique_ptr<Database>> OpenDatabase(const StateDirectory& state_directory,
                                                       const Config& config) {
  if (config.is_multi_host()) return OpenPostgres(config.store);
  return OpenSqlite(config.store.empty() ? state_directory.directory / "paddock.db"
                                         : config.store.c_str());
}

bool UsesS3(const Config& config) { return config.artifacts.starts_with("s3://"); }

std::filesystem::path GetArtifactDirectory(const StateDirectory& state_directory,
                                           const Config& config) {
  return config.artifacts.empty() || UsesS3(config) ? state_directory.directory / "files"
                                                    : config.artifacts.c_str();
}

// Each device needs a socket, so a large farm can exceed the default limit.
void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &limit);
}

Task<> AcceptConnections(Loop* loop, UniqueFd listener, GrpcServer* server) {
  asio::posix::stream_descriptor socket(loop->context(), listener.Release());
  while (true) {
    while (UniqueFd connection = AcceptUnix(socket.native_handle())) {
      const std::optional<uid_t> uid = GetPeerUid(connection.get());
      if (uid == geteuid() || uid == 0U) server->Serve(std::move(connection));
    }
    co_await socket.async_wait(asio::posix::stream_descriptor::wait_read, asio::use_awaitable);
  }
}

Task<> StopLoopWhen(Loop* loop, std::function<bool()> should_stop) {
  while (!should_stop()) co_await Sleep(std::chrono::seconds(2));
  loop->Stop();
}

// All state is in the store and agents run independently, so no orderly shutdown is needed.
[[noreturn]] void ExitProcess() {
  spdlog::info("exiting");
#ifdef __SANITIZE_ADDRESS__
  __lsan_do_leak_check();
#endif
  _exit(0);
}

// Skips destructors on exit, because running them is unsafe after the loop has started coroutines.
void ExitOnError(const absl::Status& status) {
  if (status.ok()) return;
  fmt::print(stderr, "paddockd: {}\n", GetMessage(status));
  _exit(1);
}

absl::Status RunServer(const StateDirectory& state_directory, int lock_fd, const Config& config) {
  ASSIGN_OR_RETURN(const std::string host, GetOrCreateHostId(state_directory));
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, OpenDatabase(state_directory, config));
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, Store::Open(std::move(database), host));
  RETURN_IF_ERROR(RegisterHost(*store));
  std::optional<S3Client> s3_client;
  if (UsesS3(config)) {
    ASSIGN_OR_RETURN(s3_client, S3Client::Open(config.artifacts));
  }

  Loop loop;
  InstallTree install_tree(GetInstallTreeDirectory());
  Artifacts artifacts(GetArtifactDirectory(state_directory, config), s3_client, store.get());
  ActivityTracker activity_tracker;
  Fleet fleet(&loop, &install_tree, store.get(),
              {host, state_directory.directory / "local", config.connect, config.exclude,
               config.allows_local_device()});
  FleetGateway fleet_gateway(fleet);
  Scheduler scheduler({loop, *store, fleet_gateway, artifacts, install_tree, activity_tracker,
                       config.reconnect_timeout});
  const DeviceService device_service(loop, fleet, *store, config.allows_local_device());
  const JobService job_service({loop, *store, artifacts, install_tree, device_service, scheduler,
                                activity_tracker, state_directory.directory});
  FarmApi api(config, *store, artifacts, device_service, job_service, activity_tracker);
  HttpServerContext http_context{&api, GetInstallTreeDirectory() / "web"};
  const absl::StatusOr<std::string> url = StartHttpServer(config, &http_context);
  ExitOnError(url.status());
  api.SetWebAddress(*url);
  if (!config.http.empty()) spdlog::info("the dashboard is at {}", *url);
  GrpcServer server(&api);
  if (!config.listen.empty()) ExitOnError(server.Listen(config));
  unlink(state_directory.GetSocketPath().c_str());
  absl::StatusOr<UniqueFd> listener = ListenUnix(state_directory.GetSocketPath());
  ExitOnError(listener.status());
  chmod(state_directory.GetSocketPath().c_str(), 0600);

  asio::signal_set signals(loop.context(), SIGINT, SIGTERM);
  signals.async_wait([&](const std::error_code&, int) { loop.Stop(); });
  Coordinator coordinator(config, loop, *store, fleet, scheduler, activity_tracker);
  MaintenanceLoop maintenance(config, *store, artifacts, device_service, job_service);
  std::thread(&Coordinator::Run, &coordinator).detach();
  std::thread(&MaintenanceLoop::Run, &maintenance).detach();
  if (config.is_shared()) device_service.StartDiscovery();
  loop.Spawn(AcceptConnections(&loop, *std::move(listener), &server));
  loop.Spawn(StopLoopWhen(&loop, [&] {
    struct stat info{};
    const bool state_was_deleted = fstat(lock_fd, &info) == 0 && info.st_nlink == 0;
    return state_was_deleted ||
           (config.is_auto_started && !config.is_shared() && scheduler.is_idle() &&
            !maintenance.has_scheduled_work() && api.GetIdleTime() > kIdleTimeout);
  }));
  spdlog::info("paddockd {} listens on {}", PADDOCK_VERSION,
               state_directory.GetSocketPath().string());
  loop.Run();
  ExitProcess();
}

absl::Status RunDaemon(const std::vector<std::string>& arguments) {
  InitializeProcess();
  std::signal(SIGPIPE, SIG_IGN);
  RaiseDescriptorLimit();
  ASSIGN_OR_RETURN(const StateDirectory state_directory, StateDirectory::Open());
  ASSIGN_OR_RETURN(const Config config,
                   Config::Load(arguments, state_directory.directory / "paddockd.toml"));
  if (!config.backup.empty()) {
    ASSIGN_OR_RETURN(const std::unique_ptr<Database> database,
                     OpenDatabase(state_directory, config));
    return BackUp(database.get(),
                  UsesS3(config) ? "" : GetArtifactDirectory(state_directory, config),
                  config.backup);
  }
  const bool is_auto_started = config.is_auto_started;
  ASSIGN_OR_RETURN(const UniqueFd lock_fd,
                   OpenFile(state_directory.GetLockPath(), O_RDWR | O_CREAT));
  if (flock(lock_fd.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK)
      return SystemError("cannot lock " + state_directory.GetLockPath().string());
    if (is_auto_started) return absl::OkStatus();
    return absl::AlreadyExistsError("a daemon is already running; its process id is in " +
                                    state_directory.GetLockPath().string());
  }
  if (ftruncate(lock_fd.get(), 0) != 0)
    return SystemError("cannot write " + state_directory.GetLockPath().string());
  RETURN_IF_ERROR(WithContext(state_directory.GetLockPath(),
                              WriteAll(lock_fd.get(), fmt::format("{}\n", getpid()))));

  spdlog::set_default_logger(
      is_auto_started
          ? spdlog::rotating_logger_mt("paddockd", state_directory.GetLogPath(), 8 << 20, 1)
          : spdlog::create<spdlog::sinks::stderr_color_sink_mt>("paddockd"));
  spdlog::flush_on(spdlog::level::info);
  return RunServer(state_directory, lock_fd.get(), config);
}

}  // namespace
}  // namespace paddock

int main(int argc, char** argv) {
  const std::string_view option = argc == 2 ? argv[1] : "";
  if (option == "--version") {
    fmt::print("{}\n", PADDOCK_VERSION);
    return 0;
  }
  if (option == "--help" || option == "-h") {
    fmt::print("{}", paddock::Config::FormatUsage());
    return 0;
  }
  const absl::Status status = paddock::RunDaemon({argv + 1, argv + argc});
  if (status.ok()) return 0;
  fmt::print(stderr, "paddockd: {}\n", paddock::GetMessage(status));
  return absl::IsInvalidArgument(status) ? 2 : 1;
}
