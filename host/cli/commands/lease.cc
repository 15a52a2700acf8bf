#include <fmt/core.h>

#include <thread>

#include "common/base/text.h"
#include "host/cli/job_request.h"
#include "host/cli/unary_command.h"
#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

constexpr std::chrono::minutes kDeviceIdleTimeout(11);  // exceeds the default case timeout

std::string FormatLease(const Lease& lease) {
  return EscapeControlCharacters(
             fmt::format("Lease {} holds {} ({}) until {}.{}", lease.id(), lease.serial(),
                         lease.model(), FormatLocalTime(lease.expires_at()),
                         TextIf(lease.busy(), " A case is still running on it."))) +
         "\n";
}

std::string FormatLeasesTable(const LeaseList& list) {
  if (list.leases().empty()) return "No device is leased.\n";
  Table table({{"lease"}, {"device"}, {"model"}, {"user"}, {"until"}, {"note"}});
  for (const Lease& lease : list.leases()) {
    table.Add({lease.id(), lease.serial(), lease.model(), lease.user(),
               FormatLocalTime(lease.expires_at()), lease.note()});
  }
  return table.Render();
}

absl::StatusOr<Exit> ManageLeases(const Arguments& arguments) {
  if (arguments.Has("list")) {
    return CallAndPrint<LeaseList>(arguments, "ListLeases", NoArguments(), FormatLeasesTable);
  }
  RenewLeaseRequest renewal;
  ASSIGN_OR_RETURN(const double seconds, ParseDurationOption(arguments, "for"));
  renewal.set_seconds(seconds);
  renewal.set_id(arguments.Value("renew"));
  if (arguments.Has("renew")) {
    return CallAndPrint<Lease>(arguments, "RenewLease", renewal, FormatLease);
  }

  LeaseRequest request;
  for (const std::string& on : arguments.Values("on")) request.add_on(on);
  for (const std::string& on : arguments.operands) request.add_on(on);
  AddDefaultDevice(request.mutable_on());
  request.set_seconds(seconds);
  request.set_note(arguments.Value("note"));
  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  ASSIGN_OR_RETURN(Lease lease, farm->CallUnary<Lease>("AcquireLease", request));
  if (lease.busy()) PrintNote("lease " + lease.id() + ": waiting for the running case to finish");
  renewal.set_id(lease.id());
  const auto deadline = std::chrono::steady_clock::now() + kDeviceIdleTimeout;
  while (lease.busy() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    ASSIGN_OR_RETURN(lease, farm->CallUnary<Lease>("RenewLease", renewal));
  }
  RETURN_IF_ERROR(PrintReply(arguments, lease, [&] { return FormatLease(lease); }));
  return lease.busy() ? Exit::kFarmError : Exit::kOk;
}

absl::StatusOr<Exit> ReleaseLease(const Arguments& arguments) {
  return CallAndPrint<Lease>(
      arguments, "ReleaseLease", MakeId(arguments.operands.front()),
      [](const Lease& lease) { return EscapeControlCharacters(lease.serial()) + " is free.\n"; });
}

}  // namespace

Command BuildLeaseCommand() {
  return {.name = "lease",
          .summary = "Reserve one device, so that only jobs with --lease run on it",
          .operands = Command::Operands::kZeroOrOne,
          .operand_usage = "[DEVICE]",
          .options = {{"on", "DEVICES",
                       "serial or selector; one available matching device is leased", true},
                      {"for", "TIME", "lease duration (default: 30m)"},
                      {"note", "TEXT", "purpose of the lease, shown to other users"},
                      {"renew", "ID", "renew this lease for the --for duration, starting now"},
                      {"list", "", "list the leases"}},
          .examples = {"paddock lease --on 'model=Pixel 8' --for 2h --note debugging",
                       "paddock lease --renew 3f9c01ab7e22"},
          .run = ManageLeases};
}

Command BuildReleaseCommand() {
  return {.name = "release",
          .summary = "Release a leased device",
          .operands = Command::Operands::kOne,
          .operand_usage = "LEASE",
          .examples = {"paddock release 3f9c01ab7e22"},
          .run = ReleaseLease};
}

}  // namespace paddock::cli
