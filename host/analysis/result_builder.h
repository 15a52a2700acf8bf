#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/base/status.h"
#include "host/analysis/latency.h"
#include "proto/agent.pb.h"

namespace paddock {

// Builds one attempt's result from its events. Events are untrusted device input, so the builder
// must produce a result without crashing, regardless of their order and content.
class ResultBuilder {
 public:
  explicit ResultBuilder(bool has_base = false)
      : base_(has_base ? std::make_unique<ResultBuilder>() : nullptr) {}

  void Add(const Event& event);
  bool ended() const { return result_.status() != Result::STATUS_UNSPECIFIED; }

  // Sets the final status of an attempt whose agent sent no Ended event.
  void End(Result::Status status, const std::string& error);

  // `spec` and `device` are used to evaluate validity, and are not copied into the result.
  Result Build(const Case& spec, const Device& device) const;
  void MoveRawTo(Result* result);

 private:
  void AddSideEvent(const Event& event);
  Result BuildSide(const Case& spec, const Device& device, bool is_compared) const;
  // Returns each launch's cost on a ratio scale.
  LaunchCostLists GetLaunchCosts(const Case& spec) const;
  void AddIterations(const Event::Iterations& iterations);
  void AddSamples(const Event::Samples& samples);
  void AddProbe(ProbeReport report);
  void AddEnd(const Event::Ended& ended);
  void AddLaunch(const Event::Launched& launched);
  void SummarizeTimes(const Case& spec, bool is_compared, Result* result) const;
  absl::Status SummarizeOutputs(const Case& spec, Result* result) const;
  void SummarizeCounters(Result* result) const;
  void SummarizeSensors(Result* result) const;

  struct {
    double iterations = 0;
    double cycles = 0;
    double instructions = 0;
    double ns = 0;
    bool has_instructions = true;
    bool has_time = true;
    bool is_user_mode_only = false;
  } counter_totals_;
  Result result_;
  Raw raw_;
  std::vector<Event::Sensor> sensors_;
  std::vector<double> load_ms_;
  std::vector<double> prepare_ms_;
  std::optional<Event::Outputs> outputs_;  // of the first inference
  std::vector<Metric> metrics_;
  Event::Profiled profiled_;
  std::vector<Event::Printed> logs_;
  std::unique_ptr<ResultBuilder> base_;
  Pairing pairing_;
};

}  // namespace paddock
