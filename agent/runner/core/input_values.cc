#include "agent/runner/core/input_values.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <random>
#include <stdexcept>

#include "agent/runner/core/input_file.h"

namespace paddock::runner {
namespace {

[[noreturn]] void RejectElement(const TensorSpec& spec, const std::string& text,
                                const std::string& expected) {
  throw std::runtime_error("--value: input '" + spec.name + "' (" + FormatTypeAndShape(spec) +
                           ") requires " + expected + ", not '" + text + "'");
}

double ParseRealElement(const TensorSpec& spec, const std::string& text) {
  char* end = nullptr;
  errno = 0;
  const double real = std::strtod(text.c_str(), &end);
  const bool has_overflowed = errno == ERANGE && std::isinf(real);
  if (text.empty() || end != text.c_str() + text.size() || has_overflowed) {
    RejectElement(spec, text, "a number");
  }
  return real;
}

// Avoids double, which cannot represent every 64-bit integer.
template <typename Integer>
void EncodeIntegerElement(const TensorSpec& spec, const std::string& text, Integer min_value,
                          Integer max_value, std::span<std::byte> element) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < min_value ||
      value > max_value) {
    RejectElement(
        spec, text,
        "an integer from " + std::to_string(min_value) + " to " + std::to_string(max_value));
  }
  std::memcpy(element.data(), &value, element.size());
}

void EncodeTextElement(const TensorSpec& spec, const ElementType& type, size_t index,
                       const std::string& text, std::span<std::byte> element) {
  const uint64_t max_unsigned = UINT64_MAX >> (64 - type.bits);
  if (type.is_float()) {
    const double real = ParseRealElement(spec, text);
    EncodeElement(type, real, element.data());
    if (std::isfinite(real) && !std::isfinite(TensorView({"", spec.type, {}}, element)[0])) {
      RejectElement(spec, text, "a number within the range of " + spec.type);
    }
  } else if (type.kind == NumberKind::kBool) {
    const bool is_true = text == "true" || text == "1";
    if (!is_true && text != "false" && text != "0") RejectElement(spec, text, "true or false");
    element[0] = std::byte{is_true};
  } else if (IsQuantized(spec)) {
    const double real = ParseRealElement(spec, text);
    CheckNotSaturated("--value", spec, type, index, real);
    EncodeElement(type, QuantizeValue(spec, index, real), element.data());
  } else if (type.kind == NumberKind::kSigned) {
    const auto max_signed = static_cast<int64_t>(max_unsigned / 2);
    EncodeIntegerElement<int64_t>(spec, text, -max_signed - 1, max_signed, element);
  } else {
    EncodeIntegerElement<uint64_t>(spec, text, 0, max_unsigned, element);
  }
}

}  // namespace

void CheckElementCount(const TensorSpec& spec, size_t element_count) {
  if (element_count == 1 || element_count == CountElements(spec)) return;
  throw std::runtime_error("--value: input '" + spec.name + "' (" + FormatTypeAndShape(spec) +
                           ") has " + std::to_string(CountElements(spec)) + " elements, not " +
                           std::to_string(element_count) +
                           "; specify all of them, or one to fill the tensor");
}

void FillWithElements(const TensorSpec& spec, const std::vector<std::string>& elements,
                      std::span<std::byte> data) {
  CheckElementCount(spec, elements.size());
  const ElementType& type = GetElementType(spec);
  // Each channel of a quantized tensor can encode a value differently.
  const bool is_uniform =
      elements.size() == 1 && !(spec.quantization && spec.quantization->scales.size() > 1);
  for (size_t i = 0; i < std::min(CountElements(spec), data.size() / type.bytes); ++i) {
    const std::span<std::byte> element = data.subspan(i * type.bytes, type.bytes);
    if (is_uniform && i > 0) {
      std::memcpy(element.data(), data.data(), type.bytes);
    } else {
      EncodeTextElement(spec, type, i, elements[i % elements.size()], element);
    }
  }
}

void FillWithSeededRange(const TensorSpec& spec, double low, double high, uint64_t seed,
                         std::span<std::byte> data) {
  const ElementType& type = GetElementType(spec);
  const auto clamp_to_type = [&](double stored) {
    return std::clamp(stored, type.lowest(), type.highest());
  };
  std::mt19937_64 generator(seed);
  for (size_t i = 0; i < data.size() / type.bytes; ++i) {
    const double fraction = static_cast<double>(generator() >> 11) * 0x1p-53;  // In [0, 1).
    double stored = std::lerp(low, high, fraction);
    if (!type.is_float()) {
      const double first = clamp_to_type(std::ceil(QuantizeValue(spec, i, low)));
      const double last = clamp_to_type(std::floor(QuantizeValue(spec, i, high)));
      stored = first > last ? QuantizeValue(spec, i, low)
                            : std::min(first + std::floor(fraction * (last - first + 1)), last);
    }
    EncodeElement(type, stored, &data[i * type.bytes]);
  }
}

}  // namespace paddock::runner
