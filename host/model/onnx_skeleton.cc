#include "host/model/onnx_skeleton.h"

#include <fmt/core.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <string>

namespace paddock {
namespace {

using google::protobuf::internal::WireFormatLite;

constexpr size_t kMaxCopiedTensorBytes = 1024;
constexpr int kMaxMessageDepth = 100;  // protobuf's own limit

bool IsTensorDataField(int number) {
  using onnx::TensorProto;
  constexpr auto kNumbers =
      std::to_array<int>({TensorProto::kFloatDataFieldNumber, TensorProto::kInt32DataFieldNumber,
                          TensorProto::kStringDataFieldNumber, TensorProto::kInt64DataFieldNumber,
                          TensorProto::kRawDataFieldNumber, TensorProto::kDoubleDataFieldNumber,
                          TensorProto::kUint64DataFieldNumber});
  return std::ranges::contains(kNumbers, number);
}

void AppendVarint(uint64_t value, std::string* output) {
  std::array<uint8_t, 10> buffer{};
  uint8_t* end =
      google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(value, buffer.data());
  output->append(buffer.data(), end);
}

// Returns false if `bytes` is not a well-formed message.
bool CopyWithoutWeights(std::string_view bytes, const google::protobuf::Descriptor& type, int depth,
                        std::string* output) {
  if (bytes.size() <= kMaxCopiedTensorBytes) {
    output->append(bytes);
    return true;
  }
  if (depth > kMaxMessageDepth) return false;
  const bool is_tensor = &type == onnx::TensorProto::descriptor();
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  const auto get_offset = [&] { return static_cast<size_t>(input.CurrentPosition()); };
  while (get_offset() < bytes.size()) {
    const size_t field_offset = get_offset();
    const uint32_t tag = input.ReadTag();
    const int number = WireFormatLite::GetTagFieldNumber(tag);
    const google::protobuf::FieldDescriptor* field = type.FindFieldByNumber(number);
    if (field == nullptr || field->message_type() == nullptr ||
        WireFormatLite::GetTagWireType(tag) != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      if (!WireFormatLite::SkipField(&input, tag)) return false;
      if (is_tensor && IsTensorDataField(number)) continue;
      output->append(bytes.substr(field_offset, get_offset() - field_offset));
      continue;
    }
    int size_bytes = 0;
    if (!input.ReadVarintSizeAsInt(&size_bytes)) return false;
    const std::string_view message = bytes.substr(get_offset(), size_bytes);
    std::string copy;
    if (!input.Skip(size_bytes) ||
        !CopyWithoutWeights(message, *field->message_type(), depth + 1, &copy)) {
      return false;
    }
    AppendVarint(tag, output);
    AppendVarint(copy.size(), output);
    output->append(copy);
  }
  return true;
}

}  // namespace

absl::Status ParseOnnxWithoutWeights(std::string_view bytes, onnx::ModelProto* model) {
  if (bytes.size() >= INT_MAX) {
    return absl::InvalidArgumentError(fmt::format(
        "it has {} bytes, but a model of 2 GiB or more must use external data", bytes.size()));
  }
  std::string skeleton;
  if (CopyWithoutWeights(bytes, *onnx::ModelProto::descriptor(), 0, &skeleton) &&
      model->ParseFromString(skeleton)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      fmt::format("its {} bytes are not a complete ModelProto message", bytes.size()));
}

}  // namespace paddock
