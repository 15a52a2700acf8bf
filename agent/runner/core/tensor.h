#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/runner/core/small_float.h"

namespace paddock::runner {

enum class NumberKind { kFloat, kSigned, kUnsigned, kBool };

// An element of fewer than 8 bits occupies the low bits of one byte.
struct ElementType {
  std::string_view name;
  NumberKind kind;
  size_t bits;
  const SmallFloatFormat* format = nullptr;  // Set for a float of at most 16 bits.
  size_t bytes = (bits + 7) / 8;

  bool is_float() const { return kind == NumberKind::kFloat; }
  // The representable range of an integer or bool type.
  double lowest() const;
  double highest() const;
};

// Returns the type named `name` ("float32", "uint8", "bool"), or null if it is unsupported.
const ElementType* FindElementType(std::string_view name);

// A negative dimension is dynamic.
using Shape = std::vector<int64_t>;

// real = scale * (stored - zero_point). A single pair applies to the entire tensor; multiple pairs
// are indexed along `axis`.
struct Quantization {
  std::vector<float> scales;
  std::vector<int64_t> zero_points;
  size_t axis = 0;
};

// `type` is the name of an ElementType, "string", or a container type: "sequence<float32>",
// "optional<sequence<int64>>" or "map<string,float32>". The declared shape of a container is that
// of its tensors.
struct TensorSpec {
  std::string name;
  std::string type;
  Shape shape;
  std::optional<Quantization> quantization = std::nullopt;
  bool has_unknown_rank = false;    // If true, `shape` is empty, and any shape is accepted.
  bool defaults_to_scalar = false;  // If the rank is unknown, the default shape is a scalar.
  std::string alias = {};           // A second name that requests may use.
};

inline bool IsNumericTensor(const TensorSpec& spec) {
  return FindElementType(spec.type) != nullptr;
}
inline bool IsStringTensor(const TensorSpec& spec) { return spec.type == "string"; }
inline bool IsSequence(const TensorSpec& spec) { return spec.type.starts_with("sequence<"); }
inline bool IsMap(const TensorSpec& spec) { return spec.type.starts_with("map<"); }
inline bool IsContainer(const TensorSpec& spec) {
  return IsSequence(spec) || IsMap(spec) || spec.type.starts_with("optional<");
}

// Returns, for example, "1x?x224" or "scalar".
std::string FormatShape(const Shape& shape);

// Returns, for example, "float32 1x10".
std::string FormatTypeAndShape(const TensorSpec& spec);

// Removes the dimensions of size 1.
Shape SqueezeShape(Shape shape);

// Throws if the type is unsupported.
const ElementType& GetElementType(const TensorSpec& spec);

// Returns the largest scale, or nullopt if the tensor is not quantized.
std::optional<double> GetMaxQuantizationStep(const TensorSpec& spec);
inline bool IsQuantized(const TensorSpec& spec) { return GetMaxQuantizationStep(spec).has_value(); }

// Returns the unrounded stored value of element `index` for `real`.
double QuantizeValue(const TensorSpec& spec, size_t index, double real);

// Writes the nearest representable value. For an integer type, `stored` must not be NaN.
void EncodeElement(const ElementType& type, double stored, std::byte* element);

// The real values of a packed tensor, whose bytes must outlive the view.
class TensorView {
 public:
  TensorView(TensorSpec spec, std::span<const std::byte> data)
      : spec_(std::move(spec)), type_(&GetElementType(spec_)), data_(data) {}

  const TensorSpec& spec() const { return spec_; }
  std::span<const std::byte> data() const { return data_; }
  size_t size() const { return data_.size() / type_->bytes; }
  double operator[](size_t index) const;
  bool HasNan() const;

 private:
  TensorSpec spec_;
  const ElementType* type_;
  std::span<const std::byte> data_;
};

// Returns the packed size. Throws if the type is unsupported, a dimension is dynamic, or the size
// exceeds 2 GiB.
size_t ComputeByteSize(const TensorSpec& spec);

// Both functions return the product of the dimensions. They throw if a dimension is dynamic, or if
// the tensor would exceed 2 GiB at one byte (CountElements) or one string (CountStrings) per
// element.
size_t CountElements(const TensorSpec& spec);
size_t CountStrings(const TensorSpec& spec);

// Fills a packed tensor with deterministic values that are valid for any model: floats in [0, 1),
// the full range for quantized and 8-bit integers, and 0 or 1 for other integers, which are usually
// indices or masks.
void FillWithSeededValues(const TensorSpec& spec, uint64_t seed, std::span<std::byte> data);

struct ScoredClass {
  size_t index;
  double score;
};

// Returns the `limit` largest dequantized elements in descending order; ties are ordered by index.
// Skips NaN and clamps infinities to the float range, because JSON can represent neither.
std::vector<ScoredClass> FindTopClasses(const TensorSpec& spec, std::span<const std::byte> data,
                                        size_t limit);

}  // namespace paddock::runner
