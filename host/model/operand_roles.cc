#include "host/model/operand_roles.h"

#include <absl/strings/str_split.h>

#include <string>
#include <unordered_map>

namespace paddock {
namespace {

struct OperatorRoles {
  const char* operations;  // separated by spaces; TensorFlow Lite's names are in upper case
  std::vector<OperandRole> leading_roles;
  OperandRole remaining_role = OperandRole::kComputed;
};

std::vector<OperatorRoles> ListOperatorRoles() {
  using enum OperandRole;
  return {
      {"Cast Identity Flatten Transpose Concat DequantizeLinear CAST CONCATENATION PACK UNPACK "
       "SQUEEZE DEQUANTIZE",
       {},
       kCopied},
      {"CastLike", {kCopied, kIgnored}},
      {"Shape Size SequenceLength EyeLike RandomNormalLike RandomUniformLike SHAPE RANK ZEROS_LIKE",
       {},
       kIgnored},
      {"Reshape Expand Tile Squeeze Unsqueeze Split SplitToSequence Slice CenterCropPad RESHAPE "
       "BROADCAST_TO TILE EXPAND_DIMS SLICE STRIDED_SLICE SPLIT_V TRANSPOSE MIRROR_PAD "
       "SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND",
       {kCopied},
       kShape},
      {"DynamicSlice", {kCopied}, kShape},
      {"CropAndResize", {kComputed, kComputed, kComputed, kShape}},
      {"MaxRoiPool", {kComputed, kLength}},
      {"SPLIT", {kShape, kCopied}},
      {"Pad PAD PADV2", {kComputed, kShape, kComputed, kShape}},
      {"ConstantOfShape FILL RANDOM_UNIFORM RANDOM_STANDARD_NORMAL TRANSPOSE_CONV "
       "CONV_3D_TRANSPOSE",
       {kShape}},
      {"Resize", {kComputed, kComputed, kShape, kShape}},
      {"Upsample Col2Im AffineGrid CumSum ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd "
       "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare RESIZE_BILINEAR "
       "RESIZE_NEAREST_NEIGHBOR SUM MEAN REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL "
       "ARG_MAX ARG_MIN CUMSUM",
       {kComputed},
       kShape},
      {"OneHot ONE_HOT SPARSE_TO_DENSE", {kComputed, kShape}},
      {"MaxUnpool UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN "
       "UNSORTED_SEGMENT_PROD",
       {kComputed, kComputed, kShape}},
      {"SCATTER_ND", {kCoordinate, kComputed, kShape}},
      {"Range HannWindow HammingWindow BlackmanWindow RANGE", {}, kLength},
      {"TopK DFT ReverseSequence TOPK_V2 RFFT2D REVERSE_SEQUENCE MULTINOMIAL SEGMENT_SUM",
       {kComputed},
       kLength},
      {"STFT", {kComputed, kLength, kComputed, kLength}},
      {"MelWeightMatrix", {kLength, kLength}},
      {"LSTM GRU RNN DynamicQuantizeLSTM", {kComputed, kComputed, kComputed, kComputed, kLength}},
      {"GroupQueryAttention",
       {kComputed, kComputed, kComputed, kComputed, kComputed, kLength, kLength}},
      {"Attention", {kComputed, kComputed, kComputed, kComputed, kComputed, kComputed, kLength}},
      {"BeamSearch WhisperBeamSearch", {kComputed, kLength, kLength, kLength, kLength}},
      {"GreedySearch Sampling", {kComputed, kLength, kLength}},
      // A detector's boxes and scores depend on every input, so they are kIgnored.
      {"NonMaxSuppression NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5",
       {kIgnored, kIgnored},
       kLength},
      {"NonZero Unique WHERE UNIQUE", {kFilter}},
      {"Compress", {kCopied, kFilter}},
      {"If IF", {kBranch}},
      {"Loop", {kLoopCount, kLoopCount}},
      {"Dropout", {kComputed, kComputed, kBranch}},
      {"Div Mod DIV FLOOR_DIV FLOOR_MOD", {kComputed, kPositive}},
      {"Reciprocal Log Sqrt LOG SQRT RSQRT", {kPositive}},
      {"Gather GatherElements GatherBlockQuantized Scatter ScatterElements GATHER",
       {kTable, kIndex}},
      {"EMBEDDING_LOOKUP", {kIndex, kTable}},
      {"EmbedLayerNormalization QEmbedLayerNormalization",
       {kIndex, kIndex, kTable, kComputed, kTable}},
      {"GatherND ScatterND GATHER_ND", {kTable, kCoordinate}},
      // ExecuTorch. The "pte::" operations are the reader's names for lists and instructions.
      {"pte::list pte::move aten::_to_copy aten::view_copy aten::squeeze_copy aten::unsqueeze_copy "
       "executorch_prim::et_view dim_order_ops::_to_dim_order_copy",
       {},
       kCopied},
      {"aten::sym_size aten::sym_numel", {}, kIgnored},
      // A tensor's value can become a size or an index only through Tensor.item().
      {"aten::_local_scalar_dense", {kLength}},
      {"pte::jump_if_false", {kBranch}},
      {"aten::nonzero", {kFilter}},
      {"aten::masked_select", {kCopied, kFilter}},
      {"aten::div aten::floor_divide aten::fmod aten::remainder", {kComputed, kPositive}},
      {"aten::embedding", {kTable, kIndex}},
      {"aten::index", {kTable, kCoordinate}},
  };
}

}  // namespace

std::vector<OperandRole> GetOperandRoles(const ModelNode& node) {
  static const auto roles_by_operation = [] {
    std::unordered_map<std::string, OperatorRoles> table;
    for (const OperatorRoles& row : ListOperatorRoles()) {
      for (const absl::string_view operation : absl::StrSplit(row.operations, ' ')) {
        table.emplace(std::string(operation), row);
      }
    }
    return table;
  }();
  std::vector<OperandRole> roles;
  OperandRole remaining_role = OperandRole::kComputed;
  if (const auto row = roles_by_operation.find(node.operation); row != roles_by_operation.end()) {
    roles = row->second.leading_roles;
    remaining_role = row->second.remaining_role;
  }
  roles.resize(node.inputs.size(), remaining_role);
  // In opset 10, the second operand of Resize is the scales. In later versions, it is a region of
  // interest.
  if (node.operation == "Resize" && roles.size() == 2) roles[1] = OperandRole::kShape;
  // Without a positive sampling_ratio, the number of samples is proportional to each box's area.
  if (node.operation == "RoiAlign" && roles.size() > 1) {
    const auto ratio = node.integer_attributes.find("sampling_ratio");
    if (ratio == node.integer_attributes.end() || ratio->second.front() <= 0) {
      roles[1] = OperandRole::kLength;
    }
  }
  return roles;
}

}  // namespace paddock
