#include "agent/runner/core/runner_main.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "agent/runner/core/session.h"

namespace paddock::runner {
namespace {

constexpr int kSocketFd = 3;

std::string JoinRuntimeNames(std::span<const NamedRuntimeFactory> factories, const char* separator,
                             const char* last_separator) {
  std::string names;
  for (size_t i = 0; i < factories.size(); ++i) {
    if (i > 0) names += i + 1 == factories.size() ? last_separator : separator;
    names += factories[i].name;
  }
  return names;
}

std::unique_ptr<Runtime> OpenRuntime(std::span<const NamedRuntimeFactory> factories,
                                     const std::string& name, const RuntimeLibrary& library) {
  for (const NamedRuntimeFactory& factory : factories) {
    if (name == factory.name) return factory.open(library);
  }
  throw std::runtime_error("unknown runtime '" + name + "'; use " +
                           JoinRuntimeNames(factories, ", ", " or "));
}

}  // namespace

int RunMain(std::span<const NamedRuntimeFactory> factories, const std::vector<std::string>& args) {
  struct stat status{};
  if (args.size() < 3 || args.size() > 4 || fstat(kSocketFd, &status) != 0 ||
      !S_ISSOCK(status.st_mode)) {
    (void)std::fprintf(stderr,
                       "usage: paddock-runner %s LIBRARY [VERSION]\n"
                       "The agent starts this program with a socket on descriptor 3; see "
                       "docs/runner-protocol.md.\n",
                       JoinRuntimeNames(factories, "|", "|").c_str());
    return 2;
  }
  fcntl(kSocketFd, F_SETFD, FD_CLOEXEC);
  const RuntimeLibrary library{args[2], args.size() > 3 ? args[3] : "unknown"};
  ServeRequests(kSocketFd, [&] { return OpenRuntime(factories, args[1], library); });
  return 0;
}

}  // namespace paddock::runner
