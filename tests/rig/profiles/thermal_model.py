"""A first-order thermal model, with a governor that lowers a clock limit in steps."""

import math

from device_profiles import Profile

COOL_SKIN_C = 27.0
HYSTERESIS_C = 1.9
SKIN_TIME_CONSTANT_S = 120
CPU_TIME_CONSTANT_S = 0.3
# The steady-state rises for each busy core at its maximum clock.
SKIN_RISE_C = 22
CPU_RISE_C = 30
IDLE_CPU_OFFSET_C = 3
BATTERY_OFFSET_C = -2
MAX_THROTTLE_STEPS = 3


class ThermalModel:
    def __init__(self, profile: Profile, state: str, speed: float) -> None:
        self.profile = profile
        self.speed = speed  # model seconds for each real second
        self.ambient_c = 25.0
        self.skin_c = {
            "cool": COOL_SKIN_C,
            "warm": profile.warm_skin_c,
            "throttled": profile.throttled_skin_c,
        }[state]
        self.battery_c: float | None = None  # overrides the modeled battery temperature
        self.charge_percent = 80
        self.throttle_steps = MAX_THROTTLE_STEPS if state == "throttled" else 0
        self.cpu_rise_c = 0.0
        self.since_poll_s = 0.0

    def get_limit_khz(self, cpu: int) -> int:
        return self.profile.steps_khz[cpu][-1 - self.throttle_steps]

    def get_cpu_c(self) -> float:
        return self.skin_c + IDLE_CPU_OFFSET_C + self.cpu_rise_c

    def get_battery_c(self) -> float:
        return self.skin_c + BATTERY_OFFSET_C if self.battery_c is None else self.battery_c

    def get_status(self) -> int:
        return sum(self.skin_c >= threshold for threshold in self.profile.status_thresholds_c)

    def advance(self, real_elapsed_s: float, busy_core_count: int) -> None:
        elapsed_s = real_elapsed_s * self.speed
        power = busy_core_count * self.get_limit_khz(1) / self.profile.steps_khz[1][-1]
        skin_error_c = self.ambient_c + SKIN_RISE_C * power - self.skin_c
        self.skin_c -= skin_error_c * math.expm1(-elapsed_s / SKIN_TIME_CONSTANT_S)
        cpu_error_c = CPU_RISE_C * power - self.cpu_rise_c
        self.cpu_rise_c -= cpu_error_c * math.expm1(-elapsed_s / CPU_TIME_CONSTANT_S)
        poll_count, self.since_poll_s = divmod(
            self.since_poll_s + elapsed_s, self.profile.poll_interval_s
        )
        if self.skin_c >= self.profile.throttle_skin_c:
            self.throttle_steps = min(self.throttle_steps + int(poll_count), MAX_THROTTLE_STEPS)
        elif self.skin_c < self.profile.throttle_skin_c - HYSTERESIS_C:
            self.throttle_steps = max(self.throttle_steps - int(poll_count), 0)
