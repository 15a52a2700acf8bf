#pragma once

#include <map>
#include <string>

#include "agent/runner/core/runtime.h"
#include "agent/runner/litert/litert_api.h"

// In this file, the parameter `hardware` is one of the k...Accelerator bits.
namespace paddock::runner::litert {

// Maps the name of each LiteRT options section to its TOML text.
using Sections = std::map<std::string, std::string>;

// Throws Unsupported for an accelerator that LiteRT does not have.
int SelectHardware(const Accelerator& accelerator);
std::string GetHardwareName(int hardware);

// Throws Unsupported if no accelerator for the hardware could be loaded.
OwnedHandle CreateEnvironment(const Api& api, int hardware, const LoadOptions& load);

// Throws for an option that LiteRT would ignore.
Sections BuildOptionSections(int hardware, const LoadOptions& load);

// Returns the value of the GPU's `precision` option, or "" if it is not set.
std::string GetRequestedPrecision(const Accelerator& accelerator);

}  // namespace paddock::runner::litert
