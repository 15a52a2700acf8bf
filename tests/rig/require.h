#pragma once

#include <cstdio>
#include <cstdlib>

namespace paddock::rig {

// The rig fails closed: a failed step exits the process, so adbd never runs partially isolated.
inline void Require(bool succeeded, const char* step) {
  if (succeeded) return;
  std::perror(step);
  std::_Exit(1);
}

}  // namespace paddock::rig
