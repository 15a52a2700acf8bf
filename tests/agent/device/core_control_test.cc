#include <gmock/gmock.h>

#include "agent/device/cpu_chooser.h"
#include "agent/device/cpu_waker.h"
#include "agent/device/isa_mismatch.h"
#include "agent/process/affinity.h"
#include "agent/process/child.h"
#include "agent/process/error_cause.h"
#include "tests/agent/device/fake_system.h"

namespace paddock::testing {
namespace {

class CoreControl : public ::testing::Test, protected FakeSystem {
 protected:
  void SetGlobalState(const std::string& text) const {
    Write(GetCpuPath(0, "core_ctl/global_state"), text);
  }
  std::string ListMissingCpus(const char* pinned, size_t thread_count) const {
    return FindMissingCpus(ReadCpuSleepState(files(), Describe()), ParseCpus(pinned), thread_count)
        .FormatList();
  }

  const StopSignal stop_{600 * kNsPerS, absl::DeadlineExceededError("the test timed out")};
};

TEST_F(CoreControl, PausedCpuIsUsableOnlyByOneThreadIfKernelReportsPartialPause) {
  SetCpus("0-7", "0-7");
  SetGlobalState(
      "CPU5\n\tPaused: 0 Partial Paused: 0\nCPU6\n\tPaused: 0 Partial Paused: 1\n"
      "CPU7\n\tPaused: 1 Partial Paused: 0\n\tCluster paused CPUs: 1\n");
  EXPECT_EQ(ListMissingCpus("5-7", 2), "6-7");
  EXPECT_EQ(ListMissingCpus("5-7", 1), "");
  EXPECT_EQ(ListMissingCpus("7", 1), "");
  SetGlobalState("CPU7\n\tPaused: 1\n");
  EXPECT_EQ(ListMissingCpus("7", 1), "7");
}

TEST_F(CoreControl, ChooserAcceptsHaltedCpuIfPinSucceeds) {
  const std::string cpu = std::to_string(GetAllowedCpus().ToVector().back());
  SetCpus("0-" + cpu, "0-" + cpu);
  SetGlobalState("CPU" + cpu + "\n\tPaused: 1 Partial Paused: 0\n");
  const SystemFiles system = files();
  Case spec;
  spec.set_cpus(cpu);
  const auto choice = CpuChooser(&system).ChooseCpus(spec, Describe(), stop_);
  ASSERT_TRUE(choice.ok()) << choice.status();
  EXPECT_EQ(choice->pinned.FormatList(), cpu);
}

TEST_F(CoreControl, RejectedPinIsAttemptedAtMostFiveTimes) {
  const SystemFiles system = files();
  const Device device = Describe("0");
  CpuWaker waker(&system, &device, ParseCpus("0"), 1);
  int attempt_count = 0;
  // The kernel rejects a mask of absent CPUs with EINVAL, like a mask of halted ones.
  const auto spawn_after_rejections = [&](int rejection_count) {
    attempt_count = 0;
    return waker.WakeAndSpawn(stop_, [&] {
      const CpuSet cpus = attempt_count++ < rejection_count ? ParseCpus("1023") : CpuSet();
      return Child::Start({.arguments = {"true"}, .cpus = cpus}).status();
    });
  };
  EXPECT_TRUE(spawn_after_rejections(2).ok());
  EXPECT_EQ(attempt_count, 3);
  EXPECT_EQ(GetErrorCause(spawn_after_rejections(100)), ErrorCause::kAffinityRejected);
  EXPECT_EQ(attempt_count, 5);
}

TEST(MisreportedIsa, AffectsExynosM3OnlyIfKernelReportsAtomics) {
  for (const auto& [features, expected_cpus] : {std::pair("fp atomics", "4-7"), {"fp", ""}}) {
    FakeSystem system;
    const std::string feature_line = std::string("Features\t: ") + features + "\n";
    system.SetCpus("0-7", "0-7");
    system.AddProcessors("0-3", feature_line + FormatArmId(0xd05));
    system.AddProcessors(
        "4-7", feature_line + "CPU implementer\t: 0x53\nCPU variant\t: 0x1\nCPU part\t: 0x002\n");
    EXPECT_EQ(FindCpusWithMisreportedIsa(system.files(), system.Describe()).FormatList(),
              expected_cpus);
  }
}

}  // namespace
}  // namespace paddock::testing
