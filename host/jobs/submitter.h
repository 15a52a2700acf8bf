#pragma once

#include <optional>
#include <string>

#include "proto/lab.pb.h"

namespace paddock {

// The user on whose behalf a request selects devices and submits jobs.
struct Submitter {
  static Submitter FromSchedule(const Schedule& schedule) {
    return {schedule.user(), schedule.project(), schedule.may_use_local()};
  }
  Schedule ToSchedule(const JobRequest& request) const {
    Schedule schedule;
    *schedule.mutable_request() = request;
    schedule.set_user(user);
    schedule.set_project(project);
    schedule.set_may_use_local(may_use_local);
    return schedule;
  }

  std::string user;
  std::string project;
  bool may_use_local = false;
  std::optional<int64_t> source_job;  // StoredSchedule::source_job, for a scheduled job
};

}  // namespace paddock
