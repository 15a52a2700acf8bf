#include "host/model/pte_reader.h"

#include <executorch/program_generated.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/base/pte_conventions.h"
#include "host/model/flat_buffer.h"
#include "host/model/graph_budget.h"

namespace paddock {
namespace {

namespace pte_schema = executorch_flatbuffer;

ModelTensor DescribePteValue(const pte_schema::EValue& value) {
  ModelTensor tensor{.has_rank = true};
  if (value.val_as_Int() != nullptr) tensor.type = "int64";
  if (value.val_as_Double() != nullptr) tensor.type = "float64";
  if (value.val_as_Bool() != nullptr) tensor.type = "bool";
  const pte_schema::Tensor* stored = value.val_as_Tensor();
  if (stored == nullptr) return tensor;
  tensor.type = pte::GetTypeName(static_cast<int>(stored->scalar_type()));
  tensor.shape.append_range(ListFlatVector(stored->sizes()));
  tensor.is_constant = stored->data_buffer_idx() > 0 && stored->allocation_info() == nullptr;
  // The file does not say which dimensions can vary.
  if (stored->shape_dynamism() != pte_schema::TensorShapeDynamism::STATIC) {
    tensor.upper_bounds = tensor.shape;
    std::ranges::fill(tensor.shape, kDynamicSize);
  }
  return tensor;
}

// Returns the indexes of the values in a list. In a list of optional tensors, -1 is None.
std::vector<int64_t> ListPteElements(const pte_schema::EValue& value) {
  std::vector<int64_t> elements;
  if (const auto* list = value.val_as_IntList()) {
    elements = ListFlatVector(list->items());
  } else if (const auto* tensors = value.val_as_TensorList()) {
    elements.append_range(ListFlatVector(tensors->items()));
  } else if (const auto* optionals = value.val_as_OptionalTensorList()) {
    elements.append_range(ListFlatVector(optionals->items()));
  }
  std::erase(elements, -1);
  return elements;
}

std::vector<const pte_schema::Instruction*> ListPteInstructions(
    const pte_schema::ExecutionPlan& plan) {
  const auto chains = ListFlatVector(plan.chains());
  std::vector<const pte_schema::Instruction*> instructions;
  for (const pte_schema::Chain* chain : chains) {
    instructions.append_range(ListFlatVector(chain->instructions()));
  }
  return instructions;
}

// Appends one method to a model. Each of its values becomes a tensor, even a scalar or a list.
class PteMethodReader {
 public:
  PteMethodReader(const pte_schema::ExecutionPlan& plan, ModelInfo& model, GraphBudget& budget)
      : plan_(plan),
        values_(ListFlatVector(plan.values())),
        first_tensor_index_(static_cast<int>(model.tensors.size())),
        model_(model),
        budget_(budget) {}

  absl::Status Read() {
    ASSIGN_OR_RETURN(graph_.inputs, FindTensors(ListFlatVector(plan_.inputs())));
    ASSIGN_OR_RETURN(graph_.outputs, FindTensors(ListFlatVector(plan_.outputs())));
    defined_tensors_.insert_range(graph_.inputs);
    RETURN_IF_ERROR(ReadValues());
    for (const pte_schema::Instruction* instruction : ListPteInstructions(plan_)) {
      RETURN_IF_ERROR(ReadInstruction(*instruction));
    }
    model_.signatures.push_back(BuildSignature());
    model_.graphs.push_back(std::move(graph_));
    return absl::OkStatus();
  }

 private:
  template <typename Index>
  absl::StatusOr<std::vector<int>> FindTensors(const std::vector<Index>& value_indexes) {
    RETURN_IF_ERROR(budget_.AddEntry(value_indexes.size() * sizeof(int)));
    std::vector<int> tensor_indexes;
    for (const Index index : value_indexes) {
      RETURN_IF_ERROR(CheckFlatIndex("value", index, values_.size()));
      tensor_indexes.push_back(first_tensor_index_ + static_cast<int>(index));
    }
    return tensor_indexes;
  }

  const pte_schema::EValue& GetValue(int tensor_index) const {
    return *values_[tensor_index - first_tensor_index_];
  }

  absl::Status ReadValues() {
    for (const pte_schema::EValue* value : values_) {
      const int tensor_index = static_cast<int>(model_.tensors.size());
      const ModelTensor& tensor = model_.tensors.emplace_back(DescribePteValue(*value));
      RETURN_IF_ERROR(budget_.AddEntry(2 * tensor.shape.size() * sizeof(int64_t)));
      const pte_schema::Tensor* stored = value->val_as_Tensor();
      if (stored != nullptr && std::ranges::any_of(ListFlatVector(stored->sizes()),
                                                   [](int32_t size) { return size < 0; })) {
        return absl::InvalidArgumentError("a tensor has a negative size");
      }
      if (tensor.is_constant) defined_tensors_.insert(tensor_index);
      if (const std::vector<int64_t> elements = ListPteElements(*value); !elements.empty()) {
        ASSIGN_OR_RETURN(std::vector<int> inputs, FindTensors(elements));
        graph_.nodes.push_back(
            {.operation = "pte::list", .inputs = std::move(inputs), .outputs = {tensor_index}});
      }
    }
    return absl::OkStatus();
  }

  // The last argument is the return value.
  absl::Status ReadKernelCall(const pte_schema::KernelCall& call, ModelNode& node) {
    const auto* operators = plan_.operators();
    RETURN_IF_ERROR(
        CheckFlatIndex("operator", call.op_index(), operators == nullptr ? 0 : operators->size()));
    node.operation = flatbuffers::GetString(operators->Get(call.op_index())->name());
    ASSIGN_OR_RETURN(node.inputs, FindTensors(ListFlatVector(call.args())));
    if (node.inputs.empty()) return absl::OkStatus();
    const int result = node.inputs.back();
    node.inputs.pop_back();
    ASSIGN_OR_RETURN(node.outputs, FindTensors(ListPteElements(GetValue(result))));
    if (node.outputs.empty()) node.outputs = {result};
    return absl::OkStatus();
  }

  // The arguments are the inputs followed by the outputs. An argument is an output if no earlier
  // instruction has written it.
  absl::Status ReadDelegateCall(const pte_schema::DelegateCall& call, ModelNode& node) {
    node.operation = "pte::delegate";
    ASSIGN_OR_RETURN(const std::vector<int> arguments, FindTensors(ListFlatVector(call.args())));
    for (const int argument : arguments) {
      (defined_tensors_.contains(argument) ? node.inputs : node.outputs).push_back(argument);
    }
    return absl::OkStatus();
  }

  absl::Status ReadInstruction(const pte_schema::Instruction& instruction) {
    ModelNode node;
    if (const auto* kernel = instruction.instr_args_as_KernelCall()) {
      RETURN_IF_ERROR(ReadKernelCall(*kernel, node));
    } else if (const auto* delegate = instruction.instr_args_as_DelegateCall()) {
      RETURN_IF_ERROR(ReadDelegateCall(*delegate, node));
    } else if (const auto* move = instruction.instr_args_as_MoveCall()) {
      node.operation = "pte::move";
      ASSIGN_OR_RETURN(node.inputs, FindTensors(std::vector{move->move_from()}));
      ASSIGN_OR_RETURN(node.outputs, FindTensors(std::vector{move->move_to()}));
    } else if (const auto* jump = instruction.instr_args_as_JumpFalseCall()) {
      node.operation = "pte::jump_if_false";
      ASSIGN_OR_RETURN(node.inputs, FindTensors(std::vector{jump->cond_value_index()}));
    } else {
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(budget_.AddEntry(node.operation.size()));
    defined_tensors_.insert_range(node.outputs);
    graph_.nodes.push_back(std::move(node));
    return absl::OkStatus();
  }

  // Like the runner, omits non-tensor inputs, because their values are fixed at export.
  ModelSignature BuildSignature() const {
    ModelSignature signature{.name = flatbuffers::GetString(plan_.name()),
                             .graph_index = static_cast<int>(model_.graphs.size())};
    std::set<int> used_tensors;
    for (const ModelNode& node : graph_.nodes) used_tensors.insert_range(node.inputs);
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      const int tensor_index = graph_.inputs[i];
      const pte_schema::EValue& value = GetValue(tensor_index);
      if (value.val_as_Tensor() != nullptr) {
        signature.inputs.push_back({pte::FormatInputName(i), tensor_index});
      } else if (value.val_as_Null() != nullptr && used_tensors.contains(tensor_index)) {
        // An operator would receive None, and abort or use a default such as the whole length.
        signature.problem = fmt::format(
            "input '{}' was exported as a dynamic integer, which ExecuTorch cannot set: export it "
            "as a tensor or as a constant",
            pte::FormatInputName(i));
      }
    }
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      if (model_.tensors[graph_.outputs[i]].type.empty()) continue;
      signature.outputs.push_back({pte::FormatOutputName(i), graph_.outputs[i]});
    }
    return signature;
  }

  const pte_schema::ExecutionPlan& plan_;
  const std::vector<const pte_schema::EValue*> values_;
  const int first_tensor_index_;
  ModelInfo& model_;
  GraphBudget& budget_;
  ModelGraph graph_;
  std::set<int> defined_tensors_;
};

// The weights follow the FlatBuffer in segments, whose base offset is in an extended header.
absl::Status CheckPteSegments(const pte_schema::Program& program, std::string_view bytes) {
  constexpr size_t kBaseOffsetPosition = 24;
  if (bytes.size() < kBaseOffsetPosition + sizeof(uint64_t) || bytes.substr(8, 2) != "eh") {
    return absl::OkStatus();
  }
  const auto base_offset = flatbuffers::ReadScalar<uint64_t>(&bytes[kBaseOffsetPosition]);
  const uint64_t available_bytes = bytes.size() - std::min<uint64_t>(base_offset, bytes.size());
  for (const pte_schema::DataSegment* segment : ListFlatVector(program.segments())) {
    if (segment->size() == 0 || (segment->offset() <= available_bytes &&
                                 segment->size() <= available_bytes - segment->offset())) {
      continue;
    }
    return absl::InvalidArgumentError(
        fmt::format("it has {} bytes, but refers to {} bytes of weights at offset {}", bytes.size(),
                    segment->size(), base_offset + segment->offset()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ModelInfo> ParsePteModel(std::string_view bytes) {
  RETURN_IF_ERROR(VerifyFlatBuffer(bytes, pte_schema::VerifyProgramBuffer));
  const pte_schema::Program& program = *pte_schema::GetProgram(bytes.data());
  RETURN_IF_ERROR(CheckPteSegments(program, bytes));
  GraphBudget budget;
  std::vector<pte::MethodSummary> methods;
  std::map<std::string, const pte_schema::ExecutionPlan*> plans_by_name;
  for (const pte_schema::ExecutionPlan* plan : ListFlatVector(program.execution_plan())) {
    const std::string name = flatbuffers::GetString(plan->name());
    RETURN_IF_ERROR(budget.AddEntry(name.size()));
    const bool has_inputs = plan->inputs() != nullptr && plan->inputs()->size() > 0;
    methods.push_back({name, !has_inputs && ListPteInstructions(*plan).empty()});
    plans_by_name.emplace(name, plan);
  }
  ModelInfo model;
  for (const std::string& name : pte::ListSignatures(methods)) {
    RETURN_IF_ERROR(PteMethodReader(*plans_by_name.at(name), model, budget).Read());
  }
  return model;
}

}  // namespace paddock
