// A minimal runner (docs/runner-protocol.md). Its "inference" counts the bytes of the
// model file, so the top class is the most frequent byte value and its score is that value's
// relative frequency.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

namespace {

using Json = nlohmann::json;

std::string model_bytes;
std::array<double, 256> byte_counts;

int64_t NowNs() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

Json HandleLoad(const Json& request) {
  if (request.contains("accelerator")) return {{"error", "CPU only"}, {"unsupported", true}};
  const int64_t start_ns = NowNs();
  std::ifstream file(request.at("model").get<std::string>(), std::ios::binary);
  model_bytes.assign(std::istreambuf_iterator<char>(file), {});
  if (model_bytes.empty()) return {{"error", "the model is missing or empty; give any other file"}};
  return {{"protocol", 1},
          {"runtime", {{"name", "example"}, {"version", "1.0"}, {"build", "byte counter"}}},
          {"load_ns", NowNs() - start_ns}};
}

Json HandleRun(const Json& request) {
  if (request.value("period_ns", int64_t{0}) > 0) return {{"error", "this runner has no pacing"}};
  const int64_t budget_ns = request.value("budget_ns", int64_t{0});
  const std::chrono::nanoseconds pause(request.value("pause_ns", int64_t{0}));
  std::vector<int64_t> starts_ns(request.value("count", size_t{1})), durations_ns(starts_ns);
  const int64_t begin_ns = NowNs();
  size_t completed_count = 0;
  do {
    std::this_thread::sleep_for(pause);
    starts_ns.at(completed_count) = NowNs();
    byte_counts = {};
    for (const char byte : model_bytes) ++byte_counts[static_cast<unsigned char>(byte)];
    durations_ns[completed_count] = NowNs() - starts_ns[completed_count];
  } while (++completed_count < starts_ns.size() &&
           (budget_ns == 0 || NowNs() - begin_ns < budget_ns));
  starts_ns.resize(completed_count);
  durations_ns.resize(completed_count);
  return {{"start_ns", starts_ns}, {"duration_ns", durations_ns}};
}

Json HandleOutputs() {
  const auto* max_count = std::max_element(byte_counts.begin(), byte_counts.end());
  const Json top = {{"index", max_count - byte_counts.begin()},
                    {"score", *max_count / double(model_bytes.size())}};
  const Json metric = {{"name", "distinct_bytes"},
                       {"unit", "values"},
                       {"better", "lower"},
                       {"value", 256 - std::count(byte_counts.begin(), byte_counts.end(), 0)}};
  return {{"top", Json::array({top})}, {"metrics", Json::array({metric})}};
}

Json HandleRequest(const char* line) try {
  const Json request = Json::parse(line);
  const std::string op = request.at("op");
  if (op == "load") return HandleLoad(request);
  if (op == "run") return HandleRun(request);
  if (op == "outputs") return HandleOutputs();
  return {{"error", "this runner has no " + op}, {"unsupported", true}};
} catch (const std::exception& error) {
  return {{"error", error.what()}};
}

}  // namespace

int main() {
  static std::array<char, (1 << 20) + 2> line;
  FILE* socket = fdopen(3, "r");
  while (socket != nullptr && fgets(line.data(), line.size(), socket) != nullptr) {
    const Json reply = HandleRequest(line.data());
    dprintf(3, "%s\n", reply.dump(-1, ' ', false, Json::error_handler_t::replace).c_str());
  }
}
