// The parts of the daemon-agent protocol that proto/agent.proto does not define.
#pragma once

#include <cstdint>
#include <string_view>

namespace paddock {

inline constexpr uint32_t kAgentProtocol = 3;

// The abstract socket of an agent that is reached through adb.
inline constexpr std::string_view kAgentSocketName = "paddock-agent";

// A starting agent prints this line when the socket is listening. The listener is either that agent
// or one that was already running.
inline constexpr std::string_view kAgentReadyLine = "paddock-agent: ready";

// The ABI that this program was built for.
#if defined(__aarch64__)
inline constexpr const char* kBuildAbi = "arm64";
#elif defined(__arm__)
inline constexpr const char* kBuildAbi = "armv7";
#else
inline constexpr const char* kBuildAbi = "x86_64";
#endif

}  // namespace paddock
