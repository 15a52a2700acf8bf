// Formats a case's dimensions, shapes and values. Only for display.
#pragma once

#include <string>

#include "host/domain/case_key.h"

namespace paddock {

// Up to this many shapes are listed one by one.
inline constexpr int kMaxListedShapes = 3;

// "batch_size=2 sequence_length=128"
std::string FormatDimensions(const DimensionList& dims);

// Like FormatShapes, but groups a long list: "1x8 (2 inputs) and 1x3x16x64 (60 inputs)".
std::string FormatShapesBriefly(const ShapeList& shapes);

// "sr=16000 ids=1,0,20,0...(45 values, 3fa2c1)". The digest distinguishes abbreviated lists.
std::string FormatInputValues(const google::protobuf::RepeatedPtrField<InputValue>& values);

}  // namespace paddock
