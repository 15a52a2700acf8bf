#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "common/case/cpu_set.h"
#include "proto/agent.pb.h"

namespace paddock {

// One quantity that a SensorSource measures. It becomes a track in the result.
class Sensor {
 public:
  // How the monitor obtains readings. For kEverySample and kSlowSample, the monitor calls Read on
  // its own thread while the workload is timed, so Read must not block, allocate or start a
  // process.
  enum class Schedule {
    kEverySample,  // at the case's sample rate
    kSlowSample,   // every 100 to 250 ms
    kPolled,       // from the SensorSource's methods; Read returns the latest reading
  };

  explicit Sensor(Schedule schedule) : schedule_(schedule) {}
  virtual ~Sensor() = default;

  // Returns the value in the unit of description(), or nullopt if there is no plausible value.
  virtual std::optional<double> Read() const = 0;
  // A sensor that is unavailable at the start of a plan has no track in that plan.
  virtual bool IsAvailable() const = 0;

  Schedule schedule() const { return schedule_; }
  const Event::Sensor& description() const { return description_; }

 protected:
  Event::Sensor description_;

 private:
  Schedule schedule_;
};

// A reading of a kPolled sensor.
struct SensorReading {
  const Sensor* sensor = nullptr;
  int64_t at_ns = 0;            // on the clock of NowNs()
  std::optional<double> value;  // absent if the source failed to report it
};

// CPUs that share a clock. The sensors are in kHz and are never null.
struct ClockPolicy {
  CpuSet cpus;
  std::optional<double> min_khz;
  std::optional<double> max_khz;  // excludes boost frequencies, if the driver lists its steps
  std::unique_ptr<const Sensor> clock;
  std::unique_ptr<const Sensor> cap;
  std::unique_ptr<const Sensor> floor;
  std::unique_ptr<const Sensor> hardware_limit;  // applies in addition to the cap
};

}  // namespace paddock
