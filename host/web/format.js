// Formats numbers, times and states. An unmeasured value remains undefined.

import { h, renderTwoLines } from "./dom.js";

const [shortFormat, preciseFormat] =
  [3, 6].map((maxDigits) => new Intl.NumberFormat("en", { maximumSignificantDigits: maxDigits }));
const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const formatCount = (value) => value?.toLocaleString("en");
export const formatCountWithNoun = (value, noun) => `${formatCount(value)} ${noun}${value === 1 ? "" : "s"}`;
export const formatDateTime = (text) => (text ? dateFormat.format(new Date(text)) : undefined);
export const formatEnum = (name) => name[0] + name.slice(1).toLowerCase().replaceAll("_", " ");
export const joinParts = (...parts) => parts.filter(Boolean).join(" · ");

export const METRIC_FILTER = ["energy", "Metric", [["", "Latency"], ["true", "Energy"]]];

export function formatQuantity(value, unit = "", style = shortFormat) {
  if (value === undefined) return undefined;
  if (unit === "ms" && value > 0 && value < 0.1) return formatQuantity(value * 1000, "µs", style);
  if (unit === "ms" && value >= 10_000) return formatQuantity(value / 1000, "s", style);
  if (unit === "J" && Math.abs(value) < 1) return formatQuantity(value * 1000, "mJ", style);
  const digits = Math.abs(value) >= 1000 ? formatCount(Math.round(value)) : style.format(value);
  return `${digits} ${unit}`.trim();
}

/** Uses 6 significant digits, because adjacent ticks may have the same first 3 digits. */
export const formatTick = (value, unit) => formatQuantity(value, unit, preciseFormat);
export const formatMs = (value) => formatQuantity(value, "ms");
export const formatJoules = (value) => formatQuantity(value, "J");
export const formatPercent = (fraction) => (fraction >= 0 ? `${(100 * fraction).toFixed(1)}%` : undefined);

export function formatChange(ratio) {
  if (!Number.isFinite(ratio)) return undefined;
  return ratio >= 10 ? `×${formatQuantity(ratio)}` : `${ratio < 1 ? "−" : "+"}${formatPercent(Math.abs(ratio - 1))}`;
}

const NAMES_BY_TONE = {
  good: "READY VALID FASTER LOWER PASS",
  busy: "RUNNING STARTING SENDING",
  "": "QUEUED WAITING DONE CANCELLED SKIPPED SAME OFFLINE EXCLUDED",
  bad: `FAILED TIMEOUT LOST INVALID SLOWER HIGHER UNAVAILABLE QUARANTINED
        AFFINITY_LOST THROTTLED SUSPENDED FALLBACK WRONG_OUTPUT ENERGY_NOT_MEASURED
        FAIL REGRESSION FARM_ERROR`,
};

export const getTone = (name) =>
  Object.entries(NAMES_BY_TONE).find(([, names]) => names.split(/\s+/).includes(name))?.[0] ?? "warn";
export const renderBadge = (name) => h(`span.badge.${getTone(name)}`, formatEnum(name));
export const hasVerdict = (job) => job.verdict !== "VERDICT_UNSPECIFIED";
export const formatLabels = (labels) => Object.entries(labels).map(([key, value]) => `${key}=${value}`);
export const renderTag = (text) => h("span.badge", text);
export const renderDevice = ({ model, serial } = {}) =>
  renderTwoLines(model || serial || "No device", model && serial);

export function renderResultStatus({ status, valid }) {
  if (status !== "OK") return renderBadge(status);
  return renderBadge(valid ? "VALID" : "INVALID");
}

/** The statistic that history tracks for a result, as GetPrimaryMetric in host/domain selects it. */
export function getPrimaryMetric({ sustained, latency_ms: latency, metrics }) {
  const times = [
    ["sustained p50", sustained?.sustained_p50_ms], ["p50", latency?.p50], ["mean", latency?.mean],
    ["min", latency?.min],
  ];
  return [
    ...times.map(([name, value]) => ({ name, value, unit: "ms" })),
    ...metrics.filter((metric) => metric.better !== "DIRECTION_UNSPECIFIED"),
  ].find((metric) => metric.value > 0);
}
