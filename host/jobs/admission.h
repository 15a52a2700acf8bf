#pragma once

#include "host/artifacts/artifacts.h"
#include "host/artifacts/install_tree.h"
#include "host/domain/selector.h"
#include "host/store/job_store.h"
#include "proto/farm.pb.h"

namespace paddock {

inline constexpr int32_t kMaxPriority = 100;

// Validates the labels and converts their names to lowercase.
absl::StatusOr<Labels> AdmitLabels(
    const google::protobuf::Map<std::string, std::string>& requested_labels);

// Validates the parts of `request` that do not depend on devices, and sets each case's defaults.
absl::StatusOr<NewJob> AdmitRequest(const JobRequest& request, const std::string& project,
                                    Store& store, const Artifacts& artifacts);

// Adds the chosen devices to `job`. Fails if a device lacks a CPU or a runtime that a case
// requires.
absl::Status AdmitDevices(DeviceChoice choice, JobRequest::Pick pick, InstallTree* install_tree,
                          NewJob* job);

}  // namespace paddock
