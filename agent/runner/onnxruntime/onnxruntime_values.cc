#include "agent/runner/onnxruntime/onnxruntime_values.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace paddock::runner::ort {
namespace {

// These two functions encode a protobuf field whose number is below 16, and whose value or length
// is below 128.
std::string EncodeVarintField(int number, int value) {
  return {static_cast<char>(number << 3), static_cast<char>(value)};
}

std::string EncodeBytesField(int number, const std::string& bytes) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

// Returns an ONNX model of one SequenceEmpty node, whose output is named "y".
std::string EncodeEmptySequenceModel(ONNXTensorElementDataType element_type) {
  const std::string attribute_type_int = "\xa0\x01\x02";  // Field 20 with the value 2.
  const std::string attribute =
      EncodeBytesField(1, "dtype") + EncodeVarintField(3, element_type) + attribute_type_int;
  const std::string node = EncodeBytesField(2, "y") + EncodeBytesField(4, "SequenceEmpty") +
                           EncodeBytesField(5, attribute);
  const std::string graph = EncodeBytesField(1, node) + EncodeBytesField(2, "empty") +
                            EncodeBytesField(12, EncodeBytesField(1, "y"));
  constexpr int kIrVersion = 6;
  constexpr int kOpsetVersion = 11;
  return EncodeVarintField(1, kIrVersion) + EncodeBytesField(7, graph) +
         EncodeBytesField(8, EncodeVarintField(2, kOpsetVersion));
}

}  // namespace

size_t ComputeStoredSize(const TensorSpec& spec) {
  const size_t bits = GetElementType(spec).bits;
  const size_t bytes = ComputeByteSize(spec);
  return bits < 8 ? static_cast<size_t>((uint64_t{bytes} * bits + 7) / 8) : bytes;
}

void WriteStoredElements(const TensorSpec& spec, std::span<std::byte> stored,
                         const Runtime::Writer& write) {
  const size_t bits = GetElementType(spec).bits;
  if (bits >= 8) return write(stored);
  std::vector<std::byte> elements(ComputeByteSize(spec));
  write(elements);
  std::fill(stored.begin(), stored.end(), std::byte{0});
  const size_t count_per_byte = 8 / bits;
  const auto mask = static_cast<std::byte>((1U << bits) - 1);
  for (size_t i = 0; i < elements.size(); ++i) {
    stored[i / count_per_byte] |= (elements[i] & mask) << (i % count_per_byte * bits);
  }
}

void ReadStoredElements(const TensorSpec& spec, std::span<const std::byte> stored,
                        const Runtime::Reader& read) {
  const size_t bits = GetElementType(spec).bits;
  if (bits >= 8) return read(stored);
  std::vector<std::byte> elements(ComputeByteSize(spec));
  const size_t count_per_byte = 8 / bits;
  const auto mask = static_cast<std::byte>((1U << bits) - 1);
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = (stored[i / count_per_byte] >> (i % count_per_byte * bits)) & mask;
  }
  read(elements);
}

TensorSpec ValueConverter::DescribeType(const OrtTypeInfo* type_info) const {
  ONNXType kind = ONNX_TYPE_UNKNOWN;
  api_.CheckStatus(api_->GetOnnxTypeFromTypeInfo(type_info, &kind));
  ONNXTensorElementDataType element_type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  OrtTypeInfo* contained = nullptr;
  if (kind == ONNX_TYPE_TENSOR) {
    const OrtTensorTypeAndShapeInfo* tensor_info = nullptr;
    api_.CheckStatus(api_->CastTypeInfoToTensorInfo(type_info, &tensor_info));
    api_.CheckStatus(api_->GetTensorElementType(tensor_info, &element_type));
    return {.name = "",
            .type = GetElementTypeName(element_type),
            .shape = GetDimensions(tensor_info),
            .has_unknown_rank = api_.SupportsVersion(kUnknownRankApiVersion) &&
                                !api_->TensorTypeAndShape_HasShape(tensor_info)};
  }
  if (kind == ONNX_TYPE_SEQUENCE) {
    const OrtSequenceTypeInfo* sequence_info = nullptr;
    api_.CheckStatus(api_->CastTypeInfoToSequenceTypeInfo(type_info, &sequence_info));
    api_.CheckStatus(api_->GetSequenceElementType(sequence_info, &contained));
    return DescribeContainedType(contained, "sequence<");
  }
  if (kind == ONNX_TYPE_MAP) {
    const OrtMapTypeInfo* map_info = nullptr;
    api_.CheckStatus(api_->CastTypeInfoToMapTypeInfo(type_info, &map_info));
    api_.CheckStatus(api_->GetMapKeyType(map_info, &element_type));
    api_.CheckStatus(api_->GetMapValueType(map_info, &contained));
    const std::string prefix = "map<" + GetElementTypeName(element_type) + ",";
    return {"", DescribeContainedType(contained, prefix).type, {}};
  }
  if (kind == ONNX_TYPE_OPTIONAL && api_.SupportsVersion(kOptionalTypeApiVersion)) {
    const OrtOptionalTypeInfo* optional_info = nullptr;
    api_.CheckStatus(api_->CastTypeInfoToOptionalTypeInfo(type_info, &optional_info));
    api_.CheckStatus(api_->GetOptionalContainedTypeInfo(optional_info, &contained));
    return DescribeContainedType(contained, "optional<");
  }
  return {"", kind == ONNX_TYPE_SPARSETENSOR ? "sparse tensor" : "non-tensor", {}};
}

TensorSpec ValueConverter::DescribeContainedType(OrtTypeInfo* owned_type_info,
                                                 const std::string& prefix) const {
  const OwnedPointer<OrtTypeInfo> type_info(owned_type_info, api_->ReleaseTypeInfo);
  TensorSpec spec = DescribeType(type_info.get());
  spec.type = prefix + spec.type + ">";
  return spec;
}

std::vector<std::string> ValueConverter::GetDimensionNames(const OrtTypeInfo* type_info) const {
  const OrtTensorTypeAndShapeInfo* tensor_info = nullptr;
  api_.CheckStatus(api_->CastTypeInfoToTensorInfo(type_info, &tensor_info));
  if (tensor_info == nullptr) return {};
  std::vector<const char*> names(GetDimensions(tensor_info).size(), "");
  api_.CheckStatus(api_->GetSymbolicDimensions(tensor_info, names.data(), names.size()));
  return {names.begin(), names.end()};
}

Shape ValueConverter::GetDimensions(const OrtTensorTypeAndShapeInfo* tensor_info) const {
  size_t rank = 0;
  api_.CheckStatus(api_->GetDimensionsCount(tensor_info, &rank));
  Shape shape(rank);
  api_.CheckStatus(api_->GetDimensions(tensor_info, shape.data(), rank));
  return shape;
}

OwnedPointer<OrtValue> ValueConverter::CreateTensor(const TensorSpec& spec) const {
  OrtValue* tensor = nullptr;
  api_.CheckStatus(api_->CreateTensorAsOrtValue(allocator_, spec.shape.data(), spec.shape.size(),
                                                GetOnnxElementType(spec.type), &tensor));
  return {tensor, api_->ReleaseValue};
}

Shape ValueConverter::GetTensorShape(const OrtValue* tensor) const {
  OrtTensorTypeAndShapeInfo* info = nullptr;
  api_.CheckStatus(api_->GetTensorTypeAndShape(tensor, &info));
  const OwnedPointer<OrtTensorTypeAndShapeInfo> owned_info(info,
                                                           api_->ReleaseTensorTypeAndShapeInfo);
  return GetDimensions(info);
}

std::span<std::byte> ValueConverter::GetTensorData(OrtValue* tensor, const TensorSpec& spec) const {
  const size_t size_bytes = ComputeStoredSize(spec);
  void* data = nullptr;
  api_.CheckStatus(api_->GetTensorMutableData(tensor, &data));
  return {static_cast<std::byte*>(data), size_bytes};
}

OwnedPointer<OrtValue> ValueConverter::CreateValue(const Value& value) const {
  const TensorSpec& spec = value.spec;
  if (!IsContainer(spec)) {
    OwnedPointer<OrtValue> tensor = CreateTensor(spec);
    if (IsNumericTensor(spec)) {
      WriteStoredElements(spec, GetTensorData(tensor.get(), spec), [&](std::span<std::byte> data) {
        std::copy(value.data.begin(), value.data.end(), data.begin());
      });
      return tensor;
    }
    std::vector<const char*> strings;
    strings.reserve(value.strings.size());
    for (const std::string& text : value.strings) {
      if (text.find('\0') != std::string::npos) {
        throw std::runtime_error("a string of input '" + spec.name +
                                 "' contains a NUL byte, which ONNX Runtime's C API cannot pass; "
                                 "remove it");
      }
      strings.push_back(text.c_str());
    }
    api_.CheckStatus(api_->FillStringTensor(tensor.get(), strings.data(), strings.size()));
    return tensor;
  }
  if (value.elements.empty()) {
    if (IsSequence(spec)) return CreateEmptySequence(spec);
    return {nullptr, api_->ReleaseValue};
  }
  if (!IsSequence(spec) && !IsMap(spec)) return CreateValue(value.elements[0]);
  std::vector<OwnedPointer<OrtValue>> owned_elements;
  std::vector<const OrtValue*> elements;
  for (const Value& element : value.elements) {
    owned_elements.push_back(CreateValue(element));
    elements.push_back(owned_elements.back().get());
  }
  OrtValue* container = nullptr;
  api_.CheckStatus(api_->CreateValue(elements.data(), elements.size(),
                                     IsMap(spec) ? ONNX_TYPE_MAP : ONNX_TYPE_SEQUENCE, &container),
                   "cannot create a sequence or map input");
  return {container, api_->ReleaseValue};
}

// The C API cannot create an empty sequence, but an operator can.
OwnedPointer<OrtValue> ValueConverter::CreateEmptySequence(const TensorSpec& spec) const {
  const std::string model =
      EncodeEmptySequenceModel(GetOnnxElementType(GetElementSpec(spec, 0).type));
  OrtSessionOptions* options = nullptr;
  api_.CheckStatus(api_->CreateSessionOptions(&options));
  const OwnedPointer<OrtSessionOptions> owned_options(options, api_->ReleaseSessionOptions);
  api_.CheckStatus(api_->SetIntraOpNumThreads(options, 1));
  constexpr const char* kFailure = "cannot create an empty sequence";
  OrtSession* session = nullptr;
  api_.CheckStatus(
      api_->CreateSessionFromArray(environment_, model.data(), model.size(), options, &session),
      kFailure);
  const OwnedPointer<OrtSession> owned_session(session, api_->ReleaseSession);
  const char* output_name = "y";
  OrtValue* sequence = nullptr;
  api_.CheckStatus(api_->Run(session, nullptr, nullptr, nullptr, 0, &output_name, 1, &sequence),
                   kFailure);
  return {sequence, api_->ReleaseValue};
}

Value ValueConverter::ReadTensor(const TensorSpec& spec, OrtValue* tensor) const {
  Value value{{spec.name, spec.type, GetTensorShape(tensor)}};
  if (!IsStringTensor(spec)) {
    ReadStoredElements(
        value.spec, GetTensorData(tensor, value.spec),
        [&](std::span<const std::byte> data) { value.data.assign(data.begin(), data.end()); });
    return value;
  }
  const size_t count = CountStrings(value.spec);
  if (count == 0) return value;
  size_t total_bytes = 0;
  api_.CheckStatus(api_->GetStringTensorDataLength(tensor, &total_bytes));
  std::string content(total_bytes, '\0');
  std::vector<size_t> offsets(count + 1, total_bytes);
  api_.CheckStatus(
      api_->GetStringTensorContent(tensor, content.data(), total_bytes, offsets.data(), count));
  for (size_t i = 0; i < count; ++i) {
    value.strings.push_back(content.substr(offsets[i], offsets[i + 1] - offsets[i]));
  }
  return value;
}

Value ValueConverter::ReadValue(const TensorSpec& spec, OrtValue* value) const {
  if (!IsContainer(spec)) return ReadTensor(spec, value);
  std::vector<Value> elements;
  if (IsSequence(spec) || IsMap(spec)) {
    size_t count = 0;
    api_.CheckStatus(api_->GetValueCount(value, &count));
    for (size_t i = 0; i < count; ++i) {
      OrtValue* element = nullptr;
      api_.CheckStatus(api_->GetValue(value, static_cast<int>(i), allocator_, &element));
      const OwnedPointer<OrtValue> owned_element(element, api_->ReleaseValue);
      elements.push_back(ReadValue(GetElementSpec(spec, i), element));
    }
  } else {
    int has_value = 0;
    if (value != nullptr) api_.CheckStatus(api_->HasValue(value, &has_value));
    if (has_value != 0) elements.push_back(ReadValue(GetElementSpec(spec, 0), value));
  }
  return MakeContainer(spec, std::move(elements));
}

}  // namespace paddock::runner::ort
