#pragma once

#include <string>
#include <vector>

#include "proto/job.pb.h"

namespace paddock::cli {

// "+3.1%"
std::string FormatPercentChange(double ratio);

// "+3.1% (+2.0% to +4.2%)"; empty if the comparison has no mean ratio.
std::string FormatMeanChange(const Comparison& comparison);

// "SAME", "SLOWER (mean)", "FASTER (typical, mean)" or "not compared".
std::string FormatOutcome(const Comparison& comparison);

// Returns a printable line for each of the first 20 comparisons that have a problem, and a line
// with the number of remaining ones.
std::vector<std::string> ListNotCompared(const Job& job);

// The verdict's causes and the job's notes, as Markdown lists; empty if there are none.
std::string FormatCausesAsMarkdown(const Job& job);

// Formats a job's comparisons and their summary for a terminal of `width` columns.
std::string FormatComparisonReport(const Job& job, size_t width);

// Formats a job's comparisons and their summary as Markdown for a pull request.
std::string FormatComparisonMarkdown(const Job& job);

}  // namespace paddock::cli
