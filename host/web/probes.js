// Probe results: core clocks, peak arithmetic throughput and memory performance.

import { buildResultPath } from "./api.js";
import {
  renderCard, defineColumn, renderEmptyState, renderFilters, h, renderHeading, renderLink,
  renderMeter, renderNotice, defineNumericColumn, renderPager, renderTable, renderTwoLines,
} from "./dom.js";
import {
  formatQuantity, renderBadge, joinParts, formatPercent, getTone, renderResultStatus,
  formatDateTime, formatEnum,
} from "./format.js";

const PROBES_PER_PAGE = 10;

const markIfDisturbed = (peak) => peak?.disturbed && renderBadge("DISTURBED");

function renderCoreCard(core, maxGops) {
  const peakColumns = [
    defineColumn("Type", (peak) => [peak.type, " ", h("span.muted", peak.isa), " ", markIfDisturbed(peak)]),
    defineNumericColumn("Gop/s", (peak) => formatQuantity(peak.gops)),
    defineColumn("", (peak) => renderMeter(peak.gops / maxGops)),
    defineNumericColumn("Per cycle", (peak) => formatQuantity(peak.ops_per_cycle)),
  ];
  const memoryColumns = [
    defineColumn("Level", (level) =>
      [level.level, " ", h("span.muted", formatQuantity(level.working_set_kib, "KiB"))]),
    defineNumericColumn("Read", (level) => formatQuantity(level.read_gb_s, "GB/s")),
    defineNumericColumn("Write", (level) => formatQuantity(level.write_gb_s, "GB/s")),
    defineNumericColumn("Copy", (level) => formatQuantity(level.copy_gb_s, "GB/s")),
    defineNumericColumn("Latency", (level) => formatQuantity(level.latency_ns, "ns")),
  ];
  return renderCard(null,
    renderTwoLines(h("h2", joinParts(`cpu${core.cpu}`, core.core)), joinParts(
      core.measured_ghz && `${formatQuantity(core.measured_ghz, "GHz")} measured`,
      core.max_ghz && `${formatQuantity(core.max_ghz, "GHz")} at most by cpufreq`)),
    core.error && renderNotice("bad", core.error),
    core.peaks.length > 0 && renderTable(peakColumns, core.peaks),
    core.memory.length > 0 && renderTable(memoryColumns, core.memory));
}

export function renderProbeCards({ cores, groups }) {
  if (!cores.length) return null;
  const maxGops = Math.max(...cores.flatMap((core) => core.peaks.map((peak) => peak.gops)));
  const columns = [
    defineColumn("Group", (group) =>
      renderTwoLines([group.name, " ", markIfDisturbed(group.peak)], `cpus ${group.cpus.join(", ")}`)),
    defineNumericColumn("fp32", (group) => formatQuantity(group.peak?.gops, "Gop/s")),
    defineNumericColumn("Memory read", (group) => formatQuantity(group.memory_read_gb_s, "GB/s")),
    defineNumericColumn("Scaling", (group) => formatPercent(group.scaling)),
  ];
  return [
    h(".columns", cores.map((core) => renderCoreCard(core, maxGops))),
    groups.length > 0 && renderCard("Cores at once", renderTable(columns, groups)),
  ];
}

export async function showProbesView(page) {
  const { on, case_name: caseName } = page.query;
  const list = await page.api.get("/results",
    { case_name: caseName || "probe", on, limit: PROBES_PER_PAGE, page: page.query.page });
  const probes = list.entries.filter(({ result }) => result.cores.length);
  const renderSection = ({ job, number, result }) => [
    renderTwoLines(h("h2", renderLink(buildResultPath(job, number), result.device.model || result.device.serial),
      " ", renderResultStatus(result)),
      joinParts(result.device.serial, result.device.soc, formatDateTime(result.started_at))),
    result.findings.map(({ code, detail }) => renderNotice(getTone(code), `${formatEnum(code)}: ${detail}`)),
    renderProbeCards(result),
  ];
  page.show(
    renderHeading("Probes", "Peak performance of each core, newest first",
      renderFilters(page, "Filter", ["case_name", "Case", "probe"], ["on", "Devices", "model=Pixel 8"])),
    probes.length ? probes.map(renderSection) : renderEmptyState("No probes here",
      "Measure one core of each cluster.", "paddock probe"),
    renderPager(page, "page", list.next_page));
}
