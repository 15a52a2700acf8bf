#include "host/model/onnx_value.h"

#include <fmt/core.h>
#include <fmt/ranges.h>
#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx.pb.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "common/base/npy_writer.h"

namespace paddock {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

constexpr int kMaxOnnxValueDepth = 8;
constexpr int kMaxOnnxValueRank = 64;

struct OnnxDtype {
  std::string_view dtype;  // empty if the runner does not support the type
  size_t bits = 0;
};

// Indexed by TensorProto.DataType. If NumPy lacks a type, the entry uses the type's name in
// ml_dtypes.
constexpr auto kOnnxDtypes = std::to_array<OnnxDtype>({
    {},
    {"<f4", 32},
    {"|u1", 8},
    {"|i1", 8},
    {"<u2", 16},
    {"<i2", 16},
    {"<i4", 32},
    {"<i8", 64},
    {},
    {"|b1", 8},
    {"<f2", 16},
    {"<f8", 64},
    {"<u4", 32},
    {"<u8", 64},
    {},
    {},
    {"bfloat16", 16},
    {"float8_e4m3fn", 8},
    {"float8_e4m3fnuz", 8},
    {"float8_e5m2", 8},
    {"float8_e5m2fnuz", 8},
    {"uint4", 4},
    {"int4", 4},
    {"float4_e2m1fn", 4},
    {"float8_e8m0fnu", 8},
    {"uint2", 2},
    {"int2", 2},
});

absl::Status MakeNotOnnxValueError() {
  return absl::InvalidArgumentError(
      "it is not a complete ONNX tensor, sequence, optional or map: write it with "
      "onnx.numpy_helper.from_array(array).SerializeToString()");
}

absl::StatusOr<size_t> CountOnnxElements(const onnx::TensorProto& tensor) {
  const auto& dims = tensor.dims();
  if (dims.size() > kMaxOnnxValueRank ||
      std::ranges::any_of(dims, [](int64_t size) { return size < 0; })) {
    return MakeNotOnnxValueError();
  }
  double count = 1;
  for (const int64_t size : dims) count = std::min(count * static_cast<double>(size), 1e18);
  if (count > kMaxTensorFileBytes) {
    return absl::InvalidArgumentError(fmt::format(
        "the shape {} exceeds the limit of 2 GiB: use a smaller tensor", fmt::join(dims, "x")));
  }
  return static_cast<size_t>(count);
}

// Returns the elements of the typed fields, in the layout of raw_data.
std::string SerializeTypedFields(const onnx::TensorProto& tensor, size_t entry_bytes) {
  std::string data;
  const auto append_low_bytes = [&](const auto& entries) {
    for (const auto entry : entries) {
      data.append(reinterpret_cast<const char*>(&entry), std::min(entry_bytes, sizeof(entry)));
    }
  };
  append_low_bytes(tensor.float_data());
  append_low_bytes(tensor.double_data());
  append_low_bytes(tensor.int32_data());
  append_low_bytes(tensor.int64_data());
  append_low_bytes(tensor.uint64_data());
  return data;
}

absl::StatusOr<std::string> ConvertOnnxStrings(const onnx::TensorProto& tensor, size_t count) {
  if (static_cast<size_t>(tensor.string_data_size()) != count) return MakeNotOnnxValueError();
  size_t width = 1;
  for (const std::string& text : tensor.string_data()) width = std::max(width, text.size());
  if (width * count > kMaxTensorFileBytes) {
    return absl::InvalidArgumentError(fmt::format(
        "{} strings, each padded to {} bytes, exceed the limit of 2 GiB: use fewer or shorter "
        "strings",
        count, width));
  }
  std::string npy =
      FormatNpyHeader(fmt::format("|S{}", width), {tensor.dims().begin(), tensor.dims().end()});
  for (const std::string& text : tensor.string_data()) {
    npy.append(text).append(width - text.size(), '\0');
  }
  return npy;
}

absl::StatusOr<std::string> ConvertOnnxTensor(const onnx::TensorProto& tensor) {
  if (tensor.data_type() <= 0 || tensor.has_segment()) return MakeNotOnnxValueError();
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
    return absl::InvalidArgumentError(
        "the tensor's data is in an external file: save it with the data inline, or as .npy");
  }
  ASSIGN_OR_RETURN(const size_t count, CountOnnxElements(tensor));
  if (tensor.data_type() == onnx::TensorProto::STRING) return ConvertOnnxStrings(tensor, count);
  const auto type_index = static_cast<size_t>(tensor.data_type());
  if (type_index >= kOnnxDtypes.size() || kOnnxDtypes[type_index].dtype.empty()) {
    return absl::InvalidArgumentError(fmt::format(
        "the tensor's data_type is {}, which is not supported: use a float, integer, bool or "
        "string type",
        type_index));
  }
  const auto [dtype, bits] = kOnnxDtypes[type_index];
  const std::string typed_data = SerializeTypedFields(tensor, (bits + 7) / 8);
  const std::string& data = tensor.has_raw_data() ? tensor.raw_data() : typed_data;
  if (const size_t expected_bytes = (count * bits + 7) / 8; data.size() != expected_bytes) {
    return absl::InvalidArgumentError(fmt::format(
        "the tensor has {} bytes of data, but its type and shape require {}: write it again",
        data.size(), expected_bytes));
  }
  std::string npy = FormatNpyHeader(dtype, {tensor.dims().begin(), tensor.dims().end()});
  if (bits >= 8) return std::move(npy.append(data));
  for (size_t i = 0; i < count; ++i) {
    const auto packed = static_cast<uint8_t>(data[i * bits / 8]);
    npy += static_cast<char>((packed >> (i * bits % 8)) & ((1U << bits) - 1));
  }
  return npy;
}

// The fields of a SequenceProto, an OptionalProto or a MapProto, whose schema Debian does not ship.
// SequenceProto and OptionalProto have the same encoding, so the runner distinguishes them by the
// type that the model declares.
struct OnnxContainer {
  // Values of elem_type. In a map, that field is key_type, a TensorProto.DataType of at least 6.
  static constexpr int kTensorElements = 1;
  static constexpr int kMaxElementKind = 5;
  static constexpr int kMapValuesField = 5;

  bool IsMap() const { return kind > kMaxElementKind; }

  std::string name;
  int kind = 0;
  std::vector<std::string> elements;  // serialized; a map has one, a SequenceProto
  onnx::TensorProto keys;
};

// A file does not state its message type. Returns nullopt if `bytes` has a field that does not
// exist in any container, such as a tensor's dims, name or raw_data.
std::optional<OnnxContainer> ParseOnnxContainer(const std::string& bytes) {
  UnknownFieldSet fields;
  if (!fields.ParseFromString(bytes)) return std::nullopt;
  OnnxContainer container;
  for (int i = 0; i < fields.field_count(); ++i) {
    const UnknownField& field = fields.field(i);
    const bool is_varint = field.type() == UnknownField::TYPE_VARINT;
    const bool is_bytes = field.type() == UnknownField::TYPE_LENGTH_DELIMITED;
    const int elements_field =
        container.IsMap() ? OnnxContainer::kMapValuesField : container.kind + 2;
    if (field.number() == 1 && is_bytes) {
      container.name = field.length_delimited();
    } else if (field.number() == 2 && is_varint && field.varint() <= onnx::TensorProto::UINT64) {
      container.kind = static_cast<int>(field.varint());
    } else if (field.number() == 3 && is_varint && container.IsMap()) {
      container.keys.add_int64_data(static_cast<int64_t>(field.varint()));
    } else if (field.number() == 4 && is_bytes && container.IsMap()) {
      container.keys.add_string_data(field.length_delimited());
    } else if (field.number() == elements_field && is_bytes) {
      container.elements.push_back(field.length_delimited());
    } else {
      return std::nullopt;
    }
  }
  return container;
}

absl::StatusOr<onnx::TensorProto> ParseOnnxTensor(const std::string& bytes) {
  onnx::TensorProto tensor;
  if (!tensor.ParseFromString(bytes)) return MakeNotOnnxValueError();
  return tensor;
}

// ONNX stores each value of a map as a scalar tensor; the runner needs all values in one tensor.
absl::StatusOr<std::string> ConvertOnnxMap(OnnxContainer map) {
  const std::optional<OnnxContainer> scalars =
      map.elements.size() == 1 ? ParseOnnxContainer(map.elements[0]) : std::nullopt;
  if (!scalars) return MakeNotOnnxValueError();
  onnx::TensorProto values;
  values.set_data_type(onnx::TensorProto::FLOAT);
  std::string raw_data;
  for (const std::string& bytes : scalars->elements) {
    ASSIGN_OR_RETURN(const onnx::TensorProto scalar, ParseOnnxTensor(bytes));
    raw_data += scalar.raw_data();
    values.MergeFrom(scalar);
  }
  if (values.has_raw_data()) values.set_raw_data(raw_data);
  const bool has_string_keys = map.kind == onnx::TensorProto::STRING;
  map.keys.set_data_type(has_string_keys ? onnx::TensorProto::STRING : onnx::TensorProto::INT64);
  std::string npy = FormatNpyHeader(kNpyContainerDtype, {2});
  for (onnx::TensorProto* column : {&map.keys, &values}) {
    column->clear_dims();
    column->add_dims(std::ssize(scalars->elements));
    ASSIGN_OR_RETURN(const std::string column_npy, ConvertOnnxTensor(*column));
    npy += column_npy;
  }
  return npy;
}

absl::StatusOr<OnnxValue> ConvertOnnxTensorBytes(const std::string& bytes) {
  ASSIGN_OR_RETURN(const onnx::TensorProto tensor, ParseOnnxTensor(bytes));
  ASSIGN_OR_RETURN(std::string npy, ConvertOnnxTensor(tensor));
  return OnnxValue{tensor.name(), std::move(npy)};
}

absl::StatusOr<std::string> ConvertOnnxContainer(OnnxContainer container, int depth) {
  if (depth > kMaxOnnxValueDepth) {
    return absl::InvalidArgumentError(fmt::format(
        "it nests more than {} containers: use a file of the model's type", kMaxOnnxValueDepth));
  }
  if (container.IsMap()) return ConvertOnnxMap(std::move(container));
  std::string npy = FormatNpyHeader(kNpyContainerDtype, {std::ssize(container.elements)});
  for (const std::string& bytes : container.elements) {
    if (container.kind == OnnxContainer::kTensorElements) {
      ASSIGN_OR_RETURN(const OnnxValue tensor, ConvertOnnxTensorBytes(bytes));
      npy += tensor.npy_bytes;
    } else {
      std::optional<OnnxContainer> element = ParseOnnxContainer(bytes);
      if (!element) return MakeNotOnnxValueError();
      ASSIGN_OR_RETURN(const std::string element_npy,
                       ConvertOnnxContainer(*std::move(element), depth + 1));
      npy += element_npy;
    }
    if (npy.size() > kMaxTensorFileBytes) {
      return absl::InvalidArgumentError(
          "its elements exceed the limit of 2 GiB in total: use fewer or smaller ones");
    }
  }
  return npy;
}

}  // namespace

absl::StatusOr<OnnxValue> ConvertOnnxValue(const std::string& bytes) {
  std::optional<OnnxContainer> container = ParseOnnxContainer(bytes);
  if (!container) return ConvertOnnxTensorBytes(bytes);
  std::string name = container->name;
  absl::StatusOr<std::string> npy = ConvertOnnxContainer(*std::move(container), 0);
  if (npy.ok()) return OnnxValue{std::move(name), *std::move(npy)};
  // An unnamed scalar can be mistaken for a container, because int32_data has the same field number
  // as a container's elements. Retry as a tensor.
  absl::StatusOr<OnnxValue> tensor = ConvertOnnxTensorBytes(bytes);
  if (tensor.ok()) return tensor;
  return npy.status();
}

}  // namespace paddock
