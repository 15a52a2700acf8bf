// What the operators of each model format do with the values of their operands.
#pragma once

#include <vector>

#include "host/model/model_info.h"

namespace paddock {

enum class OperandRole {
  kComputed,  // the outputs depend on the values
  kCopied,    // the outputs hold the same values, possibly rearranged or cast
  kIgnored,   // the values may affect a shape, but not enough to reject a generated input
  kPositive,  // a divisor, or the argument of a logarithm or a root
  // Indexes one axis of a kTable operand; the nth kIndex operand indexes the nth kTable operand.
  kIndex,
  kCoordinate,  // like kIndex, but along several axes
  kTable,       // like kCopied
  kFilter,      // the values select how many elements the output has
  // The values determine how much work is done.
  kShape,
  kLength,
  kLoopCount,
  kBranch,
};

// Returns one role for each of `node.inputs`. The operands of an unknown operator are kComputed.
std::vector<OperandRole> GetOperandRoles(const ModelNode& node);

}  // namespace paddock
