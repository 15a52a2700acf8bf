#pragma once

#include <string>
#include <string_view>

#include "agent/runner/core/preprocess.h"
#include "agent/runner/core/tensor.h"

namespace paddock::runner {

// Decodes a PNG, JPEG or BMP file, in its EXIF orientation, into every batch entry of a tensor.
// Throws if the file is corrupt or too large, or if `preprocess` does not determine the layout and
// the scaling.
void DecodeImage(const std::string& label, std::string_view bytes, const Preprocess& preprocess,
                 const TensorSpec& spec, std::span<std::byte> data);

}  // namespace paddock::runner
