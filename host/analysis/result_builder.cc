#include "host/analysis/result_builder.h"

#include <algorithm>
#include <cmath>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/case/delegation.h"
#include "common/stats/statistics.h"
#include "host/analysis/comparison.h"
#include "host/analysis/energy.h"
#include "host/analysis/findings.h"
#include "host/analysis/latency.h"
#include "host/analysis/metrics.h"
#include "host/analysis/output_checks.h"
#include "host/analysis/pacing.h"
#include "host/analysis/peaks.h"
#include "host/analysis/profile.h"
#include "host/analysis/vendor_logs.h"

namespace paddock {
namespace {

// Returns the sensor's readings during measured iterations. If there are no such readings, returns
// all readings.
std::vector<double> SelectMeasuredValues(const RawSensor& sensor, const Raw& raw) {
  std::vector<double> values;
  int sample_index = 0;
  for (const RawLaunch& launch : raw.launches()) {
    const auto first_measured_index = static_cast<int>(launch.warmup_count());
    if (first_measured_index >= launch.start_ms_size()) continue;
    const double end_ms = *launch.start_ms().rbegin() + *launch.latency_ms().rbegin();
    for (; sample_index < sensor.at_ms_size() && sensor.at_ms(sample_index) <= end_ms;
         ++sample_index) {
      if (sensor.at_ms(sample_index) >= launch.start_ms(first_measured_index)) {
        values.push_back(sensor.values(sample_index));
      }
    }
  }
  if (values.empty()) values.assign(sensor.values().begin(), sensor.values().end());
  return values;
}

const char* GetModeName(const Case& spec) {
  if (spec.compile_only()) return "compile";
  return spec.has_sustain_s() ? "sustained" : "burst";
}

}  // namespace

void ResultBuilder::Add(const Event& event) {
  if (!base_) return AddSideEvent(event);
  if (event.of_base()) return base_->AddSideEvent(event);
  AddSideEvent(event);
  if (event.has_started() || event.has_samples() || event.has_finding()) base_->AddSideEvent(event);
  if (!event.has_ended()) return;
  Event::Ended ended = event.ended().base();
  ended.set_status(event.ended().status());
  *ended.mutable_observed_cpus() = event.ended().observed_cpus();
  base_->AddEnd(ended);
}

void ResultBuilder::MoveRawTo(Result* result) {
  *result->mutable_raw() = std::move(raw_);
  if (base_) *result->mutable_base()->mutable_raw()->mutable_launches() = base_->raw_.launches();
}

void ResultBuilder::AddSideEvent(const Event& event) {
  switch (event.kind_case()) {
    case Event::kStarted:
      *result_.mutable_cpus()->mutable_requested() = event.started().cpus();
      *result_.mutable_conditions() = event.started().conditions();
      for (const Event::Sensor& sensor : event.started().sensors()) {
        sensors_.push_back(sensor);
        raw_.add_sensors()->set_name(sensor.name());
      }
      break;
    case Event::kLaunched:
      AddLaunch(event.launched());
      break;
    case Event::kIterations:
      AddIterations(event.iterations());
      break;
    case Event::kOutputs:
      if (!outputs_) outputs_ = event.outputs();
      metrics_.insert(metrics_.end(), event.outputs().metrics().begin(),
                      event.outputs().metrics().end());
      break;
    case Event::kProfiled:
      profiled_ = event.profiled();
      break;
    case Event::kScored:
      *result_.mutable_accuracy() = event.scored();
      break;
    case Event::kProduced:
      *result_.add_files() = event.produced();
      break;
    case Event::kPrinted:
      logs_.push_back(event.printed());
      break;
    case Event::kSamples:
      AddSamples(event.samples());
      break;
    case Event::kFinding:
      *result_.add_findings() = event.finding();
      if (!std::isfinite(event.finding().at_ms())) {
        result_.mutable_findings()->rbegin()->clear_at_ms();
      }
      break;
    case Event::kEnded:
      AddEnd(event.ended());
      break;
    case Event::kProbed:
      AddProbe(event.probed());
      break;
    case Event::kPaired:
      pairing_.MergeFrom(event.paired());
      break;
    case Event::kEnergy:
      *result_.mutable_energy() = event.energy();
      break;
    case Event::kWaiting:
    case Event::KIND_NOT_SET:
      break;
  }
}

void ResultBuilder::AddLaunch(const Event::Launched& launched) {
  raw_.add_launches();
  if (launched.has_load_ns()) load_ms_.push_back(NsToMs(launched.load_ns()));
  if (launched.has_prepare_ns()) {
    prepare_ms_.push_back(NsToMs(launched.prepare_ns()));
  }
  if (launched.has_runtime()) *result_.mutable_runtime() = launched.runtime();
  // Report the launch with the least delegation, because a fallback in one launch invalidates the
  // merged latency.
  if (launched.has_delegation() &&
      (!result_.has_delegation() || ComputeDelegatedFraction(launched.delegation()) <
                                        ComputeDelegatedFraction(result_.delegation()))) {
    *result_.mutable_delegation() = launched.delegation();
  }
}

void ResultBuilder::AddIterations(const Event::Iterations& iterations) {
  if (raw_.launches().empty()) return;
  RawLaunch& launch = *raw_.mutable_launches()->rbegin();
  for (int i = 0; i < std::min(iterations.start_ns_size(), iterations.duration_ns_size()); ++i) {
    const bool is_dropped = i == 0 && iterations.first_is_dropped();
    (is_dropped ? launch.mutable_dropped_start_ms() : launch.mutable_start_ms())
        ->Add(NsToMs(iterations.start_ns(i)));
    (is_dropped ? launch.mutable_dropped_latency_ms() : launch.mutable_latency_ms())
        ->Add(NsToMs(iterations.duration_ns(i)));
    if (is_dropped || iterations.warmup() || i >= iterations.cpu_wait_ns_size()) continue;
    // Warm-up iterations have no measured wait.
    launch.mutable_cpu_wait_ms()->Resize(launch.latency_ms_size() - 1, 0);
    launch.add_cpu_wait_ms(NsToMs(std::min(iterations.cpu_wait_ns(i), iterations.duration_ns(i))));
  }
  if (iterations.warmup()) {
    launch.set_warmup_count(launch.latency_ms_size());
  } else if (iterations.cycles() != 0) {
    counter_totals_.iterations += iterations.duration_ns_size();
    counter_totals_.cycles += static_cast<double>(iterations.cycles());
    counter_totals_.instructions += static_cast<double>(iterations.instructions());
    counter_totals_.ns += static_cast<double>(iterations.counted_ns());
    counter_totals_.has_time &= iterations.counted_ns() != 0;
    counter_totals_.is_user_mode_only |= iterations.counted_user_mode_only();
    counter_totals_.has_instructions &= iterations.has_instructions();
  }
}

void ResultBuilder::AddSamples(const Event::Samples& samples) {
  if (samples.sensor() >= sensors_.size()) return;
  RawSensor* sensor = raw_.mutable_sensors(static_cast<int>(samples.sensor()));
  for (int i = 0; i < std::min(samples.at_ns_size(), samples.values_size()); ++i) {
    if (!std::isfinite(samples.values(i))) continue;
    sensor->add_at_ms(NsToMs(samples.at_ns(i)));
    sensor->add_values(samples.values(i));
  }
}

void ResultBuilder::AddProbe(ProbeReport report) {
  DropNonFinite(&report);
  result_.mutable_cores()->MergeFrom(report.cores());
  result_.mutable_groups()->MergeFrom(report.groups());
}

void ResultBuilder::AddEnd(const Event::Ended& ended) {
  const bool is_known_status = Result::Status_IsValid(ended.status()) && ended.status() != 0;
  End(is_known_status ? ended.status() : Result::FAILED, ended.error());
  if (result_.has_cpus()) *result_.mutable_cpus()->mutable_observed() = ended.observed_cpus();
  result_.set_stdout(SanitizeUtf8(ended.stdout()));
  result_.set_stderr(SanitizeUtf8(ended.stderr()));
  result_.set_logcat(SanitizeUtf8(ended.logcat()));
  if (ended.has_exit_code()) result_.set_exit_code(ended.exit_code());
  if (ended.has_duration_ns()) result_.set_duration_ms(NsToMs(ended.duration_ns()));
  if (ended.has_peak_memory_kib()) {
    result_.set_peak_memory_mib(static_cast<double>(ended.peak_memory_kib()) / 1024);
  }
}

void ResultBuilder::End(Result::Status status, const std::string& error) {
  result_.set_status(status);
  result_.set_error(SanitizeUtf8(error));
  if (base_) base_->result_.set_status(status);
}

Result ResultBuilder::Build(const Case& spec, const Device& device) const {
  Result result = BuildSide(spec, device, /*is_compared=*/base_ != nullptr);
  if (!base_) return result;
  Pairing pairing = pairing_;
  if (spec.has_tool() || spec.base().has_tool()) {
    AddLaunchPairs(base_->GetLaunchCosts(spec.base()), GetLaunchCosts(spec), &pairing);
  }
  JoinSides(base_->BuildSide(spec.base(), device, /*is_compared=*/true), pairing, &result);
  return result;
}

LaunchCostLists ResultBuilder::GetLaunchCosts(const Case& spec) const {
  return spec.has_tool() ? ComputeVendorLaunchCosts(spec, logs_) : ComputeLaunchCosts(raw_);
}

Result ResultBuilder::BuildSide(const Case& spec, const Device& device, bool is_compared) const {
  Result result = result_;
  SummarizeSensors(&result);
  SummarizeTimes(spec, is_compared, &result);
  if (result.status() == Result::OK) {
    if (const absl::Status status = SummarizeOutputs(spec, &result); !status.ok()) {
      MarkResultFailed(status, &result);
    }
  } else if (result.status() == Result::SKIPPED && result.has_delegation() &&
             IsCpuFallback(spec, result.delegation())) {
    CheckDelegation(spec, &result);
  }
  if (result.has_latency_ms() || !result.metrics().empty()) result.set_mode(GetModeName(spec));
  if (result.status() == Result::FAILED || result.status() == Result::LOST ||
      result.status() == Result::SKIPPED) {
    DropMeasurements(&result);
  }
  SummarizeEnergy(spec, &result);
  EvaluateValidity(spec, device, &result);
  return result;
}

void ResultBuilder::SummarizeTimes(const Case& spec, bool is_compared, Result* result) const {
  SummarizeLatency(raw_, result);
  SummarizeCounters(result);
  SummarizeMetrics(metrics_, result);
  if (spec.has_sustain_s() && is_compared && !raw_.launches().empty()) {
    // The monitor's THROTTLED finding may belong to any launch of either side.
    auto* findings = result->mutable_findings();
    findings->erase(
        std::remove_if(findings->begin(), findings->end(),
                       [](const auto& finding) { return finding.code() == Finding::THROTTLED; }),
        findings->end());
    Raw first_block;
    // Select this side's first block: one launch of a model, or all launches of a command that
    // precede the other side's first block.
    for (const RawLaunch& launch : raw_.launches()) {
      if (launch.start_ms().empty()) continue;
      const double block_start_ms =
          first_block.launches().empty() ? HUGE_VAL : first_block.launches(0).start_ms(0);
      if (launch.start_ms(0) > block_start_ms + 1000 * spec.sustain_s()) break;
      *first_block.add_launches() = launch;
    }
    SummarizeSustained(first_block, result);
  } else if (spec.has_sustain_s()) {
    SummarizeSustained(raw_, result);
  }
  if (spec.has_rate_hz()) SummarizeFrames(raw_, spec.rate_hz(), result);
  if (!load_ms_.empty()) result->set_load_ms(ComputeMedian(load_ms_));
  if (!prepare_ms_.empty()) result->set_prepare_ms(ComputeMedian(prepare_ms_));
  if (!spec.has_model() || spec.compile_only()) return;
  std::vector<double> first_inference_times_ms;
  for (const RawLaunch& launch : raw_.launches()) {
    if (!launch.latency_ms().empty()) first_inference_times_ms.push_back(launch.latency_ms(0));
  }
  if (!first_inference_times_ms.empty()) {
    result->set_first_inference_ms(ComputeMedian(first_inference_times_ms));
  }
}

absl::Status ResultBuilder::SummarizeOutputs(const Case& spec, Result* result) const {
  Event::Outputs outputs = outputs_.value_or(Event::Outputs());
  if (spec.has_tool()) {
    RETURN_IF_ERROR(SummarizeVendorLogs(spec, logs_, result));
    *outputs.mutable_top() = result->top();
  }
  if (profiled_.iterations() > 0) {
    Profile profile;
    profile.set_iterations(profiled_.iterations());
    profile.set_inference_ms(NsToMs(profiled_.inference_ns()) / profiled_.iterations());
    SummarizeProfile({profiled_.ops().begin(), profiled_.ops().end()}, profile, result);
  }
  if (spec.has_dataset()) RETURN_IF_ERROR(SummarizeAccuracy(result->mutable_accuracy()));
  *result->mutable_top() = outputs.top();
  *result->mutable_agreements() = outputs.agreements();
  CheckDelegation(spec, result);
  return result->status() == Result::OK ? CheckOutputs(spec, outputs, result) : absl::OkStatus();
}

void ResultBuilder::SummarizeCounters(Result* result) const {
  if (counter_totals_.iterations == 0) return;
  Counters* counters = result->mutable_counters();
  counters->set_cycles_per_inference(counter_totals_.cycles / counter_totals_.iterations);
  if (counter_totals_.is_user_mode_only) counters->set_user_mode_only(true);
  if (counter_totals_.has_time) {
    counters->set_effective_ghz(counter_totals_.cycles / counter_totals_.ns);
  }
  if (counter_totals_.has_instructions) {
    counters->set_instructions_per_inference(counter_totals_.instructions /
                                             counter_totals_.iterations);
  }
}

void ResultBuilder::SummarizeSensors(Result* result) const {
  for (int i = 0; i < raw_.sensors_size(); ++i) {
    std::vector<double> values = SelectMeasuredValues(raw_.sensors(i), raw_);
    if (values.empty()) continue;
    std::sort(values.begin(), values.end());
    SensorSummary* summary = result->add_sensors();
    summary->set_name(sensors_[i].name());
    summary->set_unit(sensors_[i].unit());
    summary->set_source(sensors_[i].source());
    summary->set_min(values.front());
    summary->set_median(ComputeQuantile(values, 0.5));
    summary->set_max(values.back());
  }
}

}  // namespace paddock
