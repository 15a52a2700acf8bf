// Reads a job from the daemon, either as a snapshot or until the job ends.
#pragma once

#include <functional>
#include <string>

#include "host/cli/command.h"
#include "host/client/farm_client.h"
#include "host/client/progress.h"

namespace paddock::cli {

// Returns `operand`. If `operand` is "last", returns the job id that the daemon selects.
absl::StatusOr<std::string> ResolveJob(FarmClient& farm, const std::string& operand);

// Returns the job with its results sorted by round, case and device. If the connection is lost,
// reconnects and reads again, and restarts a local daemon if necessary. Polls `keep_watching` many
// times per second; when that callback returns false, returns the results received so far.
absl::StatusOr<Job> ReadJob(FarmClient& farm, const WatchRequest& request, Progress& progress,
                            const std::function<bool()>& keep_watching = nullptr);

WatchRequest BuildWatchRequest(const std::string& job, const Arguments& arguments, bool follow);

bool HasEnded(const Job& job);

// The exit status for the verdict of a job that has ended.
absl::StatusOr<Exit> GetExitStatus(const Job& job);

}  // namespace paddock::cli
