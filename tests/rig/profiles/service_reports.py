"""The output of `dumpsys` for a simulated phone."""

from thermal_model import ThermalModel

POWER_REPORT = (
    "POWER MANAGER (dumpsys power)\n\nPower Manager State:\n  mWakefulness=Asleep\n"
    "  mIsPowered=true\n\nBattery saving stats:\n  Battery Saver is currently: OFF\n"
)
# The cached section keeps the temperatures of the last threshold crossing.
CACHED_TEMPERATURES_C = (61.0, 20.0, 22.0)
CPU_BATTERY_SKIN_TYPES = (0, 2, 3)


def format_temperatures(names: tuple[str, ...], values_c: tuple[float, ...], status: int) -> str:
    return "".join(
        f"\tTemperature{{mValue={value_c:.1f}, mType={sensor_type}, mName={name}, "
        f"mStatus={status if sensor_type == 3 else 0}}}\n"
        for name, value_c, sensor_type in zip(names, values_c, CPU_BATTERY_SKIN_TYPES, strict=True)
    )


def format_thermal_report(model: ThermalModel) -> str:
    listeners = "\tcallbacks: 1\n\tkilled: false\n\tbroadcasts count: -1\n"
    header = (
        f"IsStatusOverride: false\nThermalEventListeners:\n{listeners}"
        f"ThermalStatusListeners:\n{listeners}"
        f"Thermal Status: {model.get_status()}\nCached temperatures:\n"
    )
    names = model.profile.hal_sensor_names
    if names is None:
        return header + "HAL Ready: false\n"
    current_c = (model.get_cpu_c(), model.get_battery_c(), model.skin_c)
    return (
        header
        + format_temperatures(names, CACHED_TEMPERATURES_C, 0)
        + f"HAL Ready: true\nHAL connection:\n\t{model.profile.hal_connection}\n"
        + "Current temperatures from HAL:\n"
        + format_temperatures(names, current_c, model.get_status())
        + "Current cooling devices from HAL:\n"
    )


def format_battery_report(model: ThermalModel) -> str:
    return (
        "Current Battery Service state:\n  AC powered: false\n  USB powered: true\n"
        "  Wireless powered: false\n  status: 2\n  health: 2\n  present: true\n"
        f"  level: {model.charge_percent}\n  scale: 100\n  voltage: 4100\n"
        f"  temperature: {10 * model.get_battery_c():.0f}\n  technology: Li-ion\n"
    )
