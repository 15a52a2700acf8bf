#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace paddock::runner {

// Reads an unverified flatbuffer by byte offset. Throws std::out_of_range if it is corrupt.
class FlatbufferReader {
 public:
  explicit FlatbufferReader(std::span<const uint8_t> bytes)
      : bytes_(bytes), remaining_reads_(4 * uint64_t{bytes.size()}) {}

  template <typename Scalar>
  Scalar Read(size_t position) {
    // Tables can be shared, so without a read limit a small file could take quadratic time.
    if (remaining_reads_-- == 0 || position > bytes_.size() ||
        bytes_.size() - position < sizeof(Scalar)) {
      throw std::out_of_range("corrupt flatbuffer");
    }
    Scalar value{};
    std::memcpy(&value, &bytes_[position], sizeof(value));
    return value;
  }

  size_t FollowOffset(size_t position) { return position + Read<uint32_t>(position); }
  size_t FindRoot() { return FollowOffset(0); }

  // Returns one more than the highest field number that the table can contain.
  size_t CountFields(size_t table) {
    return (std::max<size_t>(Read<uint16_t>(FindVtable(table)), 4) - 4) / 2;
  }

  // Returns 0 if the table omits the field.
  size_t FindField(size_t table, size_t field_number) {
    if (field_number >= CountFields(table)) return 0;
    const size_t offset = Read<uint16_t>(FindVtable(table) + 4 + 2 * field_number);
    return offset == 0 ? 0 : table + offset;
  }

  // Returns zero if the table omits the field.
  template <typename Scalar>
  Scalar ReadField(size_t table, size_t field_number) {
    const size_t field = FindField(table, field_number);
    return field == 0 ? Scalar{} : Read<Scalar>(field);
  }

  // Returns the offsets of a vector's four-byte elements.
  std::vector<size_t> ListElements(size_t table, size_t field_number) {
    const size_t field = FindField(table, field_number);
    if (field == 0) return {};
    const size_t vector = FollowOffset(field);
    std::vector<size_t> elements;
    for (size_t i = 0, count = Read<uint32_t>(vector); i < count; ++i) {
      elements.push_back(vector + 4 + 4 * i);
      Read<uint32_t>(elements.back());  // Throws if `count` extends past the end of the file.
    }
    return elements;
  }

  std::vector<size_t> ListTables(size_t table, size_t field_number) {
    std::vector<size_t> tables = ListElements(table, field_number);
    for (size_t& position : tables) position = FollowOffset(position);
    return tables;
  }

  // Returns at most the last `max_bytes` bytes.
  std::string ReadString(size_t table, size_t field_number, size_t max_bytes = SIZE_MAX) {
    const size_t field = FindField(table, field_number);
    if (field == 0) return "";
    const size_t start = FollowOffset(field);
    const size_t size = Read<uint32_t>(start);
    std::string text;
    for (size_t i = size - std::min(size, max_bytes); i < size; ++i) {
      text += Read<char>(start + 4 + i);
    }
    return text;
  }

 private:
  size_t FindVtable(size_t table) { return table - static_cast<size_t>(Read<int32_t>(table)); }

  std::span<const uint8_t> bytes_;
  uint64_t remaining_reads_;
};

}  // namespace paddock::runner
