#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include <unordered_map>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "host/store/sql/database.h"

namespace paddock {
namespace {

int BindParameter(sqlite3_stmt* statement, int index, const SqlValue& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  if (const auto* blob = std::get_if<Blob>(&value)) {
    return sqlite3_bind_blob64(statement, index, blob->bytes.data(), blob->bytes.size(),
                               SQLITE_STATIC);
  }
  return sqlite3_bind_null(statement, index);
}

SqlRow ReadRow(sqlite3_stmt* statement) {
  SqlRow row;
  row.values.resize(sqlite3_column_count(statement));
  for (int column = 0; SqlValue& value : row.values) {
    const int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER) {
      value = int64_t{sqlite3_column_int64(statement, column)};
    } else if (type != SQLITE_NULL) {
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
      value = std::string(bytes, bytes + sqlite3_column_bytes(statement, column));
    }
    ++column;
  }
  return row;
}

class Sqlite final : public Database {
 public:
  explicit Sqlite(std::filesystem::path path) : path_(std::move(path)) {}
  ~Sqlite() override {
    for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
    sqlite3_close(connection_);
  }

  absl::Status Open() {
    if (sqlite3_open(path_.c_str(), &connection_) != SQLITE_OK) return MakeLastError();
    wal_path_ = sqlite3_filename_wal(sqlite3_db_filename(connection_, "main"));
    sqlite3_busy_timeout(connection_, 5000);
    RETURN_IF_ERROR(Execute("PRAGMA journal_mode = WAL"));
    return Execute("PRAGMA synchronous = NORMAL");
  }

  TypeNames type_names() const override { return {"INTEGER PRIMARY KEY", "BLOB", "WITHOUT ROWID"}; }

  absl::StatusOr<SqlRows> Query(const std::string& sql,
                                const std::vector<SqlValue>& values) override {
    sqlite3_stmt*& statement = statements_[sql];
    if (statement == nullptr &&
        sqlite3_prepare_v2(connection_, sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
      return MakeLastError();
    }
    // SQLite indexes parameters in order of first use, so read the number from the name "$N".
    for (int index = 1; index <= sqlite3_bind_parameter_count(statement); ++index) {
      const size_t parameter_number =
          std::strtoul(sqlite3_bind_parameter_name(statement, index) + 1, nullptr, 10);
      if (BindParameter(statement, index, values.at(parameter_number - 1)) != SQLITE_OK) {
        return MakeLastError();
      }
    }
    SqlRows rows;
    int step_result = 0;
    while ((step_result = sqlite3_step(statement)) == SQLITE_ROW) {
      rows.push_back(ReadRow(statement));
    }
    const absl::Status status = step_result == SQLITE_DONE ? absl::OkStatus() : MakeLastError();
    sqlite3_reset(statement);
    RETURN_IF_ERROR(status);
    return rows;
  }

  absl::StatusOr<int64_t> Begin() override {
    RETURN_IF_ERROR(Execute("BEGIN IMMEDIATE"));
    return NowNs(CLOCK_REALTIME) / kNsPerMs;
  }

  absl::Status BackUp(const std::filesystem::path& directory) override {
    return Execute("VACUUM INTO $1", {(directory / "paddock.db").string()});
  }

  // Commits are in the write-ahead log, so syncing that log is equivalent to synchronous = FULL.
  absl::Status Sync() override {
    // close() releases a process's POSIX locks on a file, but SQLite holds none on the write-ahead
    // log.
    const auto wal_file = OpenFile(wal_path_, O_WRONLY);
    if (wal_file.ok() && fdatasync(wal_file->get()) == 0) return absl::OkStatus();
    return SystemError("cannot sync the store " + path_.string());
  }

 private:
  absl::Status MakeLastError() const {
    const bool is_full = sqlite3_errcode(connection_) == SQLITE_FULL;
    return {is_full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
            fmt::format("the store {}: {}{}", path_.string(), sqlite3_errmsg(connection_),
                        is_full ? "; free some space on the host" : "")};
  }

  const std::filesystem::path path_;
  std::string wal_path_;
  sqlite3* connection_ = nullptr;
  std::unordered_map<std::string, sqlite3_stmt*> statements_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::filesystem::path& path) {
  auto database = std::make_unique<Sqlite>(path);
  RETURN_IF_ERROR(database->Open());
  return database;
}

}  // namespace paddock
