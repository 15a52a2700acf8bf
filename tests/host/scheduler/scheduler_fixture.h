#pragma once

#include <gmock/gmock.h>

#include "host/scheduler/scheduler.h"
#include "host/store/device_store.h"
#include "host/store/job_store.h"
#include "host/store/queue_store.h"
#include "host/store/result_store.h"
#include "tests/host/scheduler/fake_devices.h"
#include "tests/support/clock_offset_database.h"
#include "tests/support/job_builders.h"
#include "tests/support/simulated_loop.h"
#include "tests/support/temp_directory.h"

namespace paddock {

// A Scheduler with a real SQLite store, fake devices and simulated time. The device "phone" is
// connected. Each helper that causes an event returns when no coroutine can run.
class SchedulerFixture : public ::testing::Test {
 protected:
  static constexpr std::chrono::seconds kReconnectTimeout{120};

  SchedulerFixture() {
    EXPECT_EQ(RegisterHost(*store_), absl::OkStatus());
    ConnectDevice("phone");
  }

  void ConnectDevice(const std::string& device_id) {
    devices_.Connect(MakePhone(device_id));
    PublishAndWakeDevices();
  }

  void DisconnectDevice(const std::string& device_id) {
    GetAgent(device_id).Close();
    PublishAndWakeDevices();
  }

  // Does what the daemon's Coordinator does periodically.
  void PublishAndWakeDevices() {
    EXPECT_EQ(PublishDevices(*store_, devices_.ListConnectedDevices()), absl::OkStatus());
    loop_.loop()->Spawn(scheduler_.Wake(ListDevicesWithTasks(*store_).value()));
    loop_.RunUntilIdle();
  }

  // Advances the clocks of the store and the loop.
  void AdvanceTime(std::chrono::milliseconds duration) {
    store_clock_offset_ms_ += duration.count();
    loop_.AdvanceTime(duration);
  }

  // Returns the job's id.
  std::string SubmitJob(const NewJob& job) {
    std::string job_id = AddJob(*store_, job).value().job();
    PublishAndWakeDevices();
    return job_id;
  }

  void RequestCancellation(const std::string& job_id) {
    EXPECT_EQ(CancelJob(*store_, job_id).status(), absl::OkStatus());
    loop_.loop()->Spawn(scheduler_.Cancel(job_id));
    loop_.RunUntilIdle();
  }

  FakeAgent& GetAgent(const std::string& device_id = "phone") {
    return devices_.GetAgent(device_id);
  }

  // Throws if the device's connection has received no Run call.
  RunRequest GetLastRequest(const std::string& device_id = "phone") {
    const std::vector<RunRequest>& requests = GetAgent(device_id).requests();
    return requests.at(requests.size() - 1);
  }

  // Returns the case name of each Run call on the device's latest connection.
  std::vector<std::string> ListRequestedCases(const std::string& device_id = "phone") {
    std::vector<std::string> names;
    for (const RunRequest& request : GetAgent(device_id).requests()) {
      names.push_back(request.plan().case_().name());
    }
    return names;
  }

  void SendResponse(absl::StatusOr<EventBatch> response, const std::string& device_id = "phone") {
    ASSERT_TRUE(GetAgent(device_id).is_running()) << device_id << " has no active Run call";
    GetAgent(device_id).Respond(std::move(response));
    loop_.RunUntilIdle();
  }

  // Sends a plan's first event.
  void SendStartedEvent(const std::string& device_id = "phone") {
    EventBatch batch;
    Event* event = batch.add_events();
    event->set_number(1);
    event->mutable_started();
    SendResponse(batch, device_id);
  }

  // Sends `findings` and the final event, as the first response to the active Run call.
  void FinishPlan(Result::Status status = Result::OK, const std::string& device_id = "phone",
                  const std::vector<Finding::Code>& findings = {}) {
    EventBatch batch;
    for (const Finding::Code code : findings) batch.add_events()->mutable_finding()->set_code(code);
    batch.add_events()->mutable_ended()->set_status(status);
    uint32_t number = GetLastRequest(device_id).after_event();
    for (Event& event : *batch.mutable_events()) event.set_number(++number);
    SendResponse(batch, device_id);
  }

  std::vector<Result> ReadJobResults(const std::string& job_id) {
    std::vector<Result> results;
    const std::vector<StoredResult> page = ReadResults(*store_, job_id, 0).value();
    results.reserve(page.size());
    for (const StoredResult& stored : page) {
      results.push_back(stored.result);
    }
    return results;
  }

  std::vector<Result::Status> ReadResultStatuses(const std::string& job_id) {
    std::vector<Result::Status> statuses;
    for (const Result& result : ReadJobResults(job_id)) statuses.push_back(result.status());
    return statuses;
  }

  Job::State GetJobState(const std::string& job_id) {
    return GetJob(*store_, job_id).value().state();
  }

  testing::TempDirectory directory_;
  int64_t store_clock_offset_ms_ = 0;
  std::unique_ptr<Store> store_ =
      Store::Open(std::make_unique<ClockOffsetDatabase>(
                      OpenSqlite(directory_.path() / "store.db").value(), &store_clock_offset_ms_),
                  "here")
          .value();
  Artifacts artifacts_{directory_.path() / "files", std::nullopt, store_.get()};
  InstallTree install_tree_{directory_.path() / "lib"};
  ActivityTracker activity_tracker_;
  FakeDevices devices_;
  testing::SimulatedLoop loop_;
  Scheduler scheduler_{Scheduler::Dependencies{*loop_.loop(), *store_, devices_, artifacts_,
                                               install_tree_, activity_tracker_,
                                               kReconnectTimeout}};
};

}  // namespace paddock
