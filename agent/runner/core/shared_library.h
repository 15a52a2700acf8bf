#pragma once

#include <dlfcn.h>

#include <memory>
#include <stdexcept>
#include <string>

// Resolves `function` in a SharedLibrary, with the signature that the library's header declares.
#define PADDOCK_FIND_FUNCTION(library, function) (library).Find<decltype(function)>(#function)

namespace paddock::runner {

// Reported in each result, because Android apps do not ship the glibc build of a runtime. The
// platform is detected at run time, since the same object files are linked for both C libraries.
inline const char* const kPlatform =
    dlsym(RTLD_DEFAULT, "__libc_init") != nullptr ? "Android" : "Linux glibc";

// Owns an object of a C API.
template <typename Object>
using OwnedPointer = std::unique_ptr<Object, void (*)(Object*)>;
using OwnedHandle = OwnedPointer<void>;

// A library that stays loaded until exit, since a runtime's threads may outlive its objects.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& path)
      : path_(path), handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): dlerror's state is thread-local.
      throw std::runtime_error("cannot load the runtime's library: " + std::string(dlerror()));
    }
  }

  bool Has(const char* name) const { return dlsym(handle_, name) != nullptr; }

  // Throws if the library does not export `name`.
  template <typename Function>
  Function* Find(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) {
      throw std::runtime_error(path_ + " has no " + name +
                               " symbol; it is a different runtime or an unsupported version");
    }
    return reinterpret_cast<Function*>(address);
  }

 private:
  std::string path_;
  void* handle_;
};

}  // namespace paddock::runner
