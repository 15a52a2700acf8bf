#include "agent/runner/tflite/tflite_strings.h"

#include <cstdint>
#include <cstring>
#include <stdexcept>

#include "agent/runner/core/runtime.h"

namespace paddock::runner {
namespace {

void CheckStringType(const TensorSpec& spec) {
  if (spec.type == "string") return;
  throw Unsupported("tensor '" + spec.name + "' is of type " + spec.type +
                    "; a .tflite model's inputs and outputs must be numbers or strings");
}

}  // namespace

std::vector<std::byte> EncodeStringTensor(const Value& value) {
  CheckStringType(value.spec);
  const size_t header_bytes = sizeof(uint32_t) * (value.strings.size() + 2);
  size_t end = header_bytes;
  for (const std::string& text : value.strings) end += text.size();
  if (end > INT32_MAX) {
    throw std::runtime_error("the strings of '" + value.spec.name + "' have " +
                             std::to_string(end) + " bytes, which exceeds the limit of 2 GiB");
  }
  std::vector<std::byte> bytes(end);
  const auto write_header_word = [&](size_t index, size_t number) {
    const auto word = static_cast<uint32_t>(number);
    std::memcpy(&bytes.at(index * sizeof(word)), &word, sizeof(word));
  };
  write_header_word(0, value.strings.size());
  size_t offset = header_bytes;
  for (size_t i = 0; i < value.strings.size(); ++i) {
    write_header_word(i + 1, offset);
    std::memcpy(bytes.data() + offset, value.strings[i].data(), value.strings[i].size());
    offset += value.strings[i].size();
  }
  write_header_word(value.strings.size() + 1, offset);
  return bytes;
}

Value DecodeStringTensor(const TensorSpec& spec, std::span<const std::byte> bytes) {
  CheckStringType(spec);
  const auto check_bounds = [&](bool is_valid) {
    if (!is_valid) throw std::runtime_error("the string tensor '" + spec.name + "' is malformed");
  };
  const auto read_header_word = [&](size_t index) -> size_t {
    check_bounds(index < bytes.size() / sizeof(uint32_t));
    uint32_t word = 0;
    std::memcpy(&word, &bytes[index * sizeof(word)], sizeof(word));
    return word;
  };
  Value value{.spec = spec};
  for (size_t i = 0, count = bytes.empty() ? 0 : read_header_word(0); i < count; ++i) {
    const size_t begin = read_header_word(i + 1);
    const size_t end = read_header_word(i + 2);
    check_bounds(begin <= end && end <= bytes.size());
    value.strings.emplace_back(reinterpret_cast<const char*>(bytes.data()) + begin, end - begin);
  }
  return value;
}

}  // namespace paddock::runner
