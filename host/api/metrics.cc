#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <map>

#include "host/api/farm.h"
#include "host/store/project_counts.h"

namespace paddock {
namespace {

constexpr size_t kMaxExportedSeries = 10'000;

class PrometheusWriter {
 public:
  using LabelPairs = std::vector<std::pair<const char*, std::string>>;

  void Add(const char* name, const char* help, const LabelPairs& labels, double value) {
    std::string& text = text_by_metric_name_[name];
    if (text.empty()) {
      const bool is_counter = std::string_view(name).ends_with("_total");
      text = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                         is_counter ? "counter" : "gauge");
    }
    text += name;
    for (char separator = '{'; const auto& [key, label] : labels) {
      text +=
          fmt::format(R"({}{}="{}")", std::exchange(separator, ','), key,
                      absl::StrReplaceAll(label, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}));
    }
    text += fmt::format("}} {}\n", value);
  }

  std::string ToString() const {
    std::string output;
    for (const auto& [name, text] : text_by_metric_name_) output += text;
    return output;
  }

 private:
  std::map<std::string, std::string> text_by_metric_name_;
};

void AddDeviceMetrics(const DeviceList& list, PrometheusWriter& metrics) {
  std::map<int, double> counts;
  for (const Device& device : list.devices()) {
    ++counts[device.state()];
    if (device.id().empty()) continue;
    const PrometheusWriter::LabelPairs labels = {
        {"id", device.id()}, {"serial", device.serial()}, {"model", device.model()}};
    const auto add_flag = [&](const char* name, const char* help, bool value) {
      metrics.Add(name, help, labels, value ? 1 : 0);
    };
    add_flag("paddock_device_ready", "Whether the device can run tasks.",
             device.state() == Device::READY);
    add_flag("paddock_device_busy", "Whether a case is running on the device.",
             !device.current_case().empty());
    add_flag("paddock_device_leased", "Whether the device is leased.", !device.leased().empty());
    const DeviceVitals& vitals = device.vitals();
    if (vitals.has_cpu_c()) {
      metrics.Add("paddock_device_cpu_celsius", "The device's CPU temperature.", labels,
                  vitals.cpu_c());
    }
    if (vitals.has_battery_percent()) {
      metrics.Add("paddock_device_battery_ratio", "The battery's state of charge.", labels,
                  vitals.battery_percent() / 100);
    }
  }
  for (int state = Device::READY; state <= Device::State_MAX; ++state) {
    metrics.Add("paddock_devices", "Devices in each state.",
                {{"state", absl::AsciiStrToLower(Device::State_Name(state))}}, counts[state]);
  }
}

}  // namespace

absl::StatusOr<std::string> FarmApi::ReadMetrics(const Caller& caller) const {
  PrometheusWriter metrics;
  ListDevicesRequest request;
  request.set_at_once(true);
  ASSIGN_OR_RETURN(const DeviceList devices, ListDevices(caller, request));
  AddDeviceMetrics(devices, metrics);

  ASSIGN_OR_RETURN(const ProjectCounts counts, ReadProjectCounts(store_, caller.project));
  const auto add_count = [&](const char* name, const char* help, int64_t count) {
    metrics.Add(name, help, {{"project", caller.project}}, static_cast<double>(count));
  };
  add_count("paddock_jobs_unfinished", "Jobs that are queued or running.", counts.unfinished_jobs);
  add_count("paddock_cases_open", "Cases that are queued or running.", counts.open_tasks);
  add_count("paddock_results_total", "Final results.", counts.results);
  add_count("paddock_valid_results_total", "Final results that are valid.", counts.valid_results);

  ASSIGN_OR_RETURN(auto all_series, FindSeries(caller, "", {}));
  all_series.resize(std::min(all_series.size(), kMaxExportedSeries));
  for (const auto& [id, series] : all_series) {
    if (series.points().empty() || series.unit() != "ms") continue;
    const auto add_figure = [&](const char* name, const char* help, const char* label,
                                const std::string& label_value, double value) {
      metrics.Add(name, help,
                  {{"project", caller.project},
                   {"case", series.case_name()},
                   {"configuration", series.configuration()},
                   {label, label_value},
                   {"id", series.device_id()},
                   {"serial", series.serial()},
                   {"model", series.model()}},
                  value);
    };
    const Point& point = series.points(0);
    add_figure("paddock_case_latency_seconds", "The latest valid result of a case on a device.",
               "figure", series.figure(), point.value() / 1000);
    if (!point.has_energy()) continue;
    add_figure("paddock_case_energy_joules", "The energy of an inference in that result.", "source",
               point.energy().source(), point.energy().joules_per_inference());
  }
  return metrics.ToString();
}

}  // namespace paddock
