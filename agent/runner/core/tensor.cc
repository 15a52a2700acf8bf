#include "agent/runner/core/tensor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <stdexcept>

namespace paddock::runner {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are copied as low bytes");

constexpr uint64_t kMaxTensorBytes = uint64_t{2} << 30;

constexpr auto kElementTypes = std::to_array<ElementType>({
    {"float32", NumberKind::kFloat, 32},
    {"float64", NumberKind::kFloat, 64},
    {"float16", NumberKind::kFloat, 16, &kFloat16Format},
    {"bfloat16", NumberKind::kFloat, 16, &kBfloat16Format},
    {"int8", NumberKind::kSigned, 8},
    {"int16", NumberKind::kSigned, 16},
    {"int32", NumberKind::kSigned, 32},
    {"int64", NumberKind::kSigned, 64},
    {"uint8", NumberKind::kUnsigned, 8},
    {"uint16", NumberKind::kUnsigned, 16},
    {"uint32", NumberKind::kUnsigned, 32},
    {"uint64", NumberKind::kUnsigned, 64},
    {"bool", NumberKind::kBool, 8},
    {"int4", NumberKind::kSigned, 4},
    {"int2", NumberKind::kSigned, 2},
    {"uint4", NumberKind::kUnsigned, 4},
    {"uint2", NumberKind::kUnsigned, 2},
    {"float8_e4m3fn", NumberKind::kFloat, 8, &kE4m3fnFormat},
    {"float8_e4m3fnuz", NumberKind::kFloat, 8, &kE4m3fnuzFormat},
    {"float8_e5m2", NumberKind::kFloat, 8, &kE5m2Format},
    {"float8_e5m2fnuz", NumberKind::kFloat, 8, &kE5m2fnuzFormat},
    {"float8_e8m0fnu", NumberKind::kFloat, 8, &kE8m0fnuFormat},
    {"float4_e2m1fn", NumberKind::kFloat, 4, &kE2m1fnFormat},
});

double DecodeElement(const ElementType& type, const std::byte* element) {
  uint64_t bits = 0;
  std::memcpy(&bits, element, type.bytes);
  const size_t unused_bits = 64 - type.bits;
  if (type.kind == NumberKind::kSigned) {
    return static_cast<double>(static_cast<int64_t>(bits << unused_bits) >> unused_bits);
  }
  bits = bits << unused_bits >> unused_bits;
  if (!type.is_float()) return static_cast<double>(bits);
  if (type.format != nullptr) return DecodeSmallFloat(*type.format, static_cast<uint32_t>(bits));
  if (type.bytes == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

uint64_t EncodeFloat(const ElementType& type, double value) {
  if (type.format != nullptr) return EncodeSmallFloat(*type.format, value);
  if (type.bytes == 4) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::bit_cast<uint64_t>(value);
}

size_t CountElementsOfSize(const TensorSpec& spec, size_t element_bytes) {
  if (std::any_of(spec.shape.begin(), spec.shape.end(), [](int64_t size) { return size < 0; })) {
    throw std::runtime_error("the shape of '" + spec.name + "' has a dynamic dimension");
  }
  if (std::find(spec.shape.begin(), spec.shape.end(), 0) != spec.shape.end()) return 0;
  uint64_t count = 1;
  for (const int64_t dimension : spec.shape) {
    if (__builtin_mul_overflow(count, dimension, &count) ||
        count > kMaxTensorBytes / element_bytes) {
      throw std::runtime_error("tensor '" + spec.name + "' of shape " + FormatShape(spec.shape) +
                               " exceeds the limit of 2 GiB; use a smaller shape");
    }
  }
  return static_cast<size_t>(count);
}

// Returns {1, 0} if the tensor is not quantized.
std::pair<double, double> GetScaleAndZeroPoint(const TensorSpec& spec, size_t index) {
  if (!spec.quantization || spec.quantization->scales.empty()) return {1, 0};
  const Quantization& quantization = *spec.quantization;
  for (size_t axis = quantization.axis + 1; axis < spec.shape.size(); ++axis) {
    index /= static_cast<size_t>(spec.shape[axis]);
  }
  const size_t channel = index % quantization.scales.size();
  return {quantization.scales[channel], static_cast<double>(quantization.zero_points.at(channel))};
}

}  // namespace

double ElementType::lowest() const {
  return kind == NumberKind::kSigned ? -std::ldexp(1, static_cast<int>(bits) - 1) : 0;
}

double ElementType::highest() const {
  if (kind == NumberKind::kBool) return 1;
  return std::floor(std::nextafter(lowest() + std::ldexp(1, static_cast<int>(bits)), 0));
}

const ElementType& GetElementType(const TensorSpec& spec) {
  const ElementType* type = FindElementType(spec.type);
  if (type == nullptr) {
    throw std::runtime_error("tensor '" + spec.name + "' is of type " + spec.type +
                             ", but this requires a float, integer or bool tensor");
  }
  return *type;
}

std::string FormatTypeAndShape(const TensorSpec& spec) {
  return spec.type + " " + FormatShape(spec.shape);
}

Shape SqueezeShape(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

std::optional<double> GetMaxQuantizationStep(const TensorSpec& spec) {
  if (!spec.quantization || spec.quantization->scales.empty()) return std::nullopt;
  return *std::max_element(spec.quantization->scales.begin(), spec.quantization->scales.end());
}

double QuantizeValue(const TensorSpec& spec, size_t index, double real) {
  const auto [scale, zero_point] = GetScaleAndZeroPoint(spec, index);
  return real / scale + zero_point;
}

void EncodeElement(const ElementType& type, double stored, std::byte* element) {
  uint64_t bits = 0;
  if (type.is_float()) {
    bits = EncodeFloat(type, stored);
  } else {
    const double rounded = std::clamp(std::round(stored), type.lowest(), type.highest());
    bits = rounded < 0 ? static_cast<uint64_t>(static_cast<int64_t>(rounded))
                       : static_cast<uint64_t>(rounded);
  }
  std::memcpy(element, &bits, type.bytes);
}

double TensorView::operator[](size_t index) const {
  const auto [scale, zero_point] = GetScaleAndZeroPoint(spec_, index);
  return scale * (DecodeElement(*type_, &data_[index * type_->bytes]) - zero_point);
}

bool TensorView::HasNan() const {
  for (size_t i = 0; i < size(); ++i) {
    if (std::isnan((*this)[i])) return true;
  }
  return false;
}

const ElementType* FindElementType(std::string_view name) {
  for (const ElementType& type : kElementTypes) {
    if (type.name == name) return &type;
  }
  return nullptr;
}

std::string FormatShape(const Shape& shape) {
  std::string text;
  for (const int64_t dimension : shape) {
    if (!text.empty()) text += 'x';
    text += dimension < 0 ? "?" : std::to_string(dimension);
  }
  return text.empty() ? "scalar" : text;
}

size_t ComputeByteSize(const TensorSpec& spec) {
  const size_t element_bytes = GetElementType(spec).bytes;
  return CountElementsOfSize(spec, element_bytes) * element_bytes;
}

size_t CountElements(const TensorSpec& spec) { return CountElementsOfSize(spec, 1); }

size_t CountStrings(const TensorSpec& spec) {
  return CountElementsOfSize(spec, sizeof(std::string));
}

void FillWithSeededValues(const TensorSpec& spec, uint64_t seed, std::span<std::byte> data) {
  const ElementType& type = GetElementType(spec);
  const bool uses_full_range =
      type.kind != NumberKind::kBool && (spec.quantization.has_value() || type.bytes == 1);
  std::mt19937_64 generator(seed);
  for (size_t offset = 0; offset + type.bytes <= data.size(); offset += type.bytes) {
    uint64_t bits = generator();
    if (type.is_float()) {
      bits = EncodeFloat(type, static_cast<double>(bits % 2048) / 2048);  // Exact in float16.
      if (bits == EncodeFloat(type, 1)) --bits;  // A narrower type can round up to 1.
    } else if (!uses_full_range) {
      bits &= 1;
    }
    std::memcpy(&data[offset], &bits, type.bytes);
  }
}

std::vector<ScoredClass> FindTopClasses(const TensorSpec& spec, std::span<const std::byte> data,
                                        size_t limit) {
  constexpr double kMaxScore = std::numeric_limits<float>::max();
  const TensorView values(spec, data);
  std::vector<ScoredClass> top;
  for (size_t index = 0; index < values.size(); ++index) {
    const double value = values[index];
    if (std::isnan(value)) continue;
    const double score = std::clamp(value, -kMaxScore, kMaxScore);
    const auto position = std::find_if(
        top.begin(), top.end(), [&](const ScoredClass& other) { return other.score < score; });
    top.insert(position, {index, score});
    if (top.size() > limit) top.pop_back();
  }
  return top;
}

}  // namespace paddock::runner
