// Builds model results from agent events.
#pragma once

#include <string>

#include "host/analysis/result_builder.h"
#include "tests/support/text_proto.h"

namespace paddock {

// Builds the result of one launch with one iteration and the additional `events`.
inline Result BuildResultFromEvents(const std::string& options, const std::string& launched,
                                    const std::string& events) {
  const auto batch = testing::ParseTextProto<EventBatch>(
      "events { launched {" + launched + "} }" +
      "events { iterations { start_ns: 0 duration_ns: 1000000 } }" + events +
      "events { ended { status: OK } }");
  ResultBuilder builder;
  for (const Event& event : batch.events()) builder.Add(event);
  return builder.Build(testing::ParseTextProto<Case>("model { name: 'm' } " + options), Device());
}

}  // namespace paddock
