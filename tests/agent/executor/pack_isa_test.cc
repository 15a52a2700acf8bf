#include "agent/executor/pack_isa.h"

#include <gmock/gmock.h>

#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

TEST(PackIsa, RejectsOnlyGlibcPackOnAffectedCpus) {
  const testing::TempDirectory root;
  root.Write("proc/cpuinfo", "Features\t: fp atomics\n");
  Device device;
  device.add_clusters()->set_core("Exynos M3");
  device.mutable_clusters(0)->add_cpus(7);
  const auto check_loader = [&](const char* loader, uint32_t cpu) {
    Plan plan;
    plan.mutable_pack()->add_command(loader);
    return GetMessage(
        CheckPackIsa(plan, SystemFiles(root.path()), device, CpuSet::FromRange({cpu})));
  };
  EXPECT_THAT(check_loader("./ld-linux-aarch64.so.1", 7), ::testing::HasSubstr("--cpus little"));
  EXPECT_EQ(check_loader("./ld-linux-aarch64.so.1", 0), "");
  EXPECT_EQ(check_loader("./paddock-runner", 7), "");
}

}  // namespace
}  // namespace paddock
