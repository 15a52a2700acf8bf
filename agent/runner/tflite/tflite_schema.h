// Field numbers of the .tflite schema.
#pragma once

#include <cstddef>

namespace paddock::runner::schema {

inline constexpr size_t kModelVersion = 0;
inline constexpr size_t kModelOperatorCodes = 1;
inline constexpr size_t kModelSubgraphs = 2;
inline constexpr size_t kModelBuffers = 4;
inline constexpr size_t kModelSignatures = 7;
inline constexpr size_t kModelFieldCount = 10;

inline constexpr size_t kOperatorCodeLegacyBuiltin = 0;
inline constexpr size_t kOperatorCodeCustom = 1;
inline constexpr size_t kOperatorCodeBuiltin = 3;

inline constexpr size_t kBufferFileOffset = 1;

inline constexpr size_t kSignatureInputs = 0;
inline constexpr size_t kSignatureOutputs = 1;
inline constexpr size_t kSignatureKey = 2;
inline constexpr size_t kSignatureSubgraph = 4;

inline constexpr size_t kTensorMapName = 0;
inline constexpr size_t kTensorMapIndex = 1;

inline constexpr size_t kSubgraphTensors = 0;
inline constexpr size_t kSubgraphInputs = 1;
inline constexpr size_t kSubgraphOutputs = 2;
inline constexpr size_t kSubgraphOperators = 3;
inline constexpr size_t kSubgraphDebugIndex = 5;
inline constexpr size_t kSubgraphFieldCount = 6;

inline constexpr size_t kOperatorCodeIndex = 0;
inline constexpr size_t kOperatorInputs = 1;
inline constexpr size_t kOperatorOutputs = 2;
inline constexpr size_t kOperatorOptions = 4;
inline constexpr size_t kOperatorMutatingInputs = 7;
inline constexpr size_t kOperatorIntermediates = 8;
inline constexpr size_t kOperatorOptionsFileOffset = 9;
inline constexpr size_t kOperatorOptions2 = 12;

inline constexpr size_t kTensorShape = 0;
inline constexpr size_t kTensorType = 1;
inline constexpr size_t kTensorName = 3;
inline constexpr size_t kTensorQuantization = 4;
inline constexpr size_t kTensorIsVariable = 5;
inline constexpr size_t kTensorShapeSignature = 7;
inline constexpr size_t kTensorHasRank = 8;
inline constexpr size_t kTensorVariantTensors = 9;

}  // namespace paddock::runner::schema
