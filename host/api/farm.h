#pragma once

#include <atomic>
#include <functional>

#include "common/base/blob_writer.h"
#include "common/base/clock.h"
#include "host/api/job_reader.h"
#include "host/base/config.h"
#include "host/jobs/job_service.h"
#include "host/store/series_store.h"
#include "proto/farm.pb.h"

// Lists each unary RPC with its request type, reply type and required role. Each transport
// generates its dispatch table from this list.
#define PADDOCK_UNARY_CALLS(CALL)                              \
  CALL(ListDevices, ListDevicesRequest, DeviceList, VIEW)      \
  CALL(CaptureDevice, ListDevicesRequest, DeviceCapture, VIEW) \
  CALL(ChangeDevices, DeviceChange, DeviceList, ADMIN)         \
  CALL(CleanDevices, ListDevicesRequest, DeviceList, ADMIN)    \
  CALL(FindMissingFiles, FileHashes, FileHashes, VIEW)         \
  CALL(Submit, JobRequest, Job, SUBMIT)                        \
  CALL(ListJobs, ListJobsRequest, JobList, VIEW)               \
  CALL(Cancel, CancelJobRequest, Job, SUBMIT)                  \
  CALL(CompareJobs, CompareJobsRequest, Job, VIEW)             \
  CALL(GetHistory, HistoryRequest, History, VIEW)              \
  CALL(GetJob, GetJobRequest, Job, VIEW)                       \
  CALL(ListResults, ListResultsRequest, ResultList, VIEW)      \
  CALL(GetResult, ResultRequest, Result, VIEW)                 \
  CALL(GetTimeline, TimelineRequest, Timeline, VIEW)           \
  CALL(GetMatrix, MatrixRequest, Matrix, VIEW)                 \
  CALL(OpenDashboard, NoArguments, Dashboard, VIEW)            \
  CALL(AcquireLease, LeaseRequest, Lease, SUBMIT)              \
  CALL(RenewLease, RenewLeaseRequest, Lease, SUBMIT)           \
  CALL(ReleaseLease, Id, Lease, SUBMIT)                        \
  CALL(ListLeases, NoArguments, LeaseList, VIEW)               \
  CALL(AddSchedule, Schedule, Schedule, SUBMIT)                \
  CALL(ListSchedules, NoArguments, ScheduleList, VIEW)         \
  CALL(RemoveSchedule, Id, Schedule, SUBMIT)                   \
  CALL(CreateToken, Token, Token, ADMIN)                       \
  CALL(ListTokens, NoArguments, TokenList, ADMIN)              \
  CALL(RevokeToken, Id, Token, ADMIN)                          \
  CALL(ReadAudit, AuditRequest, AuditLog, ADMIN)

namespace paddock {

// The caller's credentials, as the transport received them.
struct Credentials {
  bool is_owner = false;      // connected through the daemon's Unix socket
  std::string authorization;  // "Bearer TOKEN"
  std::string project;        // empty for the default project
};

struct Caller : Submitter {
  bool CanAccessProject(const std::string& other_project) const;
  // Returns OK if the caller is `owner` or an admin, and PERMISSION_DENIED otherwise.
  absl::Status CheckCanActFor(const std::string& owner) const;

  Credentials credentials;
  Token::Role role = Token::VIEW;
  std::vector<std::string> projects;
  mutable int64_t last_check_ns = NowNs();  // when CheckTransfer last revalidated the token
};

// The transport-independent implementation of proto/farm.proto. Methods block, and can be called on
// any thread except the loop thread.
class FarmApi {
 public:
  // The arguments must outlive the API.
  FarmApi(const Config& config, Store& store, const Artifacts& artifacts,
          const DeviceService& device_service, const JobService& job_service,
          ActivityTracker& activity_tracker)
      : config_(config),
        store_(store),
        artifacts_(artifacts),
        device_service_(device_service),
        job_service_(job_service),
        activity_tracker_(activity_tracker) {}

  // The next three methods are defined in access.cc.
  absl::StatusOr<Caller> Authenticate(const Credentials& credentials,
                                      Token::Role required_role) const;
  // Adds an audit log entry for the RPC named `action`, unless that RPC has no side effects.
  void Audit(const Caller& caller, const char* action, const google::protobuf::Message& request,
             const google::protobuf::Message& reply) const;
  std::chrono::nanoseconds GetIdleTime() const;

  // Authenticates the caller, invokes `call`, and audits any change.
  template <typename Request, typename Reply>
  absl::Status HandleUnaryCall(absl::StatusOr<Reply> (FarmApi::*call)(const Caller&, const Request&)
                                   const,
                               const char* name, Token::Role role, const Credentials& credentials,
                               const Request& request, Reply* reply) const {
    ASSIGN_OR_RETURN(const Caller caller, Authenticate(credentials, role));
    ASSIGN_OR_RETURN(*reply, (this->*call)(caller, request));
    if (role != Token::VIEW) Audit(caller, name, request, *reply);
    return absl::OkStatus();
  }

#define PADDOCK_DECLARE_CALL(name, Request, Reply, role) \
  absl::StatusOr<Reply> name(const Caller& caller, const Request& request) const;
  PADDOCK_UNARY_CALLS(PADDOCK_DECLARE_CALL)
#undef PADDOCK_DECLARE_CALL

  // The streaming RPCs are split into steps, because some transports push data and others pull it.
  absl::StatusOr<std::unique_ptr<BlobWriter>> BeginUpload(const Caller& caller) const;
  // Call for each chunk of a transfer. Revalidates the token at most once every 100 ms. If
  // `check_free_space` is set, also checks the free disk space at that interval.
  absl::Status CheckTransfer(const Caller& caller, bool check_free_space) const;
  absl::StatusOr<FileRef> FinishUpload(const Caller& caller, BlobWriter* writer) const;
  absl::StatusOr<std::filesystem::path> FindDownload(const Caller& caller,
                                                     const FileRef& file) const;
  absl::StatusOr<JobReader> Watch(const Caller& caller, const WatchRequest& request) const;

  // Returns the metrics in Prometheus's text format (metrics.cc).
  absl::StatusOr<std::string> ReadMetrics(const Caller& caller) const;
  // Must be called before the first RPC.
  void SetWebAddress(std::string url) { web_address_ = std::move(url); }

 private:
  absl::StatusOr<StoredResult> FindResult(const Caller& caller, const std::string& job,
                                          uint32_t number) const;
  absl::StatusOr<std::vector<StoredSeries>> FindSeries(
      const Caller& caller, const std::string& case_name,
      const google::protobuf::RepeatedPtrField<std::string>& on) const;
  // `id` is a job id or "last". Returns NOT_FOUND for a job in an inaccessible project.
  absl::StatusOr<Job> FindJob(const Caller& caller, const std::string& id) const;

  const Config& config_;
  Store& store_;
  const Artifacts& artifacts_;
  const DeviceService& device_service_;
  const JobService& job_service_;
  ActivityTracker& activity_tracker_;
  std::string web_address_;
  mutable std::atomic<int64_t> last_call_ns_ = NowNs();
};

// Checks that a project name or a tag is safe in a path, a URL and a selector. `subject` describes
// `name` in the error message.
absl::Status CheckName(const char* subject, const std::string& name);

// Fails if a network caller's request has no device selector.
absl::Status CheckDevicesSpecified(const Caller& caller, bool has_selector);

}  // namespace paddock
