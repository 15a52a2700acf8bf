#include "agent/probe/kernels.h"

#include <gtest/gtest.h>

#include <string>
#include <thread>

#include "tests/e2e/harness/process.h"
#include "tests/kernels/checks.h"

namespace paddock::testing {
namespace {

TEST(NativeKernels, PeakKernelsMatchReferenceAfterLongRun) {
  const std::vector<probe::PeakKernel> kernels = probe::ListPeakKernels();
  ASSERT_GE(kernels.size(), 2U);
  for (const probe::PeakKernel& kernel : kernels) {
    kernel.run(10'000);
    EXPECT_TRUE(kernel.verify()) << kernel.type << " " << kernel.isa;
  }
}

TEST(NativeKernels, WrongCountFailsVerification) { EXPECT_EQ(CheckVerification(), ""); }

TEST(NativeKernels, MemoryKernelsAccessExactRange) { EXPECT_EQ(CheckMemoryKernels(), ""); }

TEST(NativeKernels, ClockKernelExecutesDeclaredInstructionCount) {
  EXPECT_EQ(CheckClockChain(), "");
}

TEST(NativeKernels, CycleCounterAdvances) {
  const uint64_t before = probe::ReadCycleCounter().value();
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_GT(probe::ReadCycleCounter().value(), before);
}

void ExpectKernels(const std::string& arch, const std::string& cpu,
                   const std::string& expected_kernels) {
  const std::string qemu = arch == "arm64" ? "aarch64" : arch == "armv7" ? "arm" : arch;
  const ProcessResult outcome = RunProcess({"qemu-" + qemu + "-static", "-cpu", cpu,
                                            PADDOCK_BUILD_DIR "/tests/kernels/checker-" + arch});
  EXPECT_EQ(outcome.exit_code, 0) << cpu << ": " << outcome;
  EXPECT_EQ(outcome.out, expected_kernels) << cpu;
}

// Each entry is TYPE/ISA:OPERATIONS per iteration. An arm64 iteration has 192 instructions, so
// fp64/neon has 192 instructions x 2 lanes x 2 operations = 768.
std::string FormatNeonKernels() { return "fp64/neon:768 fp32/neon:1536 "; }
std::string FormatFp16Kernels() { return FormatNeonKernels() + "fp16/neon:3072 "; }
std::string FormatDotProductKernels() { return FormatFp16Kernels() + "int8/dotprod:6144 "; }
std::string FormatMatrixKernels() {
  return FormatDotProductKernels() + "int8/i8mm:12288 bf16/bfdot:3072 bf16/bfmmla:6144 ";
}
std::string FormatScaledKernel(const std::string& name, int ops_at_128_bits, int bits) {
  return name + ":" + std::to_string(ops_at_128_bits * bits / 128) + " ";
}
std::string FormatSveKernels(int bits) {
  return FormatScaledKernel("fp64/sve", 768, bits) + FormatScaledKernel("fp32/sve", 1536, bits) +
         FormatScaledKernel("fp16/sve", 3072, bits) + FormatScaledKernel("int8/sve", 6144, bits);
}

TEST(EmulatedKernels, Arm64KernelsMatchCpuFeatures) {
  ExpectKernels("arm64", "cortex-a53", FormatNeonKernels() + "counter");
  ExpectKernels("arm64", "cortex-a76", FormatDotProductKernels() + "counter");
  ExpectKernels("arm64", "a64fx", FormatFp16Kernels() + FormatSveKernels(512) + "counter");
  ExpectKernels("arm64", "max,sve=off", FormatMatrixKernels() + "counter");
}

TEST(EmulatedKernels, SveWorksAtAnyVectorLength) {
  for (const int bits : {128, 256, 384, 512, 2048}) {
    ExpectKernels("arm64", "max,sve-default-vector-length=" + std::to_string(bits / 8),
                  FormatMatrixKernels() + FormatSveKernels(bits) +
                      FormatScaledKernel("int8/sve2", 3072, bits) + "counter");
  }
}

TEST(EmulatedKernels, Armv7KernelsMatchCpuFeatures) {
  ExpectKernels("armv7", "cortex-a15", "fp32/neon:896 ");
  ExpectKernels("armv7", "cortex-a9", "fp32/neon-vmla:896 ");
  ExpectKernels("armv7", "cortex-a9,neon=off", "");
  ExpectKernels("armv7", "cortex-r5f", "");
}

TEST(EmulatedKernels, OlderX86KernelsMatchCpuFeatures) {
  const std::string sse = "fp64/sse:224 fp32/sse:448 ";
  ExpectKernels("x86_64", "core2duo", sse + "counter");
  ExpectKernels("x86_64", "SandyBridge", sse + "counter");
  ExpectKernels("x86_64", "Haswell", sse + "fp64/avx2:896 fp32/avx2:1792 counter");
  ExpectKernels("x86_64", "Haswell,-fma", sse + "counter");
  ExpectKernels("x86_64", "Haswell,-xsave", sse + "counter");
}

}  // namespace
}  // namespace paddock::testing
