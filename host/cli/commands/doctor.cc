#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "common/base/text.h"
#include "host/base/state_directory.h"
#include "host/cli/follow_job.h"
#include "host/cli/job_request.h"
#include "host/cli/unary_command.h"
#include "host/client/upload.h"
#include "host/domain/runtimes.h"
#include "host/report/result_format.h"
#include "host/report/table.h"
#include "host/suite/local_job.h"

namespace paddock::cli {
namespace {

using Check = Diagnosis::Check;

void AddCheck(const std::string& subject, const std::string& name, Check::Verdict verdict,
              const std::string& detail, Diagnosis& diagnosis) {
  Check* check = diagnosis.add_checks();
  check->set_subject(subject);
  check->set_name(name);
  check->set_verdict(verdict);
  check->set_detail(detail);
}

// The diagnostic job runs a pinned command. --self-test adds a probe and one model per runtime.
absl::StatusOr<LocalJob> BuildDiagnosticJob(const Arguments& arguments) {
  LocalJob job;
  job.request.set_name("doctor");
  job.request.set_diagnostic(true);
  const auto add_case = [&](const char* name) {
    Case* spec = &job.cases.emplace_back().spec();
    spec->set_name(name);
    spec->set_timeout_s(60);
    spec->set_cool_timeout_s(0);
    return spec;
  };
  add_case("a pinned command")->add_command("true");
  if (!arguments.Has("self-test")) return job;
  add_case("a probe")->set_probe(true);
  for (const RuntimeDescriptor& runtime : GetRuntimes()) {
    if (runtime.self_test_model.empty()) continue;
    Case* spec = add_case(runtime.name.c_str());
    RETURN_IF_ERROR(job.cases.back().SetFile(
        spec->mutable_model(), GetInstallTreeDirectory() / "models" / runtime.self_test_model,
        EmptyFilePolicy::kRejected));
    spec->set_when("abi!=armv7");
    spec->set_profile(true);
  }
  return job;
}

void AddCapabilityChecks(const Device& device, Diagnosis& diagnosis) {
  for (const Capability& capability : device.capabilities()) {
    AddCheck(device.serial(), capability.name(),
             capability.available() ? Check::OK : Check::WARNING, capability.detail(), diagnosis);
  }
}

void AddWakeLockCheck(const Result& result, Diagnosis& diagnosis) {
  if (!result.device().has_sdk() || !result.has_conditions()) return;
  const std::string& serial = result.device().serial();
  const std::string& mechanism = result.conditions().kept_awake_by();
  // adb names a network device by its address or its mDNS service.
  const bool is_wireless = serial.contains(':') || serial.contains("._adb");
  if (mechanism.empty() && is_wireless) {
    AddCheck(serial, "wake lock", Check::WARNING,
             "there is none, so the device can suspend during a case: connect it by USB, or keep "
             "its screen on",
             diagnosis);
  } else {
    AddCheck(serial, "wake lock", Check::OK, mechanism.empty() ? "the USB connection" : mechanism,
             diagnosis);
  }
}

void AddResultChecks(const Result& result, Diagnosis& diagnosis) {
  std::vector<std::string> details = {result.error()};
  if (result.case_().has_model() && result.has_latency_ms()) {
    details.push_back(FormatNumber(result.latency_ms().p50()) + " ms");
  }
  for (const Finding& finding : result.findings()) details.push_back(FormatFinding(finding));
  Check::Verdict verdict = result.findings().empty() ? Check::OK : Check::WARNING;
  if (!result.valid()) verdict = Check::FAILED;
  AddCheck(result.device().serial(), result.case_().name(), verdict, JoinNonEmpty(details, "; "),
           diagnosis);
  if (result.case_index() != 0) return;
  AddWakeLockCheck(result, diagnosis);
  if (result.conditions().unread().empty()) return;
  AddCheck(result.device().serial(), "sensors", Check::WARNING,
           "results will lack " + absl::StrJoin(result.conditions().unread(), ", ") +
               ", which the adb shell user cannot read on this device",
           diagnosis);
}

absl::Status RunDiagnostics(const Arguments& arguments, Diagnosis& diagnosis) {
  ListDevicesRequest list_request;
  for (const std::string& on : arguments.Values("on")) list_request.add_on(on);
  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  ASSIGN_OR_RETURN(const DeviceList list, farm->CallUnary<DeviceList>("ListDevices", list_request));
  AddCheck("daemon", "answers", Check::OK, "", diagnosis);
  if (list.problem().empty() && list.devices().empty()) {
    AddCheck("adb", "devices", Check::FAILED,
             "no device matches. Enable USB debugging, try another cable, and check that lsusb "
             "lists the phone",
             diagnosis);
  } else {
    AddCheck("adb", "server", list.problem().empty() ? Check::OK : Check::FAILED, list.problem(),
             diagnosis);
  }
  for (const std::string& on :
       list.devices().empty() ? std::vector<std::string>() : arguments.Values("on")) {
    list_request.clear_on();
    list_request.add_on(on);
    list_request.set_at_once(true);
    ASSIGN_OR_RETURN(const DeviceList matches,
                     farm->CallUnary<DeviceList>("ListDevices", list_request));
    if (matches.devices().empty()) {
      AddCheck(on, "--on", Check::FAILED, "no device matches: paddock devices lists them",
               diagnosis);
    }
  }
  ASSIGN_OR_RETURN(LocalJob local_job, BuildDiagnosticJob(arguments));
  for (const Device& device : list.devices()) {
    if (device.state() != Device::READY) {
      const bool is_intentional =
          device.state() == Device::EXCLUDED || device.state() == Device::DRAINED;
      AddCheck(device.serial(), "agent", is_intentional ? Check::WARNING : Check::FAILED,
               device.problem(), diagnosis);
    } else if (!device.leased().empty() || !device.current_case().empty()) {
      AddCheck(device.serial(), "agent", Check::WARNING,
               "the device is leased or busy, so its checks were skipped", diagnosis);
    } else {
      AddCheck(device.serial(), "agent", Check::OK,
               JoinNonEmpty({device.model(), device.abi(), device.os()}), diagnosis);
      AddCapabilityChecks(device, diagnosis);
      local_job.request.add_on(device.id());
    }
  }
  if (local_job.request.on().empty()) return absl::OkStatus();
  Progress progress;
  ASSIGN_OR_RETURN(JobRequest request,
                   UploadFilesWithUserCache(*farm, progress, std::move(local_job)));
  request.set_idempotency_key(GenerateRandomHex(12));
  ASSIGN_OR_RETURN(Job job, farm->CallUnary<Job>("Submit", request));
  ASSIGN_OR_RETURN(job, ReadJob(*farm, BuildWatchRequest(job.job(), arguments, true), progress));
  for (const Result& result : job.results()) AddResultChecks(result, diagnosis);
  return absl::OkStatus();
}

absl::StatusOr<Exit> RunDoctor(const Arguments& arguments) {
  Diagnosis diagnosis;
  if (const absl::Status status = RunDiagnostics(arguments, diagnosis); !status.ok()) {
    AddCheck("daemon", "request", Check::FAILED, SanitizeUtf8(GetMessage(status)), diagnosis);
  }
  Table table({{}, {}, {}, {}});
  bool has_failed = false;
  for (const Check& check : diagnosis.checks()) {
    has_failed |= check.verdict() == Check::FAILED;
    table.Add(
        {Check::Verdict_Name(check.verdict()), check.subject(), check.name(), check.detail()});
  }
  RETURN_IF_ERROR(PrintReply(arguments, diagnosis, [&] { return table.Render(); }));
  return has_failed ? Exit::kCaseFailure : Exit::kOk;
}

}  // namespace

Command BuildDoctorCommand() {
  return {
      .name = "doctor",
      .summary = "Diagnose problems with adb, permissions and devices",
      .options = {{"on", "DEVICES", "serial, local, or selector; repeatable (default: all)", true},
                  {"self-test", "",
                   "also probe each device, and run a small model with two runtimes"}},
      .examples = {"paddock doctor", "paddock doctor --self-test --json > report.json"},
      .run = RunDoctor};
}

}  // namespace paddock::cli
