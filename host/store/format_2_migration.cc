#include "host/store/format_2_migration.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include "common/case/case_files.h"
#include "host/analysis/history.h"
#include "host/domain/case_key.h"
#include "host/store/file_prefixes.h"
#include "host/store/series_store.h"
#include "host/store/stored_message.h"

namespace paddock {
namespace {

constexpr int64_t kMigrationPageSize = 1000;
constexpr size_t kContentPrefixLength = 8;

struct Format1Job {
  int64_t number = 0;
  std::string project;
  int64_t created_ms = 0;
  Job header;
  int64_t source_job = 0;
};

struct Format1Task {
  int64_t id = 0;
  int64_t case_index = 0;
  std::string result_bytes;
  std::optional<std::string> point_bytes;
};

// (project, name, is_model). The name is the case name for a model, and otherwise the file name.
using AmbiguousName = std::tuple<std::string, std::string, bool>;

AmbiguousName GetAmbiguousName(const Format1Job& job, const Case& spec, const KeyFile& file) {
  return {job.project, file.is_model ? spec.name() : file.name, file.is_model};
}

// Format 1 did not store the shape of an .npy, but a result has the input shape that was used.
std::optional<Shape> FindStoredNpyShape(const Case& spec, int index, const RuntimeInfo& runtime) {
  const Input& input = spec.inputs(index);
  if (!absl::EndsWithIgnoreCase(input.file().name(), ".npy")) return std::nullopt;
  auto unnamed_inputs_to_skip =
      std::ranges::count(spec.inputs() | std::views::take(index), "", &Input::tensor);
  for (const Tensor& tensor : runtime.inputs()) {
    const bool is_named = std::ranges::contains(spec.inputs(), tensor.name(), &Input::tensor);
    if (input.tensor().empty() ? is_named || unnamed_inputs_to_skip-- > 0
                               : input.tensor() != tensor.name()) {
      continue;
    }
    Shape shape;
    *shape.mutable_dims() = tensor.shape();
    return shape;
  }
  return std::nullopt;
}

class Format2Migration {
 public:
  explicit Format2Migration(Store& store) : store_(store) {}

  absl::Status Run() {
    ASSIGN_OR_RETURN(
        const SqlRows rows,
        store_.Query("SELECT number, project, created_ms, header FROM jobs ORDER BY number"));
    for (const SqlRow& row : rows) {
      const auto [number, project, created_ms, header] =
          row.As<int64_t, std::string, int64_t, std::string>();
      jobs_.push_back({number, project, created_ms, {}, number});
      RETURN_IF_ERROR(ParseStoredMessage(header, &jobs_.back().header));
    }
    RETURN_IF_ERROR(InferScheduleSourceJobs());
    for (const Format1Job& job : jobs_) RETURN_IF_ERROR(FindAmbiguousNames(job));
    RETURN_IF_ERROR(store_.Execute("DELETE FROM series"));
    for (Format1Job& job : jobs_) RETURN_IF_ERROR(MigrateJob(job));
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::vector<Case>> ReadCases(const Format1Job& job) {
    return ParseRows<Case>(
        store_.Query("SELECT spec FROM cases WHERE job = $1 ORDER BY case_index", {job.number}));
  }

  // The audit log has the time of each AddSchedule call. It also lists the jobs that users
  // submitted directly, as opposed to through a schedule.
  absl::Status InferScheduleSourceJobs() {
    ASSIGN_OR_RETURN(const auto schedules,
                     ParseRows<Schedule>(store_.Query("SELECT schedule FROM schedules")));
    if (schedules.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto entries,
                     ParseRows<AuditLog::Entry>(store_.Query("SELECT entry FROM audit")));
    std::set<std::string> submitted_jobs;
    std::map<std::string, absl::Time> creation_times;
    for (const AuditLog::Entry& entry : entries) {
      const std::vector<std::string> tokens =
          absl::StrSplit(entry.detail(), absl::ByAnyChar(" \""), absl::SkipEmpty());
      if (entry.action() == "Submit" && !tokens.empty()) submitted_jobs.insert(tokens[0]);
      if (entry.action() == "AddSchedule" && tokens.size() > 1) {
        absl::ParseTime(absl::RFC3339_full, entry.at(), &creation_times[tokens[1]], nullptr);
      }
    }
    for (const Schedule& schedule : schedules) {
      const int64_t created_ms = absl::ToUnixMillis(creation_times[schedule.id()]);
      int64_t source_job = 0;
      for (Format1Job& job : jobs_) {
        if (job.created_ms < created_ms) {
          source_job = job.number;
        } else if (job.project == schedule.project() &&
                   job.header.name() == schedule.request().name() &&
                   !submitted_jobs.contains(job.header.job())) {
          job.source_job = std::min(job.source_job, source_job);
        }
      }
      RETURN_IF_ERROR(store_.Execute("UPDATE schedules SET source_job = $1 WHERE id = $2",
                                     {source_job, schedule.id()}));
    }
    return absl::OkStatus();
  }

  // If two files in one job have the same name but different content, they are not versions of one
  // file.
  absl::Status FindAmbiguousNames(const Format1Job& job) {
    ASSIGN_OR_RETURN(const std::vector<Case> cases, ReadCases(job));
    std::map<std::pair<std::string, AmbiguousName>, std::string> content_digests;
    for (const Case& spec : cases) {
      for (const KeyFile& file : ListKeyFiles(spec)) {
        const AmbiguousName name = GetAmbiguousName(job, spec, file);
        // "net.onnx" and "net.tflite" have the same case name, but their runtimes distinguish them.
        const auto [first_seen, is_new] = content_digests.try_emplace(
            {spec.name() + '\n' + spec.runtime(), name}, file.content_digest);
        if (first_seen->second != file.content_digest) ambiguous_names_.insert(name);
      }
    }
    return absl::OkStatus();
  }

  absl::Status SetKey(const Format1Job& job, const RuntimeInfo& runtime, Case* spec) {
    const auto get_prefix = [&](const KeyFile& file) {
      return ambiguous_names_.contains(GetAmbiguousName(job, *spec, file))
                 ? file.content_digest.substr(0, kContentPrefixLength)
                 : "";
    };
    const auto get_input_shape = [&](int index) {
      return FindStoredNpyShape(*spec, index, runtime);
    };
    *spec->mutable_key() = BuildCaseKey(*spec, {get_prefix, get_input_shape});
    for (const KeyFile& file : ListKeyFiles(*spec)) {
      if (job.header.diagnostic() || (file.is_model && spec->name() != GetDefaultCaseName(*spec))) {
        continue;
      }
      if (!recorded_files_.emplace(job.project, file.name, file.content_digest).second) continue;
      RETURN_IF_ERROR(RecordFilePrefix(store_, job.project, file.name,
                                       {.content_digest = file.content_digest}, get_prefix(file)));
    }
    return absl::OkStatus();
  }

  absl::Status MigrateCase(const Format1Job& job, int64_t index, const Result& result, Case* spec) {
    RETURN_IF_ERROR(SetKey(job, result.runtime(), spec));
    if (spec->has_base()) {
      RETURN_IF_ERROR(SetKey(job, result.base().runtime(), spec->mutable_base()));
    }
    return store_.Execute("UPDATE cases SET spec = $1 WHERE job = $2 AND case_index = $3",
                          {Blob{spec->SerializeAsString()}, job.number, index});
  }

  absl::Status MigrateResult(const Format1Job& job, const Format1Task& task, Case* spec) {
    Result result;
    RETURN_IF_ERROR(ParseStoredMessage(task.result_bytes, &result));
    if (!spec->has_key() ||
        (spec->key().requested_shapes().empty() && !spec->inputs().empty() && result.valid())) {
      RETURN_IF_ERROR(MigrateCase(job, task.case_index, result, spec));
    }
    Series series = BuildSeries(*spec, result.device(), result);
    series.clear_points();
    if (task.point_bytes) {
      RETURN_IF_ERROR(ParseStoredMessage(*task.point_bytes, series.add_points()));
    }
    ASSIGN_OR_RETURN(const int64_t series_id,
                     AddToSeries(store_, job.project, task.id, series, result.valid()));
    return store_.Execute("UPDATE tasks SET series = $1, source_job = $2 WHERE id = $3",
                          {series_id, job.source_job, task.id});
  }

  absl::Status MigrateJob(Format1Job& job) {
    ASSIGN_OR_RETURN(std::vector<Case> cases, ReadCases(job));
    if (job.header.name() == "doctor" && !cases.empty() && cases[0].name() == "a pinned command") {
      job.header.set_diagnostic(true);
      RETURN_IF_ERROR(store_.Execute("UPDATE tasks SET series = NULL, point = NULL WHERE job = $1",
                                     {job.number}));
    }
    RETURN_IF_ERROR(
        store_.Execute("UPDATE jobs SET source_job = $1, diagnostic = $2, header = $3, owner = $5, "
                       "background = $6 WHERE number = $4",
                       {job.source_job, int64_t{job.header.diagnostic()},
                        Blob{job.header.SerializeAsString()}, job.number, job.header.user(),
                        int64_t{job.header.diagnostic() || job.source_job != job.number}}));
    for (int64_t result_number = 0;;) {
      ASSIGN_OR_RETURN(
          const SqlRows rows,
          store_.Query("SELECT id, case_index, result, point, result_number FROM tasks WHERE job = "
                       "$1 AND result_number > $2 AND series IS NOT NULL ORDER BY result_number "
                       "LIMIT $3",
                       {job.number, result_number, kMigrationPageSize}));
      if (rows.empty()) break;
      for (const SqlRow& row : rows) {
        const auto [task, case_index, result, point, number] =
            row.As<int64_t, int64_t, std::string, std::optional<std::string>, int64_t>();
        if (case_index >= std::ssize(cases)) {
          return absl::DataLossError("the store lacks a case of job " + job.header.job());
        }
        RETURN_IF_ERROR(MigrateResult(job, {task, case_index, result, point}, &cases[case_index]));
        result_number = number;
      }
    }
    for (const auto [index, spec] : std::views::enumerate(cases)) {
      if (!spec.has_key()) RETURN_IF_ERROR(MigrateCase(job, index, Result(), &spec));
    }
    return absl::OkStatus();
  }

  Store& store_;
  std::vector<Format1Job> jobs_;
  std::set<AmbiguousName> ambiguous_names_;
  std::set<std::tuple<std::string, std::string, std::string>> recorded_files_;
};

}  // namespace

absl::Status MigrateRowsToFormat2(Store& store) { return Format2Migration(store).Run(); }

}  // namespace paddock
