// Readers of /proc. Any process can exit between two calls.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace paddock {

struct TaskStat {
  std::string name;
  bool exited = false;
  bool is_runnable = false;  // running, or waiting for a CPU
  pid_t parent = 0;
  double cpu_ticks = 0;  // includes its reaped children
  uint32_t cpu = 0;      // the CPU on which it last ran
};

std::optional<TaskStat> ParseTaskStat(std::string_view line);
std::optional<TaskStat> ReadTaskStat(pid_t process, pid_t thread);

// Returns the CPU time of all threads in units of 10 ms, or 0 if the process has been reaped.
double ReadCpuTicks(pid_t process);

std::vector<pid_t> ListProcesses();
std::vector<pid_t> ListThreads(pid_t process);

// Whether the process started with this NAME=VALUE in its environment.
bool HasEnvironmentEntry(pid_t process, const std::string& entry);

// Returns the peak resident set size (VmHWM) of a running process.
std::optional<uint64_t> ReadPeakResidentKib(pid_t process);

}  // namespace paddock
