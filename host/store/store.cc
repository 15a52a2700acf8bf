#include "host/store/store.h"

#include <cstdio>
#include <cstdlib>

#include "host/store/format_2_migration.h"
#include "host/store/sql/schema.h"

namespace paddock {

absl::StatusOr<std::unique_ptr<Store>> Store::Open(std::unique_ptr<Database> database,
                                                   std::string host) {
  Database* const connection = database.get();
  std::unique_ptr<Store> store(new Store(std::move(database), std::move(host)));
  const auto migrate_rows = [&](size_t format) {
    return format == 2 ? MigrateRowsToFormat2(*store) : absl::OkStatus();
  };
  RETURN_IF_ERROR(store->Transact([&] { return Migrate(connection, migrate_rows); }));
  return store;
}

absl::Status Store::Transact(const std::function<absl::Status()>& body,
                             const std::function<void()>& on_commit) {
  if (IsInTransaction()) return body();
  Database* database_to_sync = nullptr;
  {
    const MutexLock lock(mutex_);
    RETURN_IF_ERROR(RunTransaction(body));
    // Sync only if the transaction called SyncAtCommit. The other transactions store only results,
    // which are measured again if a power failure loses them.
    if (std::exchange(needs_sync_, false)) database_to_sync = database_.get();
  }
  if (on_commit) on_commit();
  if (database_to_sync == nullptr) return absl::OkStatus();
  // Sync is thread-safe, and it runs without the lock because it can be slow.
  absl::Status status = database_to_sync->Sync();
  if (!status.ok()) {
    const MutexLock lock(mutex_);
    needs_sync_ = true;
  }
  return status;
}

absl::Status Store::RunTransaction(const std::function<absl::Status()>& body) {
  ASSIGN_OR_RETURN(now_ms_, database_->Begin());
  transaction_thread_ = std::this_thread::get_id();
  absl::Status status = body();
  transaction_thread_ = std::thread::id();
  if (status.ok()) status = database_->Execute("COMMIT");
  if (!status.ok()) database_->Execute("ROLLBACK").IgnoreError();
  return status;
}

absl::StatusOr<SqlRows> Store::Query(const std::string& sql, const std::vector<SqlValue>& values) {
  if (IsInTransaction()) {
    AssertInTransaction();
    return database_->Query(sql, values);
  }
  const MutexLock lock(mutex_);
  return database_->Query(sql, values);
}

absl::Status Store::Execute(const std::string& sql, const std::vector<SqlValue>& values) {
  return Transact([&] { return Query(sql, values).status(); });
}

int64_t Store::now_ms() const {
  AssertInTransaction();
  return now_ms_;
}

void Store::SyncAtCommit() {
  AssertInTransaction();
  needs_sync_ = true;
}

void Store::AssertInTransaction() const {
  if (IsInTransaction()) return;
  std::fputs("Store::now_ms or Store::SyncAtCommit was called outside Store::Transact\n", stderr);
  std::abort();
}

}  // namespace paddock
