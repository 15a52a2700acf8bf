#include "agent/runner/core/value_comparison.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "agent/runner/core/value_file.h"

namespace paddock::runner {
namespace {

// Returns a key for each element of a tensor of map keys. Equal elements have equal keys.
std::vector<std::string> ListMapKeys(const Value& keys) {
  if (IsStringTensor(keys.spec)) return keys.strings;
  const size_t key_bytes = GetElementType(keys.spec).bytes;
  std::vector<std::string> listed;
  for (size_t offset = 0; offset < keys.data.size(); offset += key_bytes) {
    listed.emplace_back(reinterpret_cast<const char*>(&keys.data[offset]), key_bytes);
  }
  return listed;
}

std::vector<size_t> SortKeyIndices(const std::vector<std::string>& keys) {
  std::vector<size_t> indices(keys.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::sort(indices.begin(), indices.end(), [&](size_t a, size_t b) { return keys[a] < keys[b]; });
  return indices;
}

// Returns the rank-1 tensor whose element `to[i]` is `tensor`'s element `from[i]`.
Value PermuteElements(const Value& tensor, const std::vector<size_t>& from,
                      const std::vector<size_t>& to) {
  Value permuted = tensor;
  for (size_t i = 0; i < from.size(); ++i) {
    if (IsStringTensor(tensor.spec)) {
      permuted.strings.at(to[i]) = tensor.strings.at(from[i]);
    } else {
      const size_t bytes = GetElementType(tensor.spec).bytes;
      std::memcpy(&permuted.data.at(to[i] * bytes), &tensor.data.at(from[i] * bytes), bytes);
    }
  }
  return permuted;
}

class ValueComparison {
 public:
  explicit ValueComparison(const Tolerance& tolerance) : tolerance_(tolerance) {}

  void AddValue(const Value& actual, const StoredValue& expected) {
    const std::string& label = expected.header.spec.name;
    if (IsStringTensor(actual.spec)) {
      AddExactElements(actual.strings, ReadStoredStrings(actual.spec, expected));
    } else if (!IsContainer(actual.spec)) {
      AddAgreement(CompareTensors(TensorView(actual.spec, actual.data),
                                  ViewNpy(label, expected.bytes, actual.spec), tolerance_));
    } else if (const auto elements = ListStoredElements(actual.spec, expected);
               IsMap(actual.spec)) {
      AddMap(actual, *elements[0], *elements[1]);
    } else {
      CheckElementCount(actual.spec, actual.elements.size(), label, elements.size());
      for (size_t i = 0; i < elements.size(); ++i) AddValue(actual.elements[i], *elements[i]);
    }
  }

  Agreement GetAgreement() const {
    Agreement agreement = total_;
    // Remove the cosine, so that the lenient comparison of whole vectors cannot pass.
    if (has_exact_mismatch_) agreement.cosine.reset();
    return agreement;
  }

 private:
  static void CheckElementCount(const TensorSpec& spec, size_t actual_count,
                                const std::string& label, size_t expected_count) {
    if (actual_count == expected_count) return;
    throw std::runtime_error(label + " has " + std::to_string(expected_count) + " elements, but '" +
                             spec.name + "' (" + spec.type + ") has " +
                             std::to_string(actual_count) +
                             "; check that the file was computed from the same inputs");
  }

  // The order of a map's entries is not significant.
  void AddMap(const Value& actual, const StoredValue& keys, const StoredValue& values) {
    const std::vector<std::string> actual_keys = ListMapKeys(actual.elements.at(0));
    const std::vector<std::string> expected_keys =
        ListMapKeys(ConvertStoredValue(actual.elements[0].spec, keys));
    CheckElementCount(actual.spec, actual_keys.size(), keys.header.spec.name, expected_keys.size());
    const std::vector<size_t> from = SortKeyIndices(actual_keys);
    const std::vector<size_t> to = SortKeyIndices(expected_keys);
    AddExactElements(ListMapKeys(PermuteElements(actual.elements[0], from, to)), expected_keys);
    AddValue(PermuteElements(actual.elements.at(1), from, to), values);
  }

  void AddExactElements(const std::vector<std::string>& actual,
                        const std::vector<std::string>& expected) {
    total_.elements += actual.size();
    for (size_t i = 0; i < actual.size(); ++i) {
      if (actual[i] == expected.at(i)) continue;
      ++total_.mismatches;
      has_exact_mismatch_ = true;
    }
  }

  void AddAgreement(const Agreement& agreement) {
    total_.max_error = std::max(total_.max_error, agreement.max_error);
    total_.relative_error = std::max(total_.relative_error, agreement.relative_error);
    if (agreement.cosine) total_.cosine = std::min(*agreement.cosine, total_.cosine.value_or(1));
    total_.elements += agreement.elements;
    total_.mismatches += agreement.mismatches;
    total_.non_finite += agreement.non_finite;
  }

  Tolerance tolerance_;
  Agreement total_;
  bool has_exact_mismatch_ = false;
};

}  // namespace

Agreement CompareValueWithFile(const Value& actual, const InputFile& file,
                               const Tolerance& tolerance) {
  const std::string bytes = ReadFile(file);
  ValueComparison comparison(tolerance);
  comparison.AddValue(actual, ParseStoredValue(file.label, bytes));
  return comparison.GetAgreement();
}

}  // namespace paddock::runner
