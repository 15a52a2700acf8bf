#include "agent/runner/litert/litert_abi.h"

#include <stdexcept>
#include <string>

#include "agent/runner/litert/litert_api.h"

namespace paddock::runner::litert {

SharedLibrary OpenCompatibleLibrary(const RuntimeLibrary& runtime_library) {
  constexpr const char* kGetAbiVersion = "LiteRtGetRuntimeAbiVersion";  // Added in 2.4.
  // Added in 2.1.6, the release in which LiteRtCreateModelFromBuffer gained a parameter.
  constexpr const char* kMinVersionSymbol = "LiteRtCreateModelFromFd";

  SharedLibrary library(runtime_library.path);
  const std::string name =
      runtime_library.version == "unknown" ? "this LiteRT" : "LiteRT " + runtime_library.version;
  if (library.Has(kGetAbiVersion)) {
    const char* abi_version = "";
    CheckStatus(library.Find<Status(const char**)>(kGetAbiVersion)(&abi_version));
    if (!std::string(abi_version).starts_with("1.")) {
      throw std::runtime_error(name + " has ABI version " + abi_version +
                               ", and the runner supports only 1.x; use LiteRT 2.1.6 to 2.5, or "
                               "upgrade Paddock");
    }
  } else if (library.Has("LiteRtCreateEnvironment") && !library.Has(kMinVersionSymbol)) {
    throw std::runtime_error(name +
                             " is older than 2.1.6 and has an incompatible ABI; use 2.1.6 or "
                             "later, or --runtime tflite");
  }
  return library;
}

}  // namespace paddock::runner::litert
