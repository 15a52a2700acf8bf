// Builds devices and jobs for tests that use a store whose host is "here".
#pragma once

#include "host/store/job_store.h"

namespace paddock {

inline Device MakePhone(const std::string& id, const std::string& model = "Pixel",
                        const std::string& host = "here") {
  Device device;
  device.set_id(id);
  device.set_serial(id);
  device.set_model(model);
  device.set_host(host);
  device.set_state(Device::READY);
  return device;
}

// Each case is named after the job and its number.
inline NewJob MakeJob(const std::string& name, int case_count,
                      std::vector<Device> devices = {MakePhone("phone")}) {
  NewJob job{.name = name, .task_groups = {{std::move(devices)}}};
  for (int i = 0; i < case_count; ++i) {
    Case& spec = job.cases.emplace_back();
    spec.set_name(name + std::to_string(i));
    spec.mutable_key()->set_name(spec.name());
    job.task_groups[0].case_indexes.push_back(i);
  }
  return job;
}

}  // namespace paddock
