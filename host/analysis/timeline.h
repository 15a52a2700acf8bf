#pragma once

#include "proto/views.pb.h"

namespace paddock {

// Downsamples an attempt's iterations and sensor samples for plotting, preserving minima and
// maxima.
Timeline BuildTimeline(const Raw& iterations, const Raw& samples,
                       const google::protobuf::RepeatedPtrField<SensorSummary>& sensors,
                       const TimelineRequest& request);

}  // namespace paddock
