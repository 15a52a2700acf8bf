#include "agent/runner/tflite/tflite_reachability.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "agent/runner/tflite/flatbuffer_reader.h"
#include "agent/runner/tflite/tflite_schema.h"

namespace paddock::runner {
namespace {

// A field of an operator's options that holds a subgraph index, or a vector of them.
struct SubgraphReference {
  size_t union_field_number;
  uint8_t options_type;
  size_t field_number;
  bool is_vector = false;
};

constexpr std::array<SubgraphReference, 15> kSubgraphReferences = {{
    {schema::kOperatorOptions, 16, 0},         // CALL
    {schema::kOperatorOptions, 92, 0},         // IF: then
    {schema::kOperatorOptions, 92, 1},         // IF: else
    {schema::kOperatorOptions, 93, 0},         // WHILE: condition
    {schema::kOperatorOptions, 93, 1},         // WHILE: body
    {schema::kOperatorOptions, 103, 0},        // CALL_ONCE
    {schema::kOperatorOptions2, 5, 4, true},   // STABLEHLO_CUSTOM_CALL
    {schema::kOperatorOptions2, 6, 1},         // STABLEHLO_REDUCE
    {schema::kOperatorOptions2, 7, 6},         // STABLEHLO_SCATTER
    {schema::kOperatorOptions2, 13, 5},        // STABLEHLO_REDUCE_WINDOW
    {schema::kOperatorOptions2, 14, 2},        // STABLEHLO_SORT
    {schema::kOperatorOptions2, 15, 0},        // STABLEHLO_WHILE: condition
    {schema::kOperatorOptions2, 15, 1},        // STABLEHLO_WHILE: body
    {schema::kOperatorOptions2, 21, 1},        // STABLEHLO_COMPOSITE
    {schema::kOperatorOptions2, 23, 0, true},  // STABLEHLO_CASE
}};

// The schema adds new options only to the second union.
constexpr uint8_t kMaxKnownOptions2Type = 23;

// A union's type is the field before its value.
uint8_t ReadOptionsType(FlatbufferReader& buffer, size_t op, size_t union_field_number) {
  return buffer.ReadField<uint8_t>(op, union_field_number - 1);
}

void AppendInvokedSubgraphs(FlatbufferReader& buffer, size_t op, std::vector<size_t>& indexes) {
  for (const size_t union_field_number : {schema::kOperatorOptions, schema::kOperatorOptions2}) {
    const size_t field = buffer.FindField(op, union_field_number);
    if (field == 0) continue;
    const size_t options = buffer.FollowOffset(field);
    const uint8_t type = ReadOptionsType(buffer, op, union_field_number);
    for (const SubgraphReference& reference : kSubgraphReferences) {
      if (reference.union_field_number != union_field_number || reference.options_type != type) {
        continue;
      }
      if (!reference.is_vector) {
        indexes.push_back(buffer.ReadField<uint32_t>(options, reference.field_number));
        continue;
      }
      for (const size_t element : buffer.ListElements(options, reference.field_number)) {
        indexes.push_back(buffer.Read<uint32_t>(element));
      }
    }
  }
}

bool HasDispatchOperator(FlatbufferReader& buffer) {
  const std::vector<size_t> codes =
      buffer.ListTables(buffer.FindRoot(), schema::kModelOperatorCodes);
  return std::any_of(codes.begin(), codes.end(), [&](size_t code) {
    return buffer.ReadString(code, schema::kOperatorCodeCustom) == "DISPATCH_OP";
  });
}

}  // namespace

Reachability AnalyzeReachability(std::span<const uint8_t> model, size_t subgraph_index) try {
  FlatbufferReader buffer(model);
  const size_t root = buffer.FindRoot();
  const std::vector<size_t> subgraphs = buffer.ListTables(root, schema::kModelSubgraphs);
  Reachability result;
  result.is_prunable =
      buffer.CountFields(root) <= schema::kModelFieldCount && !HasDispatchOperator(buffer);
  std::vector<bool> is_reachable(subgraphs.size());
  for (std::vector<size_t> pending = {subgraph_index}; !pending.empty();) {
    const size_t index = pending.back();
    pending.pop_back();
    if (index >= subgraphs.size() || is_reachable[index]) continue;
    is_reachable[index] = true;
    for (const size_t op : buffer.ListTables(subgraphs[index], schema::kSubgraphOperators)) {
      ++result.reachable_node_count;
      if (ReadOptionsType(buffer, op, schema::kOperatorOptions2) > kMaxKnownOptions2Type) {
        result.is_prunable = false;
      }
      AppendInvokedSubgraphs(buffer, op, pending);
    }
  }
  for (size_t i = 0; i < subgraphs.size(); ++i) {
    if (!is_reachable[i]) result.unreachable_subgraphs.push_back(i);
  }
  return result;
} catch (const std::out_of_range&) {
  return {};
}

int64_t ComputeMinDelegatedNodes(int64_t reachable_node_count, int64_t undelegated_node_count) {
  return std::max<int64_t>(reachable_node_count - undelegated_node_count, 0);
}

}  // namespace paddock::runner
