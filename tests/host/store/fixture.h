// Runs each test on SQLite and on PostgreSQL, with an adjustable clock offset.
#pragma once

#include <gmock/gmock.h>

#include "host/store/device_store.h"
#include "host/store/job_store.h"
#include "host/store/queue_store.h"
#include "tests/support/clock_offset_database.h"
#include "tests/support/job_builders.h"
#include "tests/support/postgres.h"

namespace paddock {

class StoreFixture : public ::testing::TestWithParam<std::string> {
 protected:
  StoreFixture() {
    if (GetParam() == "PostgreSQL") postgres_.emplace();
    ReopenStore();
  }

  std::unique_ptr<Database> Connect() {
    auto real =
        postgres_ ? OpenPostgres(postgres_->url()) : OpenSqlite(directory_.path() / "store.db");
    return std::make_unique<ClockOffsetDatabase>(std::move(real).value(), &clock_offset_ms_);
  }
  std::unique_ptr<Store> OpenStoreAsHost(const std::string& host) {
    std::unique_ptr<Store> store = Store::Open(Connect(), host).value();
    EXPECT_EQ(MarkHostAlive(*store), absl::OkStatus());
    return store;
  }
  void ReopenStore() { store_ = OpenStoreAsHost("here"); }

  std::string EnqueueJob(const NewJob& job) { return AddJob(*store_, job).value().job(); }
  Attempt DequeueNext(const std::string& device = "phone") {
    return DequeueAttempt(*store_, device).value().value();
  }

  static Result MakeValidResult(const Attempt& attempt) {
    Result result;
    result.set_status(Result::OK);
    result.set_valid(true);
    result.set_attempt(attempt.key.number);
    return result;
  }

  int64_t clock_offset_ms_ = 0;
  testing::TempDirectory directory_;
  std::optional<testing::PostgresServer> postgres_;
  std::unique_ptr<Store> store_;
};

}  // namespace paddock

#define ON_BOTH_DATABASES(suite)                                                 \
  INSTANTIATE_TEST_SUITE_P(On, suite, ::testing::Values("SQLite", "PostgreSQL"), \
                           [](const auto& test) { return test.param; })
