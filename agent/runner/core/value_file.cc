#include "agent/runner/core/value_file.h"

#include <algorithm>
#include <cstring>
#include <ostream>
#include <stdexcept>
#include <utility>

#include "common/base/npy_writer.h"

namespace paddock::runner {
namespace {

constexpr int kMaxContainerDepth = 8;

bool IsStoredContainer(const StoredValue& stored) {
  return stored.header.spec.type == kStoredContainerType;
}

[[noreturn]] void ThrowTruncatedValue(const std::string& label) {
  throw std::runtime_error(label +
                           " does not contain the data that its header declares; write it "
                           "again with numpy.save");
}

[[noreturn]] void ThrowValueMismatch(const TensorSpec& spec, const StoredValue& stored) {
  throw std::runtime_error(
      stored.header.spec.name + " is " + FormatTypeAndShape(stored.header.spec) + ", but '" +
      spec.name + "' is " + FormatTypeAndShape(spec) + "; use a file of that type and shape");
}

// Parses the value at the start of `bytes`.
StoredValue ParseLeadingValue(const std::string& label, std::string_view bytes, int depth) {
  if (depth > kMaxContainerDepth) {
    throw std::runtime_error(label + " nests more than " + std::to_string(kMaxContainerDepth) +
                             " containers; use a file of the model's type");
  }
  StoredValue stored{ParseNpyHeader(label, bytes), {}};
  const size_t element_count = CountElements(stored.header.spec);
  size_t offset = stored.header.data_offset;
  if (IsStoredContainer(stored)) {
    for (size_t i = 0; i < element_count; ++i) {
      stored.elements.push_back(ParseLeadingValue(label, bytes.substr(offset), depth + 1));
      offset += stored.elements.back().bytes.size();
    }
  } else {
    const uint64_t data_bytes = uint64_t{element_count} * stored.header.element_bytes;
    if (data_bytes > bytes.size() - offset) ThrowTruncatedValue(label);
    offset += static_cast<size_t>(data_bytes);
  }
  stored.bytes = bytes.substr(0, offset);
  return stored;
}

std::string ConvertUtf32ToUtf8(std::string_view utf32) {
  std::string utf8;
  for (size_t offset = 0; offset < utf32.size(); offset += 4) {
    uint32_t code_point = 0;
    std::memcpy(&code_point, &utf32[offset], 4);
    const int continuation_count =
        int{code_point >= 0x80} + int{code_point >= 0x800} + int{code_point >= 0x10000};
    const uint32_t prefix = continuation_count == 0 ? 0 : 0xf80U >> continuation_count;
    utf8 += static_cast<char>(prefix | (code_point >> (6 * continuation_count)));
    for (int i = continuation_count - 1; i >= 0; --i) {
      utf8 += static_cast<char>(0x80 | ((code_point >> (6 * i)) & 0x3f));
    }
  }
  return utf8;
}

void WriteStoredValue(std::ostream& stream, const Value& value) {
  if (IsContainer(value.spec)) {
    stream << FormatNpyHeader(kNpyContainerDtype, {static_cast<int64_t>(value.elements.size())});
    for (const Value& element : value.elements) WriteStoredValue(stream, element);
  } else if (IsStringTensor(value.spec)) {
    size_t width = 1;
    for (const std::string& text : value.strings) width = std::max(width, text.size());
    stream << FormatNpyHeader("|S" + std::to_string(width), value.spec.shape);
    for (const std::string& text : value.strings) {
      stream << text << std::string(width - text.size(), '\0');
    }
  } else {
    WriteNpy(stream, TensorView(value.spec, value.data));
  }
}

}  // namespace

StoredValue ParseStoredValue(const std::string& label, std::string_view bytes) {
  StoredValue stored = ParseLeadingValue(label, bytes, 0);
  if (stored.bytes.size() != bytes.size()) ThrowTruncatedValue(label);
  return stored;
}

std::vector<const StoredValue*> ListStoredElements(const TensorSpec& container,
                                                   const StoredValue& stored) {
  const bool has_tensor_elements =
      !stored.elements.empty() && !IsStoredContainer(stored.elements[0]);
  const bool is_single_element =
      !IsMap(container) && (!IsStoredContainer(stored) ||
                            (has_tensor_elements && IsContainer(GetElementSpec(container, 0))));
  if (is_single_element) return {&stored};
  const size_t count = stored.elements.size();
  if (IsMap(container) ? count != 2 : !IsSequence(container) && count > 1) {
    ThrowValueMismatch(container, stored);
  }
  std::vector<const StoredValue*> elements;
  elements.reserve(count);
  for (const StoredValue& element : stored.elements) elements.push_back(&element);
  return elements;
}

std::vector<std::string> ReadStoredStrings(const TensorSpec& spec, const StoredValue& stored) {
  const NpyHeader& header = stored.header;
  if (!IsStringTensor(header.spec) || SqueezeShape(header.spec.shape) != SqueezeShape(spec.shape)) {
    ThrowValueMismatch(spec, stored);
  }
  std::vector<std::string> strings(CountStrings(spec));
  for (size_t i = 0; i < strings.size(); ++i) {
    const std::string_view padded =
        stored.bytes.substr(header.data_offset + i * header.element_bytes, header.element_bytes);
    strings[i] = header.is_utf32 ? ConvertUtf32ToUtf8(padded) : std::string(padded);
    strings[i].erase(strings[i].find_last_not_of('\0') + 1);
  }
  return strings;
}

Value ConvertStoredValue(TensorSpec spec, const StoredValue& stored) {
  if (IsContainer(spec)) {
    std::vector<Value> elements;
    for (const StoredValue* element : ListStoredElements(spec, stored)) {
      elements.push_back(ConvertStoredValue(GetElementSpec(spec, elements.size()), *element));
    }
    return MakeContainer(spec, std::move(elements));
  }
  spec.shape = stored.header.spec.shape;
  spec.has_unknown_rank = false;
  if (IsStringTensor(spec)) return {.spec = spec, .strings = ReadStoredStrings(spec, stored)};
  Value tensor{spec, std::vector<std::byte>(ComputeByteSize(spec))};
  const std::string& label = stored.header.spec.name;
  CopyElements(label, ViewNpy(label, stored.bytes, spec), spec, tensor.data);
  return tensor;
}

Value ReadValueFile(const TensorSpec& spec, const InputFile& file) {
  const std::string bytes = ReadFile(file);
  if (!IsStringTensor(spec)) return ConvertStoredValue(spec, ParseStoredValue(file.label, bytes));
  if (!bytes.starts_with(kNpyMagic) && CountStrings(spec) == 1) {
    return MakeStringValue(spec, {bytes});
  }
  return {.spec = spec, .strings = ReadStoredStrings(spec, ParseStoredValue(file.label, bytes))};
}

void WriteValueFile(const std::string& path, const Value& value) {
  WriteOutputFile(path, [&](std::ostream& stream) { WriteStoredValue(stream, value); });
}

}  // namespace paddock::runner
