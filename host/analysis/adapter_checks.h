#pragma once

#include "proto/result.pb.h"

namespace paddock {

// If the adapter (the GPU or NPU) is emulated on the CPU, adds a SOFTWARE_RENDERER finding and
// marks the adapter's rows in the profile.
void CheckAdapter(Result* result);

}  // namespace paddock
