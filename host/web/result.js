// One result: its metrics, findings, timeline, operators and output.

import { buildJobPath, buildResultPath } from "./api.js";
import {
  renderCard, defineColumn, renderProperties, renderFilters, h, renderHeading, renderLink,
  renderMeter, renderNotice, defineNumericColumn, renderTable, renderTiles, renderTwoLines,
} from "./dom.js";
import { listEnergyTiles, renderRailsCard } from "./energy.js";
import {
  formatQuantity, formatCount, joinParts, formatMs, formatPercent, getTone, renderResultStatus,
  formatDateTime, formatEnum,
} from "./format.js";
import { renderProbeCards } from "./probes.js";
import { renderTimelineCards } from "./timeline.js";

const TIMELINE_POINTS = 1000;

function renderMetrics({ latency_ms: latency = {}, ...result }) {
  const interval = latency.p50_low !== undefined &&
    `95%: ${formatMs(latency.p50_low)} to ${formatMs(latency.p50_high)}`;
  return renderTiles(
    ["Sustained median", formatMs(result.sustained?.sustained_p50_ms), "over the last quarter"],
    [result.sustained ? "Median of the whole run" : "Median", formatMs(latency.p50), interval],
    ["Mean", latency.p50 === undefined && formatMs(latency.mean)],
    ["p90", formatMs(latency.p90), latency.min !== undefined && `fastest ${formatMs(latency.min)}`],
    ["p99", formatMs(latency.p99), latency.max !== undefined && `slowest ${formatMs(latency.max)}`],
    ["Iterations", formatCount(latency.count), result.mode],
    ["Load", formatMs(result.load_ms), result.prepare_ms !== undefined && `prepare ${formatMs(result.prepare_ms)}`],
    ["Peak memory", formatQuantity(result.peak_memory_mib, "MiB")],
    ...listEnergyTiles(result.energy),
    ...result.metrics.map((metric) => [metric.name, formatQuantity(metric.value, metric.unit)]));
}

function renderFinding({ code, detail, at_ms: atMs }) {
  const timeSuffix = atMs === undefined ? "" : ` at ${formatQuantity(atMs / 1000, "s")}`;
  return renderNotice(getTone(code), h("strong", `${formatEnum(code)}${timeSuffix}: `), detail);
}

function renderDetailsCard(result) {
  const { cpus, runtime, sustained, frames, counters, delegation, accuracy } = result;
  const formatClass = (top) => `${top.label || top.index} (${formatQuantity(top.score)})`;
  return renderCard("Details", renderProperties(
    ["Started", formatDateTime(result.started_at)],
    ["Took", formatMs(result.duration_ms)],
    ["Device", joinParts(result.device?.soc, result.device?.os, result.device?.abi)],
    ["Runtime", runtime && joinParts(`${runtime.name} ${runtime.version}`, runtime.build)],
    ["Command", result.case.command.join(" ")],
    ["Exit code", result.exit_code],
    ["CPUs", cpus &&
      `requested ${cpus.requested.join(", ") || "any"}; observed on ${cpus.observed.join(", ") || "none"}`],
    ["Launches", result.launches],
    ["First inference", formatMs(result.first_inference_ms)],
    ["Sustained", sustained &&
      `${formatMs(sustained.burst_p50_ms)} at first, ${formatMs(sustained.sustained_p50_ms)} at the end`],
    ["Frames missed", frames && `${formatCount(frames.missed)} of ${formatCount(frames.total)}`],
    ["Cycles an inference", formatQuantity(counters?.cycles_per_inference)],
    ["Accelerator", delegation &&
      joinParts(delegation.accelerator, formatPercent(delegation.share), delegation.precision)],
    ["Adapter", delegation?.adapter && `${delegation.adapter}${delegation.software ? " (software)" : ""}`],
    ["Top-1 accuracy", formatPercent(accuracy?.top1)],
    ["Top classes", result.top.map(formatClass).join(", ")]));
}

function renderOperatorsCard(title, operators, renderName) {
  const columns = [
    defineColumn("Operator", renderName),
    defineNumericColumn("Time", (op) => formatMs(op.ms_per_inference) ?? formatQuantity(op.cycles, "cycles")),
    defineNumericColumn("Share", (op) => formatPercent(op.percent / 100)),
    defineColumn("", (op) => renderMeter(op.percent / 100)),
  ];
  return operators.length > 0 && renderCard(title, renderTable(columns, operators, { pageRows: 10 }));
}

function renderSelectors(page, result) {
  const earlier = result.attempts.map(({ attempt, status }) => [`${attempt}`, `${attempt}: ${formatEnum(status)}`]);
  const fields = [];
  if (earlier.length) fields.push(["attempt", "Attempt", [["", "The last"], ...earlier]]);
  if (result.base) fields.push(["base", "Side", [["", "New"], ["true", "Base"]]]);
  return fields.length > 0 && renderFilters(page, "Show", ...fields);
}

// A sustained run has no finding for throttling. time_to_throttle_s is relative to the first
// measured iteration.
async function getThrottlingFindings({ sustained }, loadFullTimeline) {
  if (sustained?.time_to_throttle_s === undefined) return [];
  const [beginMs = 0] = (await loadFullTimeline()).measured.at_ms;
  const atMs = beginMs + 1000 * sustained.time_to_throttle_s;
  return [{ code: "THROTTLING_BEGAN", detail: sustained.throttle_evidence, at_ms: atMs }];
}

export async function showResultView(page, job, number) {
  const { attempt, base, from_ms: fromMs, to_ms: toMs } = page.query;
  const path = buildResultPath(job, number);
  const loadTimeline = (from, to) =>
    page.api.get(`${path}/timeline`, { attempt, base, from_ms: from, to_ms: to, points: TIMELINE_POINTS });
  // Render the result even if the timeline request fails.
  const [lastAttempt, timeline] =
    await Promise.all([page.api.get(path), loadTimeline(fromMs, toMs).catch((error) => ({ error }))]);
  const selectedAttempt = lastAttempt.attempts.find((earlier) => `${earlier.attempt}` === attempt) ?? lastAttempt;
  const side = (base && selectedAttempt.base) || selectedAttempt;
  const result = { ...side, device: lastAttempt.device, case: side.case ?? ((base && lastAttempt.case.base) || lastAttempt.case) };
  const hasTimeline = !timeline.error && (toMs || timeline.measured.count + timeline.unmeasured.count > 0);
  const throttling =
    hasTimeline ? await getThrottlingFindings(result, () => (fromMs ? loadTimeline() : timeline)) : [];
  const findings = [...result.findings, ...throttling];
  const charts = hasTimeline ? renderTimelineCards(page, timeline, findings, loadTimeline) : {};
  const outputs =
    [["Standard output", result.stdout], ["Standard error", result.stderr], ["Logcat", result.logcat]];
  const subtitle = joinParts(result.device?.model, result.device?.serial, result.case.configuration);

  page.show(
    renderHeading(result.case.name,
      [renderResultStatus(result), " ", subtitle, " · ", renderLink(buildJobPath(job), `Job ${job}`)],
      renderSelectors(page, lastAttempt)),
    result.error && renderNotice("bad", result.error),
    renderMetrics(result),
    findings.map(renderFinding),
    timeline.error && renderNotice("warn", `No timeline: ${timeline.error.message}`),
    charts.timeline,
    renderRailsCard(result.energy),
    renderProbeCards(result),
    h(".columns", charts.distribution, renderDetailsCard(result)),
    result.ops.length + result.op_types.length > 0 && h(".columns",
      renderOperatorsCard("Operators by type", result.op_types, (op) =>
        renderTwoLines(op.type, op.op_count && `× ${op.op_count}`)),
      renderOperatorsCard("Operators", result.ops, (op) => renderTwoLines(op.name, joinParts(op.type, op.ran_on)))),
    outputs.map(([title, text]) => text && renderCard(title, h("pre", text))));
  if (!page.signal.aborted) charts.draw?.();
}
