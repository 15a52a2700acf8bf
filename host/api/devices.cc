// The RPCs for devices and leases.
#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "host/api/farm.h"
#include "host/store/device_store.h"
#include "host/store/lease_store.h"
#include "host/store/queue_store.h"

namespace paddock {
namespace {

constexpr double kDefaultLeaseDurationS = 1800;
constexpr double kMaxLeaseDurationS = 24 * 3600;
constexpr size_t kMaxNoteBytes = 500;
constexpr size_t kMaxTagsPerDevice = 32;

// Returns the devices that match a selector. Lists a ready device once, even if it is attached
// through several transports.
std::vector<Device> GetMatchingDevices(const FarmSnapshot& snapshot) {
  std::vector<Device> matches;
  std::set<std::string> ready_device_ids;
  for (const Device& device : snapshot.devices) {
    const auto matches_device = [&](const Selector& selector) { return selector.Matches(device); };
    if (std::ranges::none_of(snapshot.selectors, matches_device)) continue;
    if (device.state() != Device::READY || ready_device_ids.insert(device.id()).second)
      matches.push_back(device);
  }
  return matches;
}

absl::Status CheckEachSelectorMatches(const FarmSnapshot& snapshot) {
  for (const Selector& selector : snapshot.selectors) {
    const auto matches_selector = [&](const Device& device) { return selector.Matches(device); };
    if (std::ranges::any_of(snapshot.devices, matches_selector)) continue;
    // ChooseDevices explains why the selector matches no device.
    return ChooseDevices({selector}, snapshot.devices, snapshot.adb_problem).status();
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> ComputeLeaseDurationMs(double seconds) {
  if (seconds == 0) seconds = kDefaultLeaseDurationS;
  if (seconds >= 1 && seconds <= kMaxLeaseDurationS) return static_cast<int64_t>(1000 * seconds);
  return absl::InvalidArgumentError(fmt::format(
      "the lease duration is {:g} s; it must be from 1 s to 24 hours: renew the lease to extend it",
      seconds));
}

absl::Status CheckNote(const std::string& note) {
  if (note.size() <= kMaxNoteBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("the note has {} bytes; the limit is {}", note.size(), kMaxNoteBytes));
}

absl::StatusOr<std::vector<std::string>> ApplyTagChanges(const Device& device,
                                                         const DeviceChange& change) {
  std::set<std::string> tags(device.tags().begin(), device.tags().end());
  for (const std::string& tag : change.add_tags()) {
    RETURN_IF_ERROR(CheckName("a tag", absl::AsciiStrToLower(tag)));
    tags.insert(absl::AsciiStrToLower(tag));
  }
  for (const std::string& tag : change.remove_tags()) tags.erase(absl::AsciiStrToLower(tag));
  if (tags.size() <= kMaxTagsPerDevice) return std::vector(tags.begin(), tags.end());
  return absl::InvalidArgumentError(fmt::format("the device would have {} tags; the limit is {}",
                                                tags.size(), kMaxTagsPerDevice));
}

}  // namespace

absl::StatusOr<DeviceList> FarmApi::ListDevices(const Caller& caller,
                                                const ListDevicesRequest& request) const {
  ASSIGN_OR_RETURN(const FarmSnapshot snapshot,
                   device_service_.GetSnapshot(caller, request.on(), !request.at_once()));
  ASSIGN_OR_RETURN(const auto running_cases, ListRunningCases(store_));
  DeviceList list;
  list.set_problem(snapshot.adb_problem);
  for (Device& device : GetMatchingDevices(snapshot)) {
    if (const auto running_case = running_cases.find(device.id());
        running_case != running_cases.end()) {
      const bool is_visible = caller.CanAccessProject(running_case->second.project);
      device.set_current_job(is_visible ? running_case->second.job : "");
      device.set_current_case(is_visible ? running_case->second.case_name
                                         : "another project's case");
    }
    *list.add_devices() = std::move(device);
  }
  return list;
}

absl::StatusOr<DeviceCapture> FarmApi::CaptureDevice(const Caller& caller,
                                                     const ListDevicesRequest& request) const {
  ASSIGN_OR_RETURN(const FarmSnapshot snapshot, device_service_.GetSnapshot(caller, request.on()));
  ASSIGN_OR_RETURN(const DeviceChoice choice,
                   ChooseDevices(snapshot.selectors, snapshot.devices, snapshot.adb_problem));
  if (choice.chosen.size() > 1) {
    return absl::InvalidArgumentError(
        fmt::format("a capture needs exactly one device, and {} are ready: select one with --on",
                    choice.chosen.size()));
  }
  return device_service_.CaptureDevice(choice.chosen[0]);
}

absl::StatusOr<DeviceList> FarmApi::ChangeDevices(const Caller& caller,
                                                  const DeviceChange& request) const {
  const Device::State state = request.state();
  const std::set<Device::State> allowed_states = {Device::STATE_UNSPECIFIED, Device::READY,
                                                  Device::DRAINED, Device::EXCLUDED};
  if (request.on().empty() || !allowed_states.contains(state)) {
    return absl::InvalidArgumentError(
        "on must not be empty, and state must be READY, DRAINED, EXCLUDED or unset");
  }
  RETURN_IF_ERROR(CheckNote(request.reason()));
  ASSIGN_OR_RETURN(const FarmSnapshot snapshot, device_service_.GetSnapshot(caller, request.on()));
  RETURN_IF_ERROR(CheckEachSelectorMatches(snapshot));
  std::vector<Device> matches = GetMatchingDevices(snapshot);
  std::erase_if(matches, [](const Device& device) { return device.id().empty(); });
  if (matches.empty())
    return absl::NotFoundError(
        "no matching device has an id; a device gets one when it first becomes ready");
  const std::string reason =
      fmt::format("{} by {}{}{}", absl::AsciiStrToLower(Device::State_Name(state)), caller.user,
                  request.reason().empty() ? "" : ": ", request.reason());
  RETURN_IF_ERROR(store_.Transact([&]() -> absl::Status {
    for (const Device& device : matches) {
      if (device.state() == Device::READY && device.host() == store_.host()) {
        RETURN_IF_ERROR(MarkPresent(store_, device));
      }
      if (state != Device::STATE_UNSPECIFIED)
        RETURN_IF_ERROR(SetHold(store_, device.id(), state, reason));
      ASSIGN_OR_RETURN(const std::vector<std::string> tags, ApplyTagChanges(device, request));
      RETURN_IF_ERROR(SetTags(store_, device.id(), tags));
    }
    return absl::OkStatus();
  }));
  ListDevicesRequest list_request;
  list_request.set_at_once(true);
  for (const Device& device : matches) list_request.add_on(device.id());
  return ListDevices(caller, list_request);
}

absl::StatusOr<DeviceList> FarmApi::CleanDevices(const Caller& caller,
                                                 const ListDevicesRequest& request) const {
  RETURN_IF_ERROR(CheckDevicesSpecified(caller, !request.on().empty()));
  ASSIGN_OR_RETURN(const FarmSnapshot snapshot, device_service_.GetSnapshot(caller, request.on()));
  RETURN_IF_ERROR(CheckEachSelectorMatches(snapshot));
  DeviceList list;
  for (Device& device : GetMatchingDevices(snapshot)) {
    ASSIGN_OR_RETURN(const std::vector<Device> busy_devices, ListDevicesWithTasks(store_));
    // If the configuration excludes a device, the device has no id and is never modified.
    const bool is_held = !device.id().empty() &&
                         (device.state() == Device::DRAINED || device.state() == Device::EXCLUDED ||
                          device.state() == Device::QUARANTINED);
    if (std::ranges::contains(busy_devices, device.id(), &Device::id)) {
      device.set_problem("the device has unfinished tasks: wait, or cancel its jobs");
    } else if (!device.leased().empty()) {
      device.set_problem("the device is leased: release the lease first");
    } else if (is_held || device.state() == Device::READY ||
               device.state() == Device::UNAVAILABLE) {
      device.set_problem(GetMessage(device_service_.CleanDevice(device)));
    }
    *list.add_devices() = std::move(device);
  }
  return list;
}

absl::StatusOr<Lease> FarmApi::AcquireLease(const Caller& caller,
                                            const LeaseRequest& request) const {
  RETURN_IF_ERROR(CheckDevicesSpecified(caller, !request.on().empty()));
  RETURN_IF_ERROR(CheckNote(request.note()));
  ASSIGN_OR_RETURN(const int64_t duration_ms, ComputeLeaseDurationMs(request.seconds()));
  ASSIGN_OR_RETURN(const FarmSnapshot snapshot, device_service_.GetSnapshot(caller, request.on()));
  ASSIGN_OR_RETURN(const DeviceChoice choice,
                   ChooseDevices(snapshot.selectors, snapshot.devices, snapshot.adb_problem));
  Lease requested_lease;
  requested_lease.set_user(caller.user);
  requested_lease.set_note(request.note());
  ASSIGN_OR_RETURN(std::optional<Lease> lease,
                   paddock::AcquireLease(store_, choice.chosen, requested_lease, duration_ms));
  if (lease) return *std::move(lease);
  return absl::FailedPreconditionError("every matching device was leased by a concurrent request");
}

absl::StatusOr<Lease> FarmApi::RenewLease(const Caller& caller,
                                          const RenewLeaseRequest& request) const {
  ASSIGN_OR_RETURN(const int64_t duration_ms, ComputeLeaseDurationMs(request.seconds()));
  ASSIGN_OR_RETURN(const Lease lease, FindLease(store_, request.id()));
  RETURN_IF_ERROR(caller.CheckCanActFor(lease.user()));
  return paddock::RenewLease(store_, lease.id(), duration_ms);
}

absl::StatusOr<Lease> FarmApi::ReleaseLease(const Caller& caller, const Id& request) const {
  ASSIGN_OR_RETURN(const Lease lease, FindLease(store_, request.id()));
  RETURN_IF_ERROR(caller.CheckCanActFor(lease.user()));
  return paddock::RenewLease(store_, lease.id(), 0);
}

absl::StatusOr<LeaseList> FarmApi::ListLeases(const Caller& /*caller*/,
                                              const NoArguments& /*request*/) const {
  ASSIGN_OR_RETURN(const std::vector<Lease> leases, paddock::ListLeases(store_));
  LeaseList list;
  list.mutable_leases()->Add(leases.begin(), leases.end());
  return list;
}

}  // namespace paddock
