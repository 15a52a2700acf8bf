// Preloaded into adbd: fills libbase's in-process property map from /rig/properties, and makes adbd
// serve the listener that it inherits in place of every interface.
#include <dlfcn.h>

#include <cstdlib>
#include <fstream>
#include <string>

#include "tests/rig/require.h"

namespace paddock::rig {
namespace {

using PropertySetter = int (*)(const char* name, const char* value);

PropertySetter FindPropertySetter() {
  void* libbase = dlopen("libbase.so.0", RTLD_NOW);  // runs libbase's own initialisers first
  Require(libbase != nullptr, "properties: libbase");
  void* setter = dlsym(libbase, "__system_property_set");
  if (setter == nullptr) setter = dlsym(libbase, "_Z21__system_property_setPKcS0_");
  Require(setter != nullptr, "properties: __system_property_set");
  return reinterpret_cast<PropertySetter>(setter);
}

[[gnu::constructor]] void LoadProperties() {
  const PropertySetter set_property = FindPropertySetter();
  std::ifstream file("/rig/properties");
  Require(file.is_open(), "/rig/properties");
  for (std::string name, value; std::getline(file, name, '=') && std::getline(file, value);) {
    set_property(name.c_str(), value.c_str());
  }
  // Last, so that no captured property overrides it.
  Require(set_property("service.adb.listen_addrs", "acceptfd:3") == 0, "properties: listener");
  // adbd's children must not inherit these.
  unsetenv("LD_PRELOAD");
  unsetenv("LD_LIBRARY_PATH");
}

}  // namespace
}  // namespace paddock::rig
