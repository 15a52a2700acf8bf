#include "host/cli/dry_run.h"

#include <string>
#include <utility>

#include "host/cli/output.h"
#include "host/domain/case_key.h"
#include "host/domain/input_format.h"
#include "host/report/table.h"
#include "host/suite/file_origin.h"
#include "host/suite/local_model_resolver.h"

namespace paddock::cli {
namespace {

Case CompleteDryRunSide(LocalModelResolver& resolver, const LocalCase& local_case,
                        const Case& side) {
  Case completed = resolver.CompleteCase(local_case, side);
  CaseKey key = BuildLocalSideKey(local_case, side);
  if (completed.has_key()) key.set_signature(completed.key().signature());
  completed.set_name(key.name());
  completed.set_configuration(FormatConfiguration(key));
  completed.clear_key();  // Only the daemon can assign the final key.
  return completed;
}

std::string FormatDryRunTable(const JobRequest& request) {
  Table table({{"case"}, {"configuration"}, {"dynamic inputs"}, {"base"}});
  for (const Case& spec : request.cases()) {
    const Case& base = spec.base();
    table.Add({spec.name(), spec.configuration(), FormatShapesBriefly(spec.shapes()),
               spec.has_base() ? base.name() + " (" + base.configuration() + ")" : ""});
  }
  return table.Render() + "\n" + FormatCount(request.cases_size(), "case") +
         "; nothing was submitted.\n";
}

}  // namespace

absl::StatusOr<Exit> PrintDryRun(const LocalJob& job, const Arguments& arguments) {
  JobRequest request = job.request;
  LocalModelResolver resolver;
  for (const LocalCase& local_case : job.cases) {
    const Case& spec = local_case.spec();
    Case& completed = *request.add_cases() = CompleteDryRunSide(resolver, local_case, spec);
    if (!spec.has_base()) continue;
    *completed.mutable_base() = CompleteDryRunSide(resolver, local_case, spec.base());
  }
  RETURN_IF_ERROR(PrintReply(arguments, request, [&] { return FormatDryRunTable(request); }));
  return Exit::kOk;
}

}  // namespace paddock::cli
