#pragma once

#include <string_view>

#include "common/base/files.h"

namespace paddock {

// Whether `path` consists of file names joined by slashes, so that it stays inside any directory
// that it is appended to.
inline bool IsContainedRelativePath(std::string_view path) {
  for (size_t slash_index = path.find('/'); slash_index != std::string_view::npos;
       slash_index = path.find('/')) {
    if (!IsFileName(path.substr(0, slash_index))) return false;
    path.remove_prefix(slash_index + 1);
  }
  return IsFileName(path);
}

}  // namespace paddock
