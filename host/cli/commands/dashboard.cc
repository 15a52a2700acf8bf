#include <absl/strings/str_replace.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "host/base/spawn_program.h"
#include "host/base/state_directory.h"
#include "host/cli/unary_command.h"

namespace paddock::cli {
namespace {

absl::StatusOr<Exit> OpenDashboard(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  ASSIGN_OR_RETURN(Dashboard dashboard, farm->CallUnary<Dashboard>("OpenDashboard", NoArguments()));
  if (const char* environment_token = std::getenv("PADDOCK_TOKEN");
      dashboard.token().empty() && environment_token != nullptr) {
    dashboard.set_token(environment_token);
  }
  // The token is in the URL fragment, which browsers do not send to servers.
  std::string link = dashboard.url() + "#token=" + dashboard.token();
  if (const char* project = std::getenv("PADDOCK_PROJECT")) {
    link += std::string("&project=") + project;
  }
  dashboard.set_url(link);
  RETURN_IF_ERROR(
      PrintReply(arguments, dashboard, [&] { return EscapeControlCharacters(link) + "\n"; }));
  if (arguments.Has("json") || arguments.Has("no-open") || isatty(STDOUT_FILENO) == 0) {
    return Exit::kOk;
  }

  // Pass the link to the browser in a private redirect page, because other users can read the
  // browser's command line.
  ASSIGN_OR_RETURN(const StateDirectory home, StateDirectory::Open());
  const std::string page = home.directory / "dashboard.html";
  const std::string target = absl::StrReplaceAll(link, {{"&", "&amp;"}, {"\"", "&quot;"}});
  RETURN_IF_ERROR(
      ReplaceFile(page, R"(<meta http-equiv="refresh" content="0;url=)" + target + "\">\n"));
  if (!SpawnProgram({.arguments = {"xdg-open", page}}).ok()) {
    PrintNote("cannot start xdg-open: open the link in a browser");
  }
  return Exit::kOk;
}

}  // namespace

Command BuildDashboardCommand() {
  return {.name = "dashboard",
          .summary = "Print the dashboard URL, including an access token, and open it",
          .options = {{"no-open", "", "print the URL without opening a browser"}},
          .examples = {"paddock dashboard", "paddock dashboard --json"},
          .run = OpenDashboard};
}

}  // namespace paddock::cli
