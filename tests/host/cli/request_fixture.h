#pragma once

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "host/cli/command_line.h"
#include "host/cli/job_request.h"
#include "tests/support/temp_directory.h"

namespace paddock::cli {

using StringList = std::vector<std::string>;

class RequestTest : public ::testing::Test {
 protected:
  RequestTest() {
    unsetenv("ANDROID_SERIAL");
    std::filesystem::current_path(directory_.path());
    for (const char* name : {"a.tflite", "b.v2.onnx", "in.bin", "k=v.bin", "lab/m.tflite"}) {
      directory_.Write(name, "data");
    }
    directory_.Write("empty", "");
  }
  ~RequestTest() override { std::filesystem::current_path("/"); }

  absl::StatusOr<LocalJob> TryBuildJob(const StringList& arguments) const {
    ASSIGN_OR_RETURN(const Invocation invocation, ParseCommandLine(commands_, arguments));
    if (invocation.command->name == "probe") return BuildProbeJob(invocation.arguments);
    return invocation.command->name == "run" ? BuildRunJob(invocation.arguments)
                                             : BuildExecJob(invocation.arguments);
  }

  LocalJob BuildJob(const StringList& arguments) const {
    absl::StatusOr<LocalJob> job = TryBuildJob(arguments);
    EXPECT_TRUE(job.ok()) << job.status();
    return job.ok() ? *std::move(job) : LocalJob();
  }

  JobRequest BuildRequest(const StringList& arguments) const {
    return ConvertToRequest(BuildJob(arguments));
  }

  std::string GetRejectionMessage(const StringList& arguments) const {
    const absl::Status status = TryBuildJob(arguments).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << absl::StrJoin(arguments, " ") << ": " << status;
    return GetMessage(status);
  }

  StringList WriteSuite(const std::string& text, StringList options = {}) const {
    directory_.Write("lab/s.toml", text);
    options.insert(options.begin(), {"run", "lab/s.toml"});
    return options;
  }

  StringList ExpandSweep(const StringList& arguments) const {
    StringList cases;
    const JobRequest request = BuildRequest(arguments);
    for (const Case& spec : request.cases()) {
      cases.push_back(fmt::format("{}/{}/{}", spec.name(), spec.cpus(), spec.threads()));
    }
    return cases;
  }

  testing::TempDirectory directory_;
  std::vector<Command> commands_ = {BuildRunCommand(), BuildExecCommand(), BuildProbeCommand(),
                                    BuildShowCommand(), BuildJobsCommand()};
};

}  // namespace paddock::cli
