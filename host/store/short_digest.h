// Database indexes contain short digests instead of long text.
#pragma once

#include <string>

#include "common/base/sha256.h"

namespace paddock {

// Returns the first 24 hexadecimal digits of the SHA-256 of `text`.
inline std::string ComputeShortDigest(const std::string& text) {
  return ComputeSha256(text).substr(0, 24);
}

}  // namespace paddock
