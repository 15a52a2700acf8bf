#include "host/model/element_type.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace paddock {
namespace {

template <typename Element>
std::vector<double> DecodeConstantElements(std::string_view data) {
  std::vector<double> values;
  if (data.size() > kMaxConstantValues * sizeof(Element)) return values;
  for (; data.size() >= sizeof(Element); data.remove_prefix(sizeof(Element))) {
    Element element{};
    data.copy(reinterpret_cast<char*>(&element), sizeof(element));
    values.push_back(static_cast<double>(element));
  }
  return values;
}

}  // namespace

const NumericType* FindNumericType(std::string_view name) {
  using enum NumericType::Kind;
  static constexpr auto kTypes = std::to_array<NumericType>({
      {"float16", kFloat, 2},
      {"bfloat16", kFloat, 2},
      {"float32", kFloat, 4},
      {"float64", kFloat, 8},
      {"int8", kSigned, 1},
      {"int16", kSigned, 2},
      {"int32", kSigned, 4},
      {"int64", kSigned, 8},
      {"uint8", kUnsigned, 1},
      {"uint16", kUnsigned, 2},
      {"uint32", kUnsigned, 4},
      {"uint64", kUnsigned, 8},
      {"bool", kBool, 1},
  });
  const auto found = std::ranges::find(kTypes, name, &NumericType::name);
  return found == kTypes.end() ? nullptr : &*found;
}

std::vector<double> DecodeSmallConstant(std::string_view type, std::string_view data) {
  if (type == "float32") return DecodeConstantElements<float>(data);
  if (type == "float64") return DecodeConstantElements<double>(data);
  if (type == "int32") return DecodeConstantElements<int32_t>(data);
  if (type == "int64") return DecodeConstantElements<int64_t>(data);
  return {};
}

}  // namespace paddock
