#include "agent/runner/tflite/flatbuffer_prefix.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace paddock::runner {
namespace {

constexpr size_t kSlotBytes = 4;
constexpr size_t kMaxPageBytes = 65536;

class PrefixWriter {
 public:
  std::vector<uint8_t> Write(const FlatValue& root, std::span<const uint8_t> original) && {
    bytes_.assign(original.begin(), original.begin() + 2 * kSlotBytes);
    WriteSlot(0, root);
    Align(kMaxPageBytes);
    for (const auto& [slot, position] : original_references_) {
      Store(slot, bytes_.size() + position - slot);
    }
    return std::move(bytes_);
  }

 private:
  void Align(size_t alignment) {
    bytes_.resize((bytes_.size() + alignment - 1) / alignment * alignment);
  }

  // The runner supports only little-endian processors, so memcpy copies the low bytes of `value`.
  void Store(size_t position, size_t value, size_t byte_count = kSlotBytes) {
    std::memcpy(&bytes_[position], &value, byte_count);
  }

  void Append(size_t value, size_t byte_count = kSlotBytes) {
    bytes_.resize(bytes_.size() + byte_count);
    Store(bytes_.size() - byte_count, value, byte_count);
  }

  void AppendVtable(const std::vector<FlatValue>& fields) {
    Append(2 * (2 + fields.size()), 2);
    Append(kSlotBytes * (1 + fields.size()), 2);
    for (size_t i = 0; i < fields.size(); ++i) {
      Append(fields[i].kind == FlatValue::Kind::kAbsent ? 0 : kSlotBytes * (1 + i), 2);
    }
  }

  // Stores a scalar in `slot`, or appends an object and stores its offset.
  void WriteSlot(size_t slot, const FlatValue& value) {
    using Kind = FlatValue::Kind;
    if (value.kind == Kind::kAbsent || value.kind == Kind::kScalar) {
      Store(slot, value.number);
      return;
    }
    if (value.kind == Kind::kOriginal) {
      original_references_.emplace_back(slot, value.number);
      return;
    }
    Align(kSlotBytes);
    const size_t vtable = bytes_.size();
    if (value.kind == Kind::kTable) AppendVtable(value.children);
    Align(kSlotBytes);
    const size_t start = bytes_.size();
    Store(slot, start - slot);
    if (value.kind == Kind::kString) {
      Append(value.text.size());
      bytes_.insert(bytes_.end(), value.text.begin(), value.text.end());
      bytes_.push_back(0);
      return;
    }
    Append(value.kind == Kind::kTable ? start - vtable : value.children.size());
    bytes_.resize(bytes_.size() + kSlotBytes * value.children.size());
    for (size_t i = 0; i < value.children.size(); ++i) {
      WriteSlot(start + kSlotBytes * (1 + i), value.children[i]);
    }
  }

  std::vector<uint8_t> bytes_;
  // Each slot and its target's position in the original buffer.
  std::vector<std::pair<size_t, size_t>> original_references_;
};

}  // namespace

std::vector<uint8_t> SerializePrefix(const FlatValue& root, std::span<const uint8_t> original) {
  return PrefixWriter().Write(root, original);
}

}  // namespace paddock::runner
