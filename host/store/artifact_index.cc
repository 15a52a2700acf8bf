#include "host/store/artifact_index.h"

#include <algorithm>

#include "host/store/wall_clock.h"

namespace paddock {
namespace {

// A file's last use time is updated at most once in this interval.
constexpr int64_t kUseTimeResolutionMs = 3'600'000;
constexpr int64_t kMaxFilesPerPrune = 100;

}  // namespace

absl::Status IndexFile(Store& store, const FileKey& file, int64_t size_bytes) {
  return store.Execute(
      "INSERT INTO files VALUES ($1, $2, $3, $4) ON CONFLICT (project, sha256) DO UPDATE SET "
      "used_ms = $4",
      {file.project, file.sha256, size_bytes, GetWallClockMs()});
}

absl::StatusOr<std::optional<int64_t>> TouchIndexedFile(Store& store, const FileKey& file) {
  const char* const select_sql =
      "SELECT size_bytes, used_ms FROM files WHERE project = $1 AND sha256 = $2";
  ASSIGN_OR_RETURN(SqlRows rows, store.Query(select_sql, {file.project, file.sha256}));
  if (rows.empty()) return std::nullopt;
  const auto [size_bytes, used_ms] = rows[0].As<int64_t, int64_t>();
  if (used_ms >= GetWallClockMs() - kUseTimeResolutionMs) return size_bytes;
  RETURN_IF_ERROR(store.Execute("UPDATE files SET used_ms = $3 WHERE project = $1 AND sha256 = $2",
                                {file.project, file.sha256, GetWallClockMs()}));
  // Query again: the file may have been pruned before the update.
  ASSIGN_OR_RETURN(rows, store.Query(select_sql, {file.project, file.sha256}));
  return rows.empty() ? std::nullopt : std::optional(size_bytes);
}

absl::StatusOr<size_t> PruneFiles(Store& store, int64_t before_ms,
                                  const std::function<absl::Status(const FileKey&)>& remove_file) {
  SqlRows deleted_rows;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const SqlRows oldest_job_rows,
                     store.Query("SELECT MIN(created_ms) FROM jobs WHERE finished_ms IS NULL"));
    if (const auto created_ms = oldest_job_rows[0].AsScalar<std::optional<int64_t>>()) {
      before_ms = std::min(before_ms, *created_ms - 2 * kUseTimeResolutionMs);
    }
    ASSIGN_OR_RETURN(
        deleted_rows,
        store.Query("DELETE FROM files WHERE (project, sha256) IN (SELECT project, sha256 FROM "
                    "files WHERE used_ms < $1 LIMIT $2) RETURNING project, sha256",
                    {before_ms, kMaxFilesPerPrune}));
    return absl::OkStatus();
  }));
  for (const SqlRow& row : deleted_rows) {
    const auto [project, sha256] = row.As<std::string, std::string>();
    const FileKey file{project, sha256};
    ASSIGN_OR_RETURN(const std::optional<int64_t> reindexed_size, TouchIndexedFile(store, file));
    if (!reindexed_size) RETURN_IF_ERROR(remove_file(file));
  }
  return deleted_rows.size();
}

}  // namespace paddock
