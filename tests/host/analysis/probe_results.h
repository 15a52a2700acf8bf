// Builds probe results from agent events.
#pragma once

#include <string>

#include "host/analysis/result_builder.h"
#include "tests/support/text_proto.h"

namespace paddock {

inline Device MakeTwoClusterDevice() {
  return testing::ParseTextProto<Device>(
      "clusters { cpus: [0, 1] } clusters { cpus: 2 speed_rank: 1 }");
}

inline Result BuildProbeResult(const std::string& report, const std::string& status = "OK") {
  ResultBuilder builder;
  builder.Add(testing::ParseTextProto<Event>("started { cpus: [0, 2] }"));
  builder.Add(testing::ParseTextProto<Event>("probed { " + report + " }"));
  builder.Add(testing::ParseTextProto<Event>("ended { status: " + status + " }"));
  return builder.Build(testing::ParseTextProto<Case>("probe: true threads: 1"),
                       MakeTwoClusterDevice());
}

inline std::string FormatProbedCore(int cpu, double gops) {
  return "cores { cpu: " + std::to_string(cpu) + " peaks { type: 'int8' gops: 999 } " +
         "peaks { type: 'fp32' gops: 1 } peaks { type: 'fp32' gops: " + std::to_string(gops) +
         " } }";
}

}  // namespace paddock
