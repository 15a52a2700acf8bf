#include "agent/runner/core/small_float.h"

#include <algorithm>
#include <cmath>

namespace paddock::runner {
namespace {

// A format without a mantissa has neither subnormal numbers nor zero.
int GetMinNormalExponentField(const SmallFloatFormat& format) {
  return format.mantissa_bits == 0 ? 0 : 1;
}

uint32_t EncodeMagnitude(const SmallFloatFormat& format, double magnitude) {
  const uint32_t overflow_code = format.max_finite_code + (format.has_infinity ? 1 : 0);
  if (std::isinf(magnitude)) return overflow_code;
  const int exponent =
      std::max(std::ilogb(magnitude), GetMinNormalExponentField(format) - format.exponent_bias);
  // The leading 1 of a normal number carries into the exponent field.
  const auto step_count =
      static_cast<int64_t>(std::nearbyint(std::ldexp(magnitude, format.mantissa_bits - exponent)));
  const int64_t code =
      int64_t{exponent + format.exponent_bias - 1} * (1 << format.mantissa_bits) + step_count;
  return static_cast<uint32_t>(std::clamp<int64_t>(code, 0, overflow_code));
}

}  // namespace

double DecodeSmallFloat(const SmallFloatFormat& format, uint32_t code) {
  if (code == format.nan_code) return NAN;
  const double sign = (code & format.sign_mask) != 0 ? -1 : 1;
  code &= ~format.sign_mask;
  if (code > format.max_finite_code) {
    return format.has_infinity && code == format.max_finite_code + 1 ? sign * INFINITY : NAN;
  }
  const auto exponent_field = static_cast<int>(code >> format.mantissa_bits);
  const uint32_t leading_one = 1U << format.mantissa_bits;
  const int min_field = GetMinNormalExponentField(format);
  const uint32_t significand = code % leading_one + (exponent_field >= min_field ? leading_one : 0);
  return sign * std::ldexp(static_cast<double>(significand), std::max(exponent_field, min_field) -
                                                                 format.exponent_bias -
                                                                 format.mantissa_bits);
}

uint32_t EncodeSmallFloat(const SmallFloatFormat& format, double value) {
  if (std::isnan(value)) return format.nan_code.value_or(0);
  const uint32_t code =
      EncodeMagnitude(format, std::abs(value)) | (std::signbit(value) ? format.sign_mask : 0);
  return code == format.nan_code ? 0 : code;  // The "fnuz" formats use -0 for NaN.
}

}  // namespace paddock::runner
