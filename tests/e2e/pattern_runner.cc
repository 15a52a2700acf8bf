// A runner that implements only the required part of the runner protocol. Its model is a text file
// of iteration times in microseconds, repeated cyclically from a random index. Each time is CPU
// time, so that preemption delays an iteration as it would a real one. With the suffix "s" the
// iteration sleeps instead, and with "t" it uses that time in each of two threads.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace {

struct Step {
  int64_t duration_ns = 0;
  char suffix = 0;
};

int64_t GetTimeNs(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

void ConsumeCpuTime(int64_t duration_ns) {
  const int64_t end_ns = GetTimeNs(CLOCK_THREAD_CPUTIME_ID) + duration_ns;
  while (GetTimeNs(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
  }
}

void RunStep(const Step& step) {
  if (step.suffix == 's') {
    std::this_thread::sleep_for(std::chrono::nanoseconds(step.duration_ns));
  } else if (step.suffix == 't') {
    const std::jthread worker(ConsumeCpuTime, step.duration_ns);
    ConsumeCpuTime(step.duration_ns);
  } else {
    ConsumeCpuTime(step.duration_ns);
  }
}

// The text after `key`, up to the next quote.
std::string FindValue(const std::string& request, const std::string& key) {
  const size_t key_index = request.find(key);
  if (key_index == std::string::npos) return "0";
  const size_t start = key_index + key.size();
  return request.substr(start, request.find('"', start) - start);
}

std::string FormatArray(const std::vector<int64_t>& values) {
  std::string text;
  for (const int64_t value : values) text += (text.empty() ? "[" : ",") + std::to_string(value);
  return text + "]";
}

std::string RunIterations(const std::string& request, const std::vector<Step>& pattern) {
  static auto step_index = static_cast<size_t>(GetTimeNs() % 1021);
  const size_t count = std::stoull(FindValue(request, R"("count":)"));
  const int64_t budget_ns = std::stoll(FindValue(request, R"("budget_ns":)"));
  std::vector<int64_t> starts_ns;
  std::vector<int64_t> durations_ns;
  do {
    starts_ns.push_back(GetTimeNs());
    RunStep(pattern[step_index++ % pattern.size()]);
    durations_ns.push_back(GetTimeNs() - starts_ns.back());
  } while (starts_ns.size() < count && (budget_ns == 0 || GetTimeNs() - starts_ns[0] < budget_ns));
  return R"({"start_ns":)" + FormatArray(starts_ns) + R"(,"duration_ns":)" +
         FormatArray(durations_ns) + "}";
}

}  // namespace

int main() {
  FILE* input = fdopen(3, "r");
  std::vector<Step> pattern;
  char* line = nullptr;
  for (size_t capacity = 0; getline(&line, &capacity, input) > 0;) {
    const std::string request = line;
    const std::string operation = FindValue(request, R"("op":")");
    std::string reply = R"({"top":[]})";
    if (operation == "load") {
      std::ifstream model(FindValue(request, R"("model":")"));
      for (std::string token; model >> token;) {
        pattern.push_back({1000 * std::stoll(token), token.back()});
      }
      reply = R"({"protocol":1,"runtime":{"name":"pattern","version":"1"}})";
    } else if (operation == "run") {
      reply = RunIterations(request, pattern);
    }
    dprintf(3, "%s\n", reply.c_str());
  }
  std::free(line);
}
