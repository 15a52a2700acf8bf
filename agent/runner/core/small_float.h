// Floating-point formats of at most 16 bits.
#pragma once

#include <cstdint>
#include <optional>

namespace paddock::runner {

// A code is the bit pattern of a value.
struct SmallFloatFormat {
  int mantissa_bits;
  int exponent_bias;
  uint32_t sign_mask;        // 0 if the format is unsigned.
  uint32_t max_finite_code;  // The next code is infinity, if the format has one.
  std::optional<uint32_t> nan_code;
  bool has_infinity = false;
};

inline constexpr SmallFloatFormat kFloat16Format{10, 15, 0x8000, 0x7bff, 0x7e00, true};
inline constexpr SmallFloatFormat kBfloat16Format{7, 127, 0x8000, 0x7f7f, 0x7fc0, true};
inline constexpr SmallFloatFormat kE5m2Format{2, 15, 0x80, 0x7b, 0x7e, true};
inline constexpr SmallFloatFormat kE5m2fnuzFormat{2, 16, 0x80, 0x7f, 0x80};
inline constexpr SmallFloatFormat kE4m3fnFormat{3, 7, 0x80, 0x7e, 0x7f};
inline constexpr SmallFloatFormat kE4m3fnuzFormat{3, 8, 0x80, 0x7f, 0x80};
inline constexpr SmallFloatFormat kE8m0fnuFormat{0, 127, 0, 0xfe, 0xff};
inline constexpr SmallFloatFormat kE2m1fnFormat{1, 1, 0x8, 0x7, std::nullopt};

double DecodeSmallFloat(const SmallFloatFormat& format, uint32_t code);

// Rounds to nearest, with ties to even. A format without infinity saturates, and one without NaN
// encodes NaN as 0.
uint32_t EncodeSmallFloat(const SmallFloatFormat& format, double value);

}  // namespace paddock::runner
