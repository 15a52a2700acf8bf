// A static executable for QEMU. Prints each supported kernel with its operations per loop, and
// exits with status 1 if a check fails.
#include <cstdio>
#include <string>

#include "agent/probe/kernels.h"
#include "tests/kernels/checks.h"

int main() {
  using namespace paddock;
  std::string errors =
      testing::CheckMemoryKernels() + testing::CheckClockChain() + testing::CheckVerification();
  for (const probe::PeakKernel& kernel : probe::ListPeakKernels()) {
    kernel.run(1);
    if (!kernel.verify())
      errors += std::string(kernel.type) + " " + kernel.isa + " failed verification\n";
    std::printf("%s/%s:%.0f ", kernel.type, kernel.isa, kernel.ops_per_loop);
  }
  if (probe::ReadCycleCounter()) std::printf("counter");
  std::fputs(errors.c_str(), stderr);
  return errors.empty() ? 0 : 1;
}
