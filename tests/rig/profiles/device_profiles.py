"""The simulated phones. Each has two cores: the real chip's slowest and its fastest."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Profile:
    properties: dict[str, str]
    governor: str
    steps_khz: tuple[tuple[int, ...], tuple[int, ...]]  # ascending, for cpu0 and cpu1
    # The skin temperatures of the initial states "warm" and "throttled".
    warm_skin_c: float
    throttled_skin_c: float
    # The limit falls by one step each poll from this skin temperature.
    throttle_skin_c: float
    limit_file: Literal["cpufreq/scaling_max_freq", "dcvsh_freq_limit"]
    poll_interval_s: float
    # The skin temperatures of the thermal statuses 1, 2 and so on.
    status_thresholds_c: tuple[float, ...] = ()
    # The HAL's names for the CPU, the battery and the skin. None if there is no thermal HAL.
    hal_sensor_names: tuple[str, str, str] | None = None
    hal_connection: str = "ThermalHAL AIDL 1  connected: yes"
    has_readable_zones: bool = False
    has_readable_battery: bool = False
    has_hardware_limit: bool = False
    boost_khz: int | None = None  # cpu1's boost frequency, which its cap excludes
    # "strict" discards the mask of a thread that runs on a halted core; "pinnable" honors it.
    core_control: Literal["strict", "pinnable"] | None = None
    honors_fixed_performance: bool = False


def build_properties(manufacturer: str, model: str, soc: str, release: int) -> dict[str, str]:
    soc_manufacturer, soc_model = soc.split(" ", 1)
    return {
        "ro.product.manufacturer": manufacturer,
        "ro.product.model": model,
        "ro.soc.manufacturer": soc_manufacturer,
        "ro.soc.model": soc_model,
        "ro.build.version.release": str(release),
        "ro.build.version.sdk": str(release + 20),
    }


PROFILES = {
    "pixel-8": Profile(
        properties=build_properties("Google", "Pixel 8", "Google Tensor G3", 16),
        governor="sched_pixel",
        steps_khz=(
            (324000, 955000, 1197000, 1328000, 1425000, 1548000, 1704000),
            (500000, 1557000, 2363000, 2556000, 2687000, 2850000, 2914000),
        ),
        warm_skin_c=36.5,
        throttled_skin_c=38,
        throttle_skin_c=37,
        limit_file="cpufreq/scaling_max_freq",
        poll_interval_s=7,
        status_thresholds_c=(39, 43, 45, 46.5, 52, 55),
        hal_sensor_names=("BIG", "battery", "VIRTUAL-SKIN"),
        has_readable_battery=True,
        honors_fixed_performance=True,
    ),
    "galaxy-s24": Profile(
        properties=build_properties("samsung", "SM-S921U", "QTI SM8650", 14),
        governor="walt",
        steps_khz=(
            (364800, 1132800, 1574400, 1804800, 2035200, 2265600),
            (480000, 1708800, 2304000, 2688000, 3052800, 3302400),
        ),
        warm_skin_c=38.5,
        throttled_skin_c=41,
        throttle_skin_c=40,
        limit_file="cpufreq/scaling_max_freq",
        poll_interval_s=2,
        status_thresholds_c=(38, 40, 42, 45),
        hal_sensor_names=("AP", "BAT", "SKIN"),
        has_hardware_limit=True,
        core_control="pinnable",
    ),
    "snapdragon-8-gen2": Profile(
        properties=build_properties("QUALCOMM", "Kalama for arm64", "QTI SM8550", 13),
        governor="walt",
        steps_khz=(
            (307200, 1113600, 1459200, 1670400, 1785600, 2016000),
            (595200, 1593600, 2092800, 2476800, 2726400, 2956800),
        ),
        warm_skin_c=38.5,
        throttled_skin_c=41,
        throttle_skin_c=40,
        limit_file="dcvsh_freq_limit",
        poll_interval_s=0.5,
        status_thresholds_c=(38, 42, 44, 47),
        hal_sensor_names=("CPU7", "battery", "skin"),
        hal_connection="ThermalHAL 2.0 connected: yes",
        has_readable_zones=True,
        has_hardware_limit=True,
        boost_khz=3187200,
        core_control="strict",
    ),
    "mediatek": Profile(
        properties=build_properties("alps", "MediaTek Phone", "Mediatek MT6789", 15),
        governor="schedutil",
        steps_khz=(
            (500000, 1000000, 1500000, 1666000, 1800000, 2000000),
            (725000, 1100000, 1600000, 1800000, 2000000, 2200000),
        ),
        warm_skin_c=38.5,
        throttled_skin_c=42,
        throttle_skin_c=41,
        limit_file="cpufreq/scaling_max_freq",
        poll_interval_s=1,
    ),
}
