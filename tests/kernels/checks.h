// Checks that run both natively and under emulation. Each returns an error message, or an empty
// string on success.
#pragma once

#include <string>

namespace paddock::testing {

// The read, write and copy kernels must access exactly the specified byte range.
std::string CheckMemoryKernels();

// The chain must execute kChainCyclesPerLoop additions per loop.
std::string CheckClockChain();

// Every loop must fail its verification when described with a wrong count.
std::string CheckVerification();

}  // namespace paddock::testing
