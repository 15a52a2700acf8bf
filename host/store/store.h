// The connection and its transactions. The other files of this directory contain the queries.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "common/base/mutex.h"
#include "host/store/sql/database.h"

namespace paddock {

// One host's connection to the farm's database. Thread-safe. A call from inside a transaction's
// body is part of that transaction. Calls from other threads wait until the transaction ends.
class Store {
 public:
  // Migrates the database to the current format.
  static absl::StatusOr<std::unique_ptr<Store>> Open(std::unique_ptr<Database> database,
                                                     std::string host);
  const std::string& host() const { return host_; }

  // Runs `body` in one transaction. `body` must fail if any store call in it fails. `on_commit` is
  // called after the commit and before the sync to disk; a nested Transact ignores `on_commit`.
  absl::Status Transact(const std::function<absl::Status()>& body,
                        const std::function<void()>& on_commit = nullptr);
  absl::StatusOr<SqlRows> Query(const std::string& sql, const std::vector<SqlValue>& values = {});
  absl::Status Execute(const std::string& sql, const std::vector<SqlValue>& values = {});

  // The database's Unix time at the start of the transaction. Call it only inside a transaction.
  int64_t now_ms() const;
  // Makes the transaction durable across a power failure. Call it only inside a transaction.
  void SyncAtCommit();

 private:
  Store(std::unique_ptr<Database> database, std::string host)
      : host_(std::move(host)), database_(std::move(database)) {}

  bool IsInTransaction() const { return transaction_thread_ == std::this_thread::get_id(); }
  // Aborts unless the calling thread is in a transaction, and therefore holds the mutex.
  void AssertInTransaction() const ABSL_ASSERT_EXCLUSIVE_LOCK(mutex_);
  absl::Status RunTransaction(const std::function<absl::Status()>& body)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string host_;
  Mutex mutex_;
  // The thread that is running a transaction's body, if any. That thread holds `mutex_`.
  std::atomic<std::thread::id> transaction_thread_;
  const std::unique_ptr<Database> database_ ABSL_PT_GUARDED_BY(mutex_);
  int64_t now_ms_ ABSL_GUARDED_BY(mutex_) = 0;
  bool needs_sync_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace paddock
