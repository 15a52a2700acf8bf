// The RPCs for jobs and files.
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "host/api/farm.h"
#include "host/artifacts/artifacts.h"
#include "host/jobs/admission.h"
#include "host/store/job_store.h"
#include "host/store/last_job.h"

namespace paddock {
namespace {

constexpr uint32_t kDefaultJobLimit = 20;
constexpr uint32_t kMaxJobLimit = 100'000;
constexpr uint32_t kMaxResultsPerPage = 1000;
constexpr size_t kMaxPageBytes = 16 << 20;
constexpr int kMaxListedFailures = 10;

bool IsLastAlias(const std::string& id) { return absl::EqualsIgnoreCase(id, "last"); }

}  // namespace

absl::StatusOr<FileHashes> FarmApi::FindMissingFiles(const Caller& caller,
                                                     const FileHashes& request) const {
  FileHashes missing;
  for (const std::string& sha256 : request.sha256()) {
    ASSIGN_OR_RETURN(const auto size_bytes, artifacts_.GetFileSize(caller.project, sha256));
    if (!size_bytes) missing.add_sha256(sha256);
  }
  return missing;
}

absl::StatusOr<std::unique_ptr<BlobWriter>> FarmApi::BeginUpload(const Caller& caller) const {
  ASSIGN_OR_RETURN(auto writer, artifacts_.BeginUpload(caller.project));
  RETURN_IF_ERROR(CheckFreeSpace(artifacts_.directory()));
  return writer;
}

absl::Status FarmApi::CheckTransfer(const Caller& caller, bool check_free_space) const {
  if (NowNs() - caller.last_check_ns < 100 * kNsPerMs) return absl::OkStatus();
  caller.last_check_ns = NowNs();
  if (check_free_space) RETURN_IF_ERROR(CheckFreeSpace(artifacts_.directory()));
  return Authenticate(caller.credentials, Token::VIEW).status();
}

absl::StatusOr<FileRef> FarmApi::FinishUpload(const Caller& caller, BlobWriter* writer) const {
  ASSIGN_OR_RETURN(FileRef file, artifacts_.CommitUpload(caller.project, writer));
  Audit(caller, "Upload", file, file);
  return file;
}

absl::StatusOr<std::filesystem::path> FarmApi::FindDownload(const Caller& caller,
                                                            const FileRef& file) const {
  ASSIGN_OR_RETURN(const auto size_bytes, artifacts_.GetFileSize(caller.project, file.sha256()));
  if (size_bytes) return artifacts_.Fetch(caller.project, file);
  return absl::NotFoundError(fmt::format("project {} has no file {}", caller.project,
                                         file.name().empty() ? file.sha256() : file.name()));
}

absl::StatusOr<Job> FarmApi::Submit(const Caller& caller, const JobRequest& request) const {
  RETURN_IF_ERROR(CheckDevicesSpecified(caller, !request.on().empty() || !request.lease().empty()));
  ASSIGN_OR_RETURN(Job job, job_service_.SubmitJob(caller, request));
  RETURN_IF_ERROR(AddVerdict(&store_, &job));  // A retry may return a finished job.
  return job;
}

absl::StatusOr<Job> FarmApi::FindJob(const Caller& caller, const std::string& id) const {
  if (IsLastAlias(id)) {
    ASSIGN_OR_RETURN(const std::string last_id, FindLastJobId(store_, caller.project, caller.user));
    return paddock::GetJob(store_, last_id);
  }
  ASSIGN_OR_RETURN(Job job, paddock::GetJob(store_, id));
  if (!caller.CanAccessProject(job.project())) return MakeJobNotFoundError(id);
  return job;
}

absl::StatusOr<JobReader> FarmApi::Watch(const Caller& caller, const WatchRequest& request) const {
  ASSIGN_OR_RETURN(const Job job, FindJob(caller, request.job()));
  if (request.after() > job.result_count() || (request.after() > 0 && IsLastAlias(request.job()))) {
    return absl::InvalidArgumentError(
        fmt::format("after is {}; to resume, specify the job's id (not \"last\") and at most its "
                    "result count of {}",
                    request.after(), job.result_count()));
  }
  WatchRequest resolved = request;
  resolved.set_job(job.job());
  return JobReader(&store_, &activity_tracker_, config_.is_multi_host(), resolved,
                   [this, credentials = caller.credentials] {
                     return Authenticate(credentials, Token::VIEW).status();
                   });
}

absl::StatusOr<JobList> FarmApi::ListJobs(const Caller& caller,
                                          const ListJobsRequest& request) const {
  JobFilter filter{
      .project = caller.project,
      .limit = std::min(request.limit() == 0 ? kDefaultJobLimit : request.limit(), kMaxJobLimit),
      .only_unfinished = request.unfinished(),
      .only_comparisons = request.compares()};
  ASSIGN_OR_RETURN(filter.labels, AdmitLabels(request.labels()));
  if (!request.page().empty() && !absl::SimpleAtoi(request.page(), &filter.before_number)) {
    return absl::InvalidArgumentError("page must be an earlier reply's next_page");
  }
  ASSIGN_OR_RETURN(std::vector<NumberedJob> jobs, paddock::ListJobs(store_, filter));
  JobList list;
  for (NumberedJob& numbered_job : jobs) *list.add_jobs() = std::move(numbered_job.job);
  const std::vector<Job*> listed_jobs(list.mutable_jobs()->pointer_begin(),
                                      list.mutable_jobs()->pointer_end());
  RETURN_IF_ERROR(AddVerdicts(&store_, listed_jobs));
  for (Job& job : *list.mutable_jobs()) {
    const int excess_count = job.failures_size() - kMaxListedFailures;
    if (excess_count > 0) job.mutable_failures()->DeleteSubrange(kMaxListedFailures, excess_count);
  }
  if (jobs.size() == filter.limit) list.set_next_page(std::to_string(jobs.back().number));
  return list;
}

absl::StatusOr<Job> FarmApi::GetJob(const Caller& caller, const GetJobRequest& request) const {
  ASSIGN_OR_RETURN(Job job, FindJob(caller, request.job()));
  RETURN_IF_ERROR(AddVerdict(&store_, &job));
  const uint32_t limit =
      std::min(request.limit() == 0 ? kMaxResultsPerPage : request.limit(), kMaxResultsPerPage);
  RETURN_IF_ERROR(
      AddResults(&store_, {request.after(), limit, kMaxPageBytes, request.raw()}, &job));
  if (job.compares() && request.after() == 0) RETURN_IF_ERROR(AddComparisons(&store_, &job));
  return job;
}

absl::StatusOr<Job> FarmApi::Cancel(const Caller& caller, const CancelJobRequest& request) const {
  ASSIGN_OR_RETURN(Job job, FindJob(caller, request.job()));
  RETURN_IF_ERROR(caller.CheckCanActFor(job.user()));
  ASSIGN_OR_RETURN(job, job_service_.CancelJob(job.job()));
  RETURN_IF_ERROR(AddVerdict(&store_, &job));
  return job;
}

}  // namespace paddock
