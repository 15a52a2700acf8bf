// Tests daemon startup, file upload and job watching against a fake FarmClient.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "common/base/files.h"
#include "common/base/sha256.h"
#include "common/base/unix_socket.h"
#include "host/cli/follow_job.h"
#include "host/cli/interrupts.h"
#include "host/client/daemon_start.h"
#include "host/client/upload.h"
#include "host/suite/local_files.h"
#include "tests/host/client/fake_farm_client.h"
#include "tests/support/temp_directory.h"

namespace paddock::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class FilesTest : public ::testing::Test {
 protected:
  JobRequest UploadModels(const std::vector<std::filesystem::path>& models) {
    LocalJob job;
    for (const auto& path : models) {
      LocalCase& local_case = job.cases.emplace_back();
      EXPECT_EQ(
          local_case.SetFile(local_case.spec().mutable_model(), path, EmptyFilePolicy::kAllowed),
          absl::OkStatus());
    }
    Progress progress;
    const absl::StatusOr<JobRequest> request = UploadFiles(farm_, cache_, progress, std::move(job));
    EXPECT_EQ(request.status(), absl::OkStatus());
    return request.value_or(JobRequest());
  }

  static struct stat StatFile(const std::filesystem::path& path) {
    return OpenLocalFile(path)->info;
  }

  void CacheHashWithFutureTime(const std::filesystem::path& path, const std::string& content) {
    cache_.Insert(StatFile(path), StatFile(path), NowNs(CLOCK_REALTIME) + 10 * kNsPerS,
                  ComputeSha256(content));
  }

  testing::TempDirectory directory_;
  HashCache cache_{directory_.path() / "hashes"};
  FakeFarmClient farm_;
};

TEST_F(FilesTest, UploadsEachDistinctFileOnceWithoutQuery) {
  const std::string content((3 << 20) + 1, 'm');
  const auto path = directory_.Write("a", content);
  const JobRequest request = UploadModels({path, path, directory_.path() / "./a"});
  ASSERT_EQ(farm_.uploads.size(), 1);
  EXPECT_EQ(farm_.missing_file_query_count, 0);
  for (const Case& spec : request.cases()) EXPECT_EQ(spec.model().sha256(), ComputeSha256(content));
}

TEST_F(FilesTest, UploadsCachedFileOnlyIfMissingOnDaemon) {
  const auto path = directory_.Write("a", "model");
  CacheHashWithFutureTime(path, "model");
  EXPECT_EQ(UploadModels({path}).cases(0).model().sha256(), ComputeSha256("model"));
  EXPECT_THAT(farm_.uploads, IsEmpty());
  farm_.reports_files_missing = true;
  UploadModels({path});
  EXPECT_THAT(farm_.uploads, ElementsAre("model"));
}

TEST_F(FilesTest, HashCacheKeyCoversAllStatFields) {
  const auto path = directory_.Write("a", "model");
  CacheHashWithFutureTime(path, "model");
  EXPECT_TRUE(cache_.Find(StatFile(path)));
  std::vector<struct stat> changed(5, StatFile(path));
  ++changed[0].st_dev;
  ++changed[1].st_ino;
  ++changed[2].st_size;
  ++changed[3].st_mtim.tv_nsec;
  ++changed[4].st_ctim.tv_nsec;
  for (const struct stat& info : changed) EXPECT_FALSE(cache_.Find(info));
}

TEST_F(FilesTest, HashCacheSkipsRecentOrModifiedFile) {
  const struct stat before = StatFile(directory_.Write("a", "model"));
  cache_.Insert(before, before, (before.st_ctim.tv_sec + 1) * kNsPerS, ComputeSha256("model"));
  struct stat after = before;
  ++after.st_mtim.tv_sec;
  cache_.Insert(before, after, (before.st_ctim.tv_sec + 60) * kNsPerS, ComputeSha256("model"));
  EXPECT_FALSE(cache_.Find(before));
}

JobUpdate MakeUpdate(Job::State state, const std::vector<std::string>& serials) {
  JobUpdate update;
  update.mutable_job()->set_state(state);
  for (const std::string& serial : serials) {
    update.mutable_job()->add_results()->mutable_device()->set_serial(serial);
  }
  return update;
}

class WatchJobTest : public ::testing::Test {
 protected:
  absl::StatusOr<std::string> WatchSerials(const std::function<bool()>& keep_watching = nullptr) {
    Progress progress;
    ASSIGN_OR_RETURN(const Job job,
                     ReadJob(farm_, BuildWatchRequest("j7", {}, true), progress, keep_watching));
    std::string serials;
    for (const Result& result : job.results()) serials += result.device().serial();
    return serials;
  }

  FakeFarmClient farm_;
};

TEST_F(WatchJobTest, SortsAndDeduplicatesResultsAfterDaemonRestart) {
  farm_.streams = {{{MakeUpdate(Job::RUNNING, {"c"})}, absl::UnavailableError("gone")},
                   {{MakeUpdate(Job::RUNNING, {"c", "a"})}, absl::OkStatus()},
                   {{MakeUpdate(Job::RUNNING, {"c", "a"}), MakeUpdate(Job::DONE, {"b"})}}};
  EXPECT_EQ(WatchSerials().value_or(""), "abc");
}

TEST_F(WatchJobTest, FailsAfterRepeatedDisconnects) {
  EXPECT_THAT(GetMessage(WatchSerials().status()), HasSubstr("stream closed; job j7 is stored"));
}

TEST_F(WatchJobTest, DoesNotRetryAfterTimeout) {
  farm_.streams = {{{}, absl::DeadlineExceededError("timed out")},
                   {{MakeUpdate(Job::DONE, {"a"})}}};
  EXPECT_THAT(GetMessage(WatchSerials().status()), HasSubstr("timed out"));
}

TEST_F(WatchJobTest, EarlyExitReturnsPartialResults) {
  farm_.streams = {{{MakeUpdate(Job::RUNNING, {"a"}), MakeUpdate(Job::DONE, {"b"})}}};
  EXPECT_EQ(WatchSerials([] { return false; }).value_or(""), "a");
}

TEST_F(WatchJobTest, DaemonResolvesLastJob) {
  farm_.last_job.set_job("j9");
  EXPECT_EQ(ResolveJob(farm_, "last").value_or(""), "j9");
  EXPECT_EQ(ResolveJob(farm_, "j1").value_or(""), "j1");
}

TEST(ExitTest, VerdictDeterminesExitStatus) {
  Job job;
  EXPECT_THAT(GetMessage(GetExitStatus(job).status()), HasSubstr("no verdict"));
  for (const auto& [verdict, expected] :
       {std::pair(Job::PASS, 0), {Job::FAIL, 1}, {Job::REGRESSION, 3}, {Job::FARM_ERROR, 4}}) {
    job.set_verdict(verdict);
    EXPECT_EQ(static_cast<int>(GetExitStatus(job).value()), expected);
  }
}

TEST(InterruptDeathTest, DefersFirstSignalAndExitsOnSecond) {
  const auto interrupt_twice = [] {
    HandleInterrupts(false);
    const DeferredInterrupt interrupt;
    raise(SIGTERM);
    std::fputs(interrupt.WasRaised() ? "deferred" : "missed", stderr);
    usleep(150'000);
    raise(SIGINT);
  };
  EXPECT_EXIT(interrupt_twice(), ::testing::ExitedWithCode(130), "deferred\npaddock: interrupted");
}

class DaemonStartTest : public ::testing::Test {
 protected:
  absl::Status Connect(const std::string& script, int timeout_ms = 20'000) {
    const auto program = directory_.Write("paddockd", "#!/bin/sh\n" + script + "\n");
    chmod(program.c_str(), 0700);
    return ConnectToDaemon(state_directory_, program, std::chrono::milliseconds(timeout_ms))
        .status();
  }

  testing::TempDirectory directory_;
  StateDirectory state_directory_{directory_.path()};
};

TEST_F(DaemonStartTest, ReusesRunningDaemon) {
  const absl::StatusOr<UniqueFd> listener = ListenUnix(state_directory_.GetSocketPath());
  EXPECT_EQ(Connect("exit 1"), absl::OkStatus());
  EXPECT_FALSE(std::filesystem::exists(state_directory_.GetLogPath()));
}

TEST_F(DaemonStartTest, StartsDetachedAndReportsFailureFromLog) {
  directory_.Write("paddockd.log", "an older run\n");
  const UniqueFd inheritable(fcntl(STDIN_FILENO, F_DUPFD, 77));
  const std::string message = GetMessage(Connect(R"sh(
    read -r pid _ _ _ _ session _ < /proc/$$/stat
    [ "$pid" = "$session" ] && echo leader
    [ -e /proc/$$/fd/77 ] || echo closed
    echo "$1 $PWD $PADDOCK_HOME $(readlink /proc/$$/fd/0)" >&2
    exit 3)sh"));
  EXPECT_THAT(message, HasSubstr("exit status 3"));
  EXPECT_THAT(message, ::testing::EndsWith("with:\nleader\nclosed\n--auto / " +
                                           state_directory_.directory.string() + " /dev/null"));
}

TEST_F(DaemonStartTest, RetriesWhenLockHolderWasExiting) {
  EXPECT_THAT(GetMessage(Connect(R"(cd "$PADDOCK_HOME"; [ -e once ] && exit 9; : > once)")),
              HasSubstr("exit status 9"));
}

TEST_F(DaemonStartTest, FailsIfDaemonIsMissingOrNeverListens) {
  EXPECT_THAT(GetMessage(Connect("exit 0", 50)), HasSubstr("no daemon responded"));
  EXPECT_THAT(GetMessage(ConnectToDaemon(state_directory_, directory_.path() / "none").status()),
              HasSubstr("beside paddock"));
}

}  // namespace
}  // namespace paddock::cli
