// The interface of each architecture's assembly, and descriptions of its multiply-add loops.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "agent/probe/kernels.h"

namespace paddock::probe {

inline constexpr size_t kMaxVectorBytes = 256;  // SVE's limit
inline constexpr size_t kMaxSums = 24;

// The assembly depends on this struct's layout.
struct alignas(64) Operands {
  std::array<std::byte, kMaxVectorBytes> a, b, start;
};

// Sets every sum to `start`, applies one instruction to each sum in each round of each loop, and
// stores the sums contiguously.
using LoopFunction = void(uint64_t loops, const Operands* operands, std::byte* sums);

enum class Number { kFp64, kFp32, kFp16, kBf16, kInt32, kInt16, kInt8 };

enum class Instruction {
  kDot,            // A lane accumulates the products of its one, two or four inputs.
  kBottom,         // A lane accumulates only the product of its first pair of inputs.
  kMatrix,         // Each 128-bit segment is a 2x2 matrix that accumulates a * transpose(b).
  kMultiplyOrAdd,  // Rounds alternate between adding a and multiplying by b.
};

struct Arithmetic {
  const char* type;
  Number input;
  Number sum;
  Instruction instruction;
  size_t ops_per_128_bits;
};

inline constexpr Arithmetic kFp64Fma{"fp64", Number::kFp64, Number::kFp64, Instruction::kDot, 4};
inline constexpr Arithmetic kFp32Fma{"fp32", Number::kFp32, Number::kFp32, Instruction::kDot, 8};
inline constexpr Arithmetic kFp16Fma{"fp16", Number::kFp16, Number::kFp16, Instruction::kDot, 16};
inline constexpr Arithmetic kBf16Dot{"bf16", Number::kBf16, Number::kFp32, Instruction::kDot, 16};
inline constexpr Arithmetic kInt8Dot{"int8", Number::kInt8, Number::kInt32, Instruction::kDot, 32};

struct PeakLoop {
  const char* isa;
  LoopFunction* function;
  Arithmetic arithmetic;
  size_t vector_bytes;
  size_t sums;        // The number of accumulator registers.
  size_t rounds = 8;  // The number of instructions per accumulator in one loop iteration.

  size_t OpsPerLoop() const {
    return arithmetic.ops_per_128_bits * (vector_bytes / 16) * sums * rounds;
  }
};

// Returns the loops that this CPU supports.
std::vector<PeakLoop> ListSupportedPeakLoops();

// Returns loops * kChainCyclesPerLoop * step, computed one addition at a time.
extern "C" uintptr_t paddock_chain(uint64_t loops, uintptr_t step);

using ReadFunction = void(const std::byte* data, size_t size_bytes, uint64_t passes);
using WriteFunction = void(std::byte* data, size_t size_bytes, uint64_t passes);
using CopyFunction = void(std::byte* to, const std::byte* from, size_t size_bytes, uint64_t passes);

}  // namespace paddock::probe
