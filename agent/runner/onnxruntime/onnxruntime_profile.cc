#include "agent/runner/onnxruntime/onnxruntime_profile.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <sstream>
#include <system_error>

namespace paddock::runner::ort {
namespace {

struct NodeEvent {
  int64_t start_us;
  int64_t duration_us;
  std::string name;
  std::string type;
  std::string provider;
};

struct Trace {
  std::vector<NodeEvent> nodes;
  std::vector<int64_t> run_starts_us;
  std::vector<int64_t> run_durations_us;  // In the order of execution.
  int64_t events = 0;
};

std::string ExtractBetween(const std::string& text, std::string_view prefix,
                           std::string_view suffix) {
  const size_t prefix_index = text.find(prefix);
  if (prefix_index == std::string::npos) return "";
  const size_t start = prefix_index + prefix.size();
  const size_t end = text.find(suffix, start);
  return end == std::string::npos ? "" : text.substr(start, end - start);
}

int64_t ParseLeadingInteger(const std::string& text) {
  return std::strtoll(text.c_str(), nullptr, 10);
}

std::string UnescapeJsonString(const std::string& name) {
  if (name.find('\\') == std::string::npos) return name;
  const auto parsed = nlohmann::json::parse('"' + name + '"', nullptr, false);
  return parsed.is_string() ? parsed.get<std::string>() : name;
}

// Not parsed as JSON, because older releases do not escape quotes or line breaks in node names.
Trace ReadTrace(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("ONNX Runtime wrote no profile; check the device's storage");
  Trace trace;
  std::string event;
  for (std::string line; std::getline(file, line);) {
    event += line;
    if (!line.ends_with("}},") && !line.ends_with("}}")) continue;
    ++trace.events;
    const int64_t start_us = ParseLeadingInteger(ExtractBetween(event, R"("ts" :)", ","));
    const std::string name = ExtractBetween(event, R"("name" :")", R"(_kernel_time","args")");
    if (!name.empty()) {
      trace.nodes.push_back(
          {start_us, ParseLeadingInteger(ExtractBetween(event, R"("dur" :)", ",")),
           UnescapeJsonString(name), ExtractBetween(event, R"("op_name" : ")", "\""),
           ExtractBetween(event, R"("provider" : ")", "\"")});
    } else if (event.find(R"("name" :"model_run")") != std::string::npos) {
      trace.run_starts_us.push_back(start_us);
      trace.run_durations_us.push_back(
          ParseLeadingInteger(ExtractBetween(event, R"("dur" :)", ",")));
    }
    event.clear();
  }
  std::sort(trace.run_starts_us.begin(), trace.run_starts_us.end());
  std::sort(trace.nodes.begin(), trace.nodes.end(), [](const NodeEvent& a, const NodeEvent& b) {
    return std::tie(a.start_us, b.duration_us) < std::tie(b.start_us, a.duration_us);
  });
  return trace;
}

// Returns each node's duration minus that of its nested nodes, such as the body of a Loop or If.
std::vector<int64_t> ComputeSelfTimesNs(const std::vector<NodeEvent>& nodes) {
  std::vector<int64_t> self_ns;
  std::vector<size_t> enclosing_indices;
  for (const NodeEvent& node : nodes) {
    while (!enclosing_indices.empty() &&
           nodes[enclosing_indices.back()].start_us + nodes[enclosing_indices.back()].duration_us <=
               node.start_us) {
      enclosing_indices.pop_back();
    }
    // The runtime truncates to microseconds, which shortens a duration by 500 ns on average.
    const int64_t duration_ns = node.duration_us * 1000 + 500;
    if (!enclosing_indices.empty()) {
      self_ns[enclosing_indices.back()] =
          std::max<int64_t>(0, self_ns[enclosing_indices.back()] - duration_ns);
    }
    enclosing_indices.push_back(self_ns.size());
    self_ns.push_back(duration_ns);
  }
  return self_ns;
}

std::string GetExecutorName(const std::string& provider, const Placement& placement) {
  if (provider == placement.provider) return placement.delegation.accelerator;
  return provider == "CPUExecutionProvider" ? "cpu" : provider;
}

// QNN may append a suffix such as _2 to a node's name. It gives an unnamed node a name such as
// Relu3.
std::string FindQnnNodeType(const std::string& name, const Placement& placement) {
  for (const std::string& candidate : {name, name.substr(0, name.rfind('_')),
                                       name.substr(0, name.find_last_not_of("0123456789") + 1)}) {
    const auto found = placement.node_types.find(candidate);
    if (found != placement.node_types.end()) return found->second;
  }
  return "QNN node";
}

}  // namespace

int64_t CountEvents(const std::string& trace_path) {
  return std::max<int64_t>(1, ReadTrace(trace_path).events);
}

Profile::Profile() {
  if (mkdtemp(directory_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create the profile directory");
  }
}

Profile::~Profile() {
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

void Profile::EndWarmup() {
  std::error_code size_error;
  const auto bytes = std::filesystem::file_size(files().qnn_events, size_error);
  qnn_warmup_bytes_ = size_error ? 0 : static_cast<int64_t>(bytes);
}

OperatorCost& Profile::GetOrAddRow(const std::string& name, const std::string& type,
                                   const std::string& ran_on) {
  return rows_.try_emplace({name, type, ran_on}, OperatorCost{name, type, ran_on}).first->second;
}

void Profile::AddTrace(const std::string& trace_path, int64_t warmups, int64_t runs,
                       const Placement& placement) {
  const Trace trace = ReadTrace(trace_path);
  std::filesystem::remove(trace_path);
  if (std::ssize(trace.run_starts_us) != warmups + runs) {
    throw std::runtime_error(
        "ONNX Runtime's profile is truncated; the device's storage is full, or an inference "
        "executes too many nodes");
  }
  if (runs == 0) return;
  const int64_t inside_qnn_ns = AddQnnNodes(placement);
  OperatorCost* qnn_overhead = nullptr;
  if (inside_qnn_ns > 0) {
    qnn_overhead = &GetOrAddRow("calls into QNN", "overhead", "cpu");
    qnn_overhead->total_ns -= inside_qnn_ns;
  }
  const std::vector<int64_t> self_ns = ComputeSelfTimesNs(trace.nodes);
  bool has_enqueued_nodes = false;
  int64_t unattributed_ns =
      1000 * std::reduce(trace.run_durations_us.begin() + warmups, trace.run_durations_us.end());
  for (size_t i = 0; i < self_ns.size(); ++i) {
    const NodeEvent& node = trace.nodes[i];
    if (node.start_us < trace.run_starts_us[static_cast<size_t>(warmups)]) continue;
    if (placement.is_asynchronous && node.provider == placement.provider) {
      has_enqueued_nodes = true;
      continue;
    }
    unattributed_ns -= self_ns[i];
    OperatorCost& row =
        qnn_overhead != nullptr && node.provider == placement.provider
            ? *qnn_overhead
            : GetOrAddRow(node.name, node.type, GetExecutorName(node.provider, placement));
    ++row.executions;
    row.total_ns += self_ns[i];
  }
  // The event of an asynchronous GPU node times only the enqueue operation, so one additional row
  // holds the remaining time of each inference.
  if (has_enqueued_nodes) {
    OperatorCost& row =
        GetOrAddRow("all GPU nodes", "execution and transfers", placement.delegation.accelerator);
    row.executions += runs;
    row.total_ns += std::max<int64_t>(0, unattributed_ns);
  }
  if (qnn_overhead != nullptr)
    qnn_overhead->total_ns = std::max<int64_t>(0, qnn_overhead->total_ns);
}

// For each execution of a partition, Hexagon lists each node's cycles and then the total time. This
// function distributes that time in proportion to cycles, and returns the sum of the total times
// over all executions.
int64_t Profile::AddQnnNodes(const Placement& placement) {
  enum Column : uint8_t { kKind = 1, kValue = 2, kUnit = 3, kLabel = 6, kColumns = 7 };
  std::ifstream file(files().qnn_events);
  file.seekg(qnn_warmup_bytes_);
  std::vector<std::pair<std::string, int64_t>> pending_nodes;
  int64_t pending_cycles = 0;
  int64_t total_ns = 0;
  for (std::string line; std::getline(file, line);) {
    std::istringstream cells(line);
    std::array<std::string, kColumns> row;
    for (size_t i = 0; i < row.size(); ++i) std::getline(cells, row[i], i == kLabel ? '\n' : ',');
    const int64_t value = ParseLeadingInteger(row[kValue]);
    if (row[kKind] == "NODE" && row[kUnit] == "CYCLES") {
      const size_t op_id_index = row[kLabel].rfind("OpId_");
      pending_nodes.emplace_back(
          row[kLabel].substr(0, op_id_index == std::string::npos ? op_id_index : op_id_index - 1),
          value);
      pending_cycles += value;
    } else if (row[kLabel] == "Accelerator (execute) time" && pending_cycles > 0) {
      const double ns_per_cycle =
          1e3 * static_cast<double>(value) / static_cast<double>(pending_cycles);
      for (const auto& [name, cycles] : pending_nodes) {
        OperatorCost& node =
            GetOrAddRow(name, FindQnnNodeType(name, placement), placement.delegation.accelerator);
        const auto node_ns = static_cast<int64_t>(ns_per_cycle * static_cast<double>(cycles));
        ++node.executions;
        node.cycles = node.cycles.value_or(0) + cycles;
        node.total_ns += node_ns;
        total_ns += node_ns;
      }
      pending_nodes.clear();
      pending_cycles = 0;
    }
  }
  std::filesystem::remove(files().qnn_events);
  return total_ns;
}

std::vector<OperatorCost> Profile::GetOperatorCosts() const {
  std::vector<OperatorCost> operators;
  operators.reserve(rows_.size());
  for (const auto& [key, row] : rows_) operators.push_back(row);
  return operators;
}

}  // namespace paddock::runner::ort
