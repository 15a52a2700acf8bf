// Tests the store's locking, and the decoding of rows.
#include <thread>

#include "tests/host/store/fixture.h"

namespace paddock {
namespace {

class Transactions : public StoreFixture {};
ON_BOTH_DATABASES(Transactions);

TEST_P(Transactions, OtherThreadsNeitherJoinNorObserveAnOpenTransaction) {
  constexpr int kThreadCount = 4;
  constexpr int kIncrementCount = 25;
  ASSERT_EQ(store_->Execute("CREATE TABLE counter (total BIGINT)"), absl::OkStatus());
  ASSERT_EQ(store_->Execute("INSERT INTO counter VALUES (0)"), absl::OkStatus());
  const auto read_total = [&] {
    return store_->Query("SELECT total FROM counter").value().at(0).AsScalar<int64_t>();
  };
  const auto increment_total = [&] {
    const int64_t total = read_total();
    RETURN_IF_ERROR(store_->Execute("UPDATE counter SET total = -1"));
    std::this_thread::yield();
    return store_->Execute("UPDATE counter SET total = $1", {total + 1});
  };
  std::vector<std::thread> threads(kThreadCount);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < kIncrementCount; ++i) {
        EXPECT_EQ(store_->Transact(increment_total), absl::OkStatus());
        EXPECT_GT(read_total(), i);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(read_total(), kThreadCount * kIncrementCount);
}

TEST_P(Transactions, CommitCallbackRunsOnlyAfterACommitAndCanUseTheStore) {
  int call_count = 0;
  const auto on_commit = [&] {
    ++call_count;
    EXPECT_EQ(MarkHostAlive(*store_), absl::OkStatus());
  };
  EXPECT_FALSE(store_->Transact([] { return absl::InternalError("fault"); }, on_commit).ok());
  EXPECT_EQ(call_count, 0);
  EXPECT_TRUE(store_->Transact([] { return absl::OkStatus(); }, on_commit).ok());
  EXPECT_EQ(call_count, 1);
}

TEST(SqlRowDecoding, OnlyOptionalTypesDistinguishNull) {
  using OptionalText = std::optional<std::string>;
  const SqlRow null_row{.values = std::vector<SqlValue>(4)};
  EXPECT_EQ((null_row.As<int64_t, std::string, std::optional<int64_t>, OptionalText>()),
            std::tuple(0, std::string(), std::optional<int64_t>(), OptionalText()));
  const SqlRow zero_row{.values = {int64_t{0}, std::string()}};
  EXPECT_EQ((zero_row.As<std::optional<int64_t>, OptionalText>()),
            std::tuple(std::optional<int64_t>(0), OptionalText("")));
}

}  // namespace
}  // namespace paddock
