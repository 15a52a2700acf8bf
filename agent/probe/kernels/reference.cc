#include "agent/probe/kernels/reference.h"

#include <bit>
#include <cstring>

namespace paddock::probe {
namespace {

constexpr uint64_t kVerificationLoopCount = 3;

size_t GetElementBytes(Number number) {
  switch (number) {
    case Number::kFp64:
      return 8;
    case Number::kFp32:
    case Number::kInt32:
      return 4;
    case Number::kInt8:
      return 1;
    default:
      return 2;
  }
}

// `value` must be a positive integer that the format represents exactly.
uint64_t EncodeBits(Number number, double value) {
  const auto fp32 = std::bit_cast<uint32_t>(static_cast<float>(value));
  switch (number) {
    case Number::kFp64:
      return std::bit_cast<uint64_t>(value);
    case Number::kFp32:
      return fp32;
    case Number::kFp16:
      return (fp32 >> 13) - ((127 - 15) << 10);  // Shortens the fraction and reduces the bias.
    case Number::kBf16:
      return fp32 >> 16;
    default:
      return static_cast<uint64_t>(value);
  }
}

void StoreLane(Number number, double value, size_t lane, std::byte* vector) {
  static_assert(std::endian::native == std::endian::little);
  const uint64_t bits = EncodeBits(number, value);
  std::memcpy(vector + lane * GetElementBytes(number), &bits, GetElementBytes(number));
}

using LaneValue = double(size_t lane);

Operands MakeOperands(const PeakLoop& loop, LaneValue* a, LaneValue* b, LaneValue* start) {
  Operands operands{};
  const auto fill_vector = [&](Number number, LaneValue* value, std::byte* vector) {
    for (size_t lane = 0; lane < loop.vector_bytes / GetElementBytes(number); ++lane) {
      StoreLane(number, value(lane), lane, vector);
    }
  };
  fill_vector(loop.arithmetic.input, a, operands.a.data());
  fill_vector(loop.arithmetic.input, b, operands.b.data());
  fill_vector(loop.arithmetic.sum, start, operands.start.data());
  return operands;
}

// Every instruction increases its sum, and every sum remains exact, even in fp16. The operand
// values repeat with an odd period, so that the check also detects a loop that reads the wrong
// lanes.
double GetTestOperandA(size_t lane) { return static_cast<double>(1 + lane % 5); }
double GetTestOperandB(size_t lane) { return lane % 3 == 0 ? 3 : 2; }
double GetTestInitialSum(size_t lane) { return static_cast<double>(1 + lane % 7); }

// Returns one lane of a sum after one instruction, and adds the instruction's operation count for
// that lane to `ops`.
double SimulateInstruction(const Arithmetic& arithmetic, size_t phase, size_t lane, double value,
                           size_t& ops) {
  const size_t inputs_per_lane =
      GetElementBytes(arithmetic.sum) / GetElementBytes(arithmetic.input);
  const auto add_products = [&](size_t first_a, size_t first_b, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      value += GetTestOperandA(first_a + i) * GetTestOperandB(first_b + i);
      ops += 2;
    }
  };
  switch (arithmetic.instruction) {
    case Instruction::kDot:
      add_products(lane * inputs_per_lane, lane * inputs_per_lane, inputs_per_lane);
      break;
    case Instruction::kBottom:
      add_products(lane * inputs_per_lane, lane * inputs_per_lane, 1);
      break;
    case Instruction::kMatrix: {
      const size_t depth = 2 * inputs_per_lane;
      const size_t first = lane / 4 * 2 * depth;
      add_products(first + lane / 2 % 2 * depth, first + lane % 2 * depth, depth);
      break;
    }
    case Instruction::kMultiplyOrAdd:
      value = phase % 2 == 1 ? value * GetTestOperandB(lane) : value + GetTestOperandA(lane);
      ++ops;
      break;
  }
  return value;
}

}  // namespace

Operands MakeTimingOperands(const PeakLoop& loop) {
  LaneValue* one = [](size_t) { return 1.0; };
  return MakeOperands(loop, one, one, one);
}

bool MatchesReference(const PeakLoop& loop) {
  const Operands operands = MakeOperands(loop, GetTestOperandA, GetTestOperandB, GetTestInitialSum);
  std::vector<std::byte> actual(kMaxSums * kMaxVectorBytes);
  std::vector<std::byte> expected = actual;
  loop.function(kVerificationLoopCount, &operands, actual.data());

  size_t ops = 0;
  for (size_t sum = 0; sum < loop.sums; ++sum) {
    for (size_t lane = 0; lane < loop.vector_bytes / GetElementBytes(loop.arithmetic.sum); ++lane) {
      double value = GetTestInitialSum(lane);
      for (size_t round = 0; round < kVerificationLoopCount * loop.rounds; ++round) {
        value = SimulateInstruction(loop.arithmetic, round + sum / 2, lane, value, ops);
      }
      StoreLane(loop.arithmetic.sum, value, lane, &expected[sum * loop.vector_bytes]);
    }
  }
  return actual == expected && ops == kVerificationLoopCount * loop.OpsPerLoop();
}

}  // namespace paddock::probe
