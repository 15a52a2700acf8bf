// Modifies a flatbuffer without copying it. Offsets point only forward, so a prefix can hold a new
// root whose tables refer to the unchanged objects of the original buffer. The original buffer
// follows the prefix.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace paddock::runner {

// A field of a table or an element of a vector. Each occupies four bytes.
struct FlatValue {
  enum class Kind { kAbsent, kScalar, kOriginal, kString, kVector, kTable };

  static FlatValue FromScalar(size_t value) { return {Kind::kScalar, value}; }
  // Refers to the object at `position` in the original buffer.
  static FlatValue FromOriginal(size_t position) { return {Kind::kOriginal, position}; }
  static FlatValue FromString(const std::string& text) { return {Kind::kString, 0, text}; }
  static FlatValue MakeVector() { return {Kind::kVector}; }
  static FlatValue MakeTable() { return {Kind::kTable}; }

  // Returns a table's field, which is absent until it is assigned.
  FlatValue& operator[](size_t field_number) {
    if (field_number >= children.size()) children.resize(field_number + 1);
    return children[field_number];
  }

  Kind kind = Kind::kAbsent;
  size_t number = 0;
  std::string text = {};
  std::vector<FlatValue> children = {};
};

// Returns the prefix for the table `root`, padded to a multiple of every page size. `original`
// supplies the file identifier, and must have at least 8 bytes.
std::vector<uint8_t> SerializePrefix(const FlatValue& root, std::span<const uint8_t> original);

}  // namespace paddock::runner
