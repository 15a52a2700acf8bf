#include "agent/runner/core/input_file.h"

#include <strings.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "agent/runner/core/image.h"
#include "agent/runner/core/npy.h"
#include "common/base/image_format.h"

namespace paddock::runner {
namespace {

constexpr uint64_t kMaxFileBytes = uint64_t{2} << 30;

enum class FileFormat { kRaw, kNpy, kImage };

// A raw tensor can start with any bytes. A file whose size equals the tensor's byte size is
// therefore treated as raw, unless its suffix names another format.
FileFormat DetectFileFormat(const std::string& label, std::string_view head, bool has_raw_size) {
  const std::string suffix = std::filesystem::path(label).extension();
  const auto has_suffix = [&](const char* expected) {
    return strcasecmp(suffix.c_str(), expected) == 0;
  };
  const bool has_image_suffix = HasImageSuffix(label);
  if (has_raw_size && !has_image_suffix && !has_suffix(".npy")) return FileFormat::kRaw;
  if (head.starts_with(kNpyMagic) || has_suffix(".npy")) return FileFormat::kNpy;
  return HasImageSignature(head) || has_image_suffix ? FileFormat::kImage : FileFormat::kRaw;
}

size_t GetFileSize(const InputFile& file) {
  std::error_code error;
  const auto bytes = std::filesystem::file_size(file.path, error);
  if (error) throw std::runtime_error("cannot read " + file.label + ": " + error.message());
  if (bytes > kMaxFileBytes) {
    throw std::runtime_error(file.label + " has " + std::to_string(bytes) +
                             " bytes, which exceeds the limit of 2 GiB");
  }
  return static_cast<size_t>(bytes);
}

void ReadPrefixInto(const InputFile& file, std::span<std::byte> data) {
  std::ifstream stream(file.path, std::ios::binary);
  if (!stream.read(reinterpret_cast<char*>(data.data()),
                   static_cast<std::streamsize>(data.size()))) {
    throw std::runtime_error("cannot read " + file.label);
  }
}

std::string ReadPrefix(const InputFile& file, size_t max_bytes) {
  std::string bytes(std::min(max_bytes, GetFileSize(file)), '\0');
  ReadPrefixInto(file, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void ConvertElements(const std::string& label, const TensorView& values, const TensorSpec& spec,
                     std::span<std::byte> data) {
  const ElementType& type = GetElementType(spec);
  const bool is_quantized = !type.is_float() && IsQuantized(spec);
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    if (is_quantized) {
      CheckNotSaturated(label, spec, type, i, value);
    } else if (!type.is_float() && (value < type.lowest() || value > type.highest())) {
      throw std::runtime_error(label + " contains " + std::to_string(value) + ", which input '" +
                               spec.name + "' (" + FormatTypeAndShape(spec) +
                               ") cannot represent; correct the array");
    }
    EncodeElement(type, QuantizeValue(spec, i, value), &data[i * type.bytes]);
  }
}

}  // namespace

void CheckNotSaturated(const std::string& label, const TensorSpec& spec, const ElementType& type,
                       size_t index, double value) {
  const double stored = std::round(QuantizeValue(spec, index, value));
  if (stored >= type.lowest() - 1 && stored <= type.highest() + 1) return;
  const double zero_point = QuantizeValue(spec, index, 0);
  const double scale = 1 / (QuantizeValue(spec, index, 1) - zero_point);
  throw std::runtime_error(
      label + " contains " + std::to_string(value) + ", which is outside the range " +
      std::to_string(scale * (type.lowest() - zero_point)) + " to " +
      std::to_string(scale * (type.highest() - zero_point)) + " of the quantized input '" +
      spec.name + "' and would saturate; scale or clip the values to that range, or save the " +
      "quantized values as " + spec.type);
}

std::string ReadFile(const InputFile& file) { return ReadPrefix(file, kMaxFileBytes); }

std::optional<Shape> ReadFileShape(const InputFile& file) {
  const std::string head = ReadPrefix(file, kMaxNpyHeaderBytes);
  if (!head.starts_with(kNpyMagic)) return std::nullopt;
  return ParseNpyHeader(file.label, head).spec.shape;
}

TensorView ViewTensorFile(const TensorSpec& spec, const std::string& label,
                          std::string_view bytes) {
  const bool has_raw_size = bytes.size() == ComputeByteSize(spec);
  if (DetectFileFormat(label, bytes, has_raw_size) == FileFormat::kNpy)
    return ViewNpy(label, bytes, spec);
  if (!has_raw_size) {
    throw std::runtime_error(
        label + " has " + std::to_string(bytes.size()) + " bytes, but '" + spec.name + "' (" +
        FormatTypeAndShape(spec) + ") requires " + std::to_string(ComputeByteSize(spec)) +
        "; use a raw little-endian tensor of that type and shape, or an .npy file");
  }
  return {spec, std::as_bytes(std::span(bytes))};
}

void CopyElements(const std::string& label, const TensorView& values, const TensorSpec& spec,
                  std::span<std::byte> data) {
  if (values.spec().type == spec.type) {
    std::copy(values.data().begin(), values.data().end(), data.begin());
  } else {
    ConvertElements(label, values, spec, data);
  }
}

void DecodeInput(const TensorSpec& spec, const std::string& label, std::string_view bytes,
                 const Preprocess& preprocess, std::span<std::byte> data) {
  if (data.size() != ComputeByteSize(spec)) {
    throw std::runtime_error("the runtime's buffer for input '" + spec.name + "' has " +
                             std::to_string(data.size()) + " bytes, but the packed size is " +
                             std::to_string(ComputeByteSize(spec)));
  }
  if (DetectFileFormat(label, bytes, bytes.size() == data.size()) == FileFormat::kImage) {
    DecodeImage(label, bytes, preprocess, spec, data);
    return;
  }
  CopyElements(label, ViewTensorFile(spec, label, bytes), spec, data);
}

void ReadInputFile(const TensorSpec& spec, const InputFile& file, const Preprocess& preprocess,
                   std::span<std::byte> data) {
  // Read directly into the tensor: a temporary copy would increase the measured peak memory.
  if (GetFileSize(file) == data.size() &&
      DetectFileFormat(file.label, "", true) == FileFormat::kRaw) {
    ReadPrefixInto(file, data);
  } else {
    DecodeInput(spec, file.label, ReadFile(file), preprocess, data);
  }
}

}  // namespace paddock::runner
