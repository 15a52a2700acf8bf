#pragma once

#include <string>
#include <vector>

#include "proto/job.pb.h"

namespace paddock::cli {

enum class Detail {
  kTable,   // the table, then errors and findings
  kOutput,  // the commands' output, then the table
  kFull,    // every detail of each result, then the table
};

// Formats a job whose results are sorted. The table omits columns to fit `width`.
std::string FormatJobReport(const Job& job, Detail detail, size_t width);

// One printable line about a device of Job.left_out.
std::string FormatOmittedDevice(const Device& device);

// "PASS"; empty until the job has ended.
std::string FormatVerdict(const Job& job);

// Returns a printable line for each of the first 20 entries of Job.failures, and a line with the
// number of remaining entries.
std::vector<std::string> ListFailures(const Job& job);

// The job's state in lower case, such as "running".
std::string FormatJobState(const Job& job);

}  // namespace paddock::cli
