#include "agent/runner/core/npy.h"

#include <array>
#include <charconv>
#include <fstream>
#include <stdexcept>

#include "common/base/npy_writer.h"

namespace paddock::runner {
namespace {

// The prefix of a type name such as "opaque16". Such a type is used for an array whose header
// states only the element size.
constexpr const char* kOpaqueTypePrefix = "opaque";

// Sets the type and the element size in `header`. Returns false if `dtype` is unsupported.
bool ParseNpyDtype(std::string_view dtype, NpyHeader& header) {
  std::string& type = header.spec.type;
  if (dtype == "<f1") dtype = "float8_e5m2";  // As ml_dtypes writes it.
  if (const ElementType* named_type = FindElementType(dtype)) {
    type = dtype;
    header.element_bytes = named_type->bytes;
    return true;
  }
  if (dtype.size() < 3 || (dtype[0] != '<' && dtype[0] != '|')) return false;
  uint32_t size = 0;
  const char* end = dtype.data() + dtype.size();
  const auto parsed = std::from_chars(dtype.data() + 2, end, size);
  if (parsed.ec != std::errc() || parsed.ptr != end || size >= (1U << 29)) return false;
  const char kind = dtype[1];
  header.is_utf32 = kind == 'U';
  header.element_bytes = header.is_utf32 ? 4 * size : size;
  const std::string bits = std::to_string(8 * size);
  if (kind == 'U' || kind == 'S') {
    type = "string";
    return true;
  }
  if (kind == 'V') {
    type = size == 0 ? std::string(kStoredContainerType) : kOpaqueTypePrefix + bits;
    return size <= 2;
  }
  if (kind == 'b' && size == 1) type = "bool";
  if (kind == 'f') type = "float" + bits;
  if (kind == 'i') type = "int" + bits;
  if (kind == 'u') type = "uint" + bits;
  return FindElementType(type) != nullptr;
}

bool IsNumpyType(const ElementType& type) {
  return type.bits == 8 * type.bytes && (type.format == nullptr || type.name == "float16");
}

const ElementType& GetNumpyType(const ElementType& type) {
  if (IsNumpyType(type)) return *FindElementType(type.name);
  if (type.is_float()) return *FindElementType("float32");
  return *FindElementType(type.kind == NumberKind::kSigned ? "int8" : "uint8");
}

std::string FormatNpyDtype(const ElementType& type) {
  char kind = 'f';
  if (type.kind == NumberKind::kBool) kind = 'b';
  if (type.kind == NumberKind::kSigned) kind = 'i';
  if (type.kind == NumberKind::kUnsigned) kind = 'u';
  return std::string{type.bytes == 1 ? '|' : '<', kind} + std::to_string(type.bytes);
}

void WriteNpyData(std::ostream& stream, std::span<const std::byte> data) {
  stream.write(reinterpret_cast<const char*>(data.data()),
               static_cast<std::streamsize>(data.size()));
}

}  // namespace

NpyHeader ParseNpyHeader(const std::string& label, std::string_view bytes) {
  const std::optional<NpyFields> fields = ParseNpyFields(bytes);
  if (!fields) {
    throw std::runtime_error(label +
                             " is not a complete .npy file; write it again with numpy.save");
  }
  NpyHeader header{{label, "", fields->shape}, fields->data_offset};
  if (!ParseNpyDtype(fields->dtype, header)) {
    throw std::runtime_error(label + " has the dtype '" + fields->dtype +
                             "'; save a little-endian array of numbers or strings, for example "
                             "with array.astype('<f4') or array.astype(str)");
  }
  if (fields->is_fortran_order) {
    throw std::runtime_error(label + " is in Fortran order; save numpy.ascontiguousarray(array)");
  }
  return header;
}

TensorView ViewNpy(const std::string& label, std::string_view bytes, const TensorSpec& target) {
  const NpyHeader header = ParseNpyHeader(label, bytes);
  TensorSpec spec = header.spec;
  const ElementType& target_type = GetElementType(target);
  if (!IsNumpyType(target_type) &&
      spec.type == kOpaqueTypePrefix + std::to_string(8 * target_type.bytes)) {
    spec.type = target.type;
  }
  const std::string mismatch_message = label + " is " + FormatTypeAndShape(spec) + ", but '" +
                                       target.name + "' is " + FormatTypeAndShape(target);
  if (!IsNumericTensor(spec)) {
    throw std::runtime_error(mismatch_message + "; use a tensor of that type");
  }
  if (bytes.size() - header.data_offset != ComputeByteSize(spec)) {
    throw std::runtime_error(label + " does not contain the " + FormatTypeAndShape(spec) +
                             " that its header declares; write it again with numpy.save");
  }
  if (SqueezeShape(spec.shape) != SqueezeShape(target.shape)) {
    throw std::runtime_error(mismatch_message + "; transpose or reshape the array");
  }
  const bool expects_floats = target_type.is_float() || IsQuantized(target);
  if (spec.type == target.type) {
    spec = target;
  } else if (GetElementType(spec).is_float() != expects_floats) {
    throw std::runtime_error(mismatch_message +
                             "; convert it to that type, scaled as the model expects");
  }
  return {spec, std::as_bytes(std::span(bytes.substr(header.data_offset)))};
}

void WriteNpy(std::ostream& stream, const TensorView& tensor) {
  const TensorSpec& spec = tensor.spec();
  const ElementType& numpy_type = GetNumpyType(GetElementType(spec));
  stream << FormatNpyHeader(FormatNpyDtype(numpy_type), spec.shape);
  if (numpy_type.name == spec.type) return WriteNpyData(stream, tensor.data());
  const TensorView stored({spec.name, spec.type, spec.shape}, tensor.data());
  std::array<std::byte, 4> element{};
  for (size_t i = 0; i < stored.size(); ++i) {
    EncodeElement(numpy_type, stored[i], element.data());
    WriteNpyData(stream, std::span(element).first(numpy_type.bytes));
  }
}

void WriteNpy(const std::string& path, const TensorView& tensor) {
  WriteOutputFile(path, [&](std::ostream& stream) { WriteNpy(stream, tensor); });
}

void WriteOutputFile(const std::string& path, const std::function<void(std::ostream&)>& write) {
  std::ofstream file(path, std::ios::binary);
  write(file);
  file.close();
  if (!file) throw std::runtime_error("cannot write " + path + "; free up storage on the device");
}

}  // namespace paddock::runner
