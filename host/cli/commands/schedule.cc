#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <set>

#include "common/base/text.h"
#include "host/cli/dry_run.h"
#include "host/cli/job_request.h"
#include "host/cli/unary_command.h"
#include "host/client/upload.h"
#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

std::string FormatSchedulesTable(const ScheduleList& list) {
  if (list.schedules().empty()) return "Nothing is scheduled.\n";
  Table table(
      {{"schedule"}, {"name"}, {"on"}, {"when"}, {"next"}, {"user"}, {"last job"}, {"problem"}});
  for (const Schedule& schedule : list.schedules()) {
    const std::string when = JoinNonEmpty(
        {TextIf(schedule.soak(), "while idle"),
         TextIf(schedule.every_s() > 0, fmt::format("every {:g} s", schedule.every_s())),
         TextIf(!schedule.daily_at().empty(), "daily at " + schedule.daily_at())});
    table.Add({schedule.id(), schedule.request().name(),
               absl::StrJoin(schedule.request().on(), "; "), when,
               FormatLocalTime(schedule.next_at()), schedule.user(), schedule.last_job(),
               schedule.last_error()});
  }
  return table.Render();
}

absl::StatusOr<Exit> ManageSchedules(const Arguments& arguments) {
  if (int{arguments.Has("list")} + int{arguments.Has("remove")} +
          int{!arguments.operands.empty()} !=
      1) {
    return absl::InvalidArgumentError(
        "specify exactly one of: a suite or models, --list, --remove ID");
  }
  if (arguments.Has("list")) {
    return CallAndPrint<ScheduleList>(arguments, "ListSchedules", NoArguments(),
                                      FormatSchedulesTable);
  }
  if (arguments.Has("remove")) {
    return CallAndPrint<Schedule>(arguments, "RemoveSchedule", MakeId(arguments.Value("remove")),
                                  [](const Schedule& removed) {
                                    return EscapeControlCharacters(removed.id()) + " is removed.\n";
                                  });
  }
  Schedule schedule;
  schedule.set_daily_at(arguments.Value("at"));
  schedule.set_soak(arguments.Has("soak"));
  ASSIGN_OR_RETURN(const double every_s, ParseDurationOption(arguments, "every"));
  schedule.set_every_s(every_s);
  ASSIGN_OR_RETURN(LocalJob job, BuildRunJob(arguments));
  if (job.is_dry_run) return PrintDryRun(job, arguments);
  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  Progress progress;
  ASSIGN_OR_RETURN(*schedule.mutable_request(),
                   UploadFilesWithUserCache(*farm, progress, std::move(job)));
  progress.Erase();
  return CallAndPrint<Schedule>(arguments, "AddSchedule", schedule, [](const Schedule& created) {
    ScheduleList list;
    *list.add_schedules() = created;
    return FormatSchedulesTable(list);
  });
}

}  // namespace

Command BuildScheduleCommand() {
  std::vector<Option> options = {
      {"at", "HH:MM", "run daily at this time, in the daemon's time zone"},
      {"every", "TIME", "run at this interval"},
      {"soak", "", "run a randomly chosen case whenever a device is idle"},
      {"list", "", "list the schedules"},
      {"remove", "ID", "remove a schedule"}};
  const std::set<std::string> single_job_options = {"detach", "raw", "output-dir", "key", "lease"};
  for (const Option& option : BuildJobOptions(CaseOption::Workload::kAny)) {
    if (!single_job_options.contains(option.name)) options.push_back(option);
  }
  return {.name = "schedule",
          .summary = "Run a suite repeatedly, using a snapshot of its files",
          .operands = Command::Operands::kAny,
          .operand_usage = "[MODEL... | SUITE.toml]",
          .options = std::move(options),
          .examples = {"paddock schedule nightly.toml --at 02:00 --on all --label branch=main",
                       "paddock schedule a.tflite b.onnx --soak --on tag=spare",
                       "paddock schedule --list"},
          .run = ManageSchedules};
}

}  // namespace paddock::cli
