// Assigns a unique display name to each result of a job.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "proto/job.pb.h"

namespace paddock::cli::exports {

class UniqueNames {
 public:
  // Returns `name` on its first use, then "`name` #2" and so on.
  std::string MakeUnique(const std::string& name);

 private:
  std::unordered_map<std::string, size_t> use_counts_;
};

// A result and its display names, in which control characters are escaped.
struct Entry {
  const Result* result = nullptr;
  const Comparison* comparison = nullptr;  // if its case has a base
  size_t series = 0;                       // index of the (case, device) pair, from 0
  std::string subject;                     // "mobilenet (litert, 2 threads)"
  std::string device;                      // "Pixel 8 1A2B3C"
  std::string series_name;                 // "`subject` on `device`"
  std::string name;                        // with the round, if there are several
};

// One entry per result, in the job's order. The entries point into `job`.
std::vector<Entry> BuildEntries(const Job& job);

bool IsValid(const Result& result);

// The result's error and findings, joined by semicolons.
std::string FormatRemarks(const Result& result);

// "old -> new (litert, 1 thread) on Pixel 8 1A2B3C", printable.
std::string FormatComparisonName(const Comparison& comparison);

// "+3.1% (+2.0% to +4.2%), mean +5.0% (+3.0% to +7.0%), against job 3f9c01ab7e", or why there is no
// ratio.
std::string FormatChange(const Comparison& comparison);

// "12.3 ms p50", followed by the energy if it was measured; or empty.
std::string FormatMainFigures(const Result& result);

// The reason that the job's results are incomplete; empty if they are complete.
std::string DescribeIncompleteJob(const Job& job);

}  // namespace paddock::cli::exports
