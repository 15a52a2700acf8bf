// Comparisons with their intervals: of a job that interleaved two sides, or of two stored jobs.

import { buildJobPath } from "./api.js";
import {
  renderCard, defineColumn, renderEmptyState, renderFilters, h, renderHeading, renderLink,
  renderNotice, defineNumericColumn, renderTable, renderTiles, renderTwoLines,
} from "./dom.js";
import {
  formatQuantity, renderBadge, formatChange, formatCountWithNoun, renderDevice, hasVerdict,
  joinParts, formatPercent, getTone, formatEnum,
} from "./format.js";
import { renderJobsTable, JOBS_PER_PAGE } from "./jobs.js";

const MAX_LISTED_LINES = 20;

function renderLines(lines) {
  const hiddenCount = lines.length - MAX_LISTED_LINES;
  return [
    lines.slice(0, MAX_LISTED_LINES).map((line) => h("span.line", line)),
    hiddenCount > 0 && h("span.line", `and ${hiddenCount} more`),
  ];
}

export const renderVerdict = (job) => hasVerdict(job) && renderNotice(`${getTone(job.verdict)}.verdict`,
  h("strong", `Verdict: ${formatEnum(job.verdict)}`), renderLines(job.failures.map((failure) => failure.message)));

function renderNotCompared(comparisons) {
  const lines = comparisons.filter((entry) => entry.problem)
    .map((entry) => `${entry.new_name} (${entry.new_configuration}) on ${entry.serial}: ${entry.problem}`);
  return lines.length > 0 && renderNotice("warn.not-compared", h("strong", "Not compared"), renderLines(lines));
}

const renderChange = (ratio, low, high) =>
  renderTwoLines(formatChange(ratio), low !== undefined && `${formatChange(low)} to ${formatChange(high)}`);

// The scale is the log ratio, from -maxLogRatio to +maxLogRatio.
function renderInterval(comparison, maxLogRatio) {
  const { ratio, ratio_low: low = ratio, ratio_high: high = ratio, threshold } = comparison;
  if (ratio === undefined) return undefined;
  const computePositionPercent = (value) => 50 + 47 * Math.max(-1, Math.min(1, Math.log(value) / maxLogRatio));
  const renderPart = (kind, from, to = from) => {
    const element = h(`.${kind}`);
    Object.assign(element.style, { left: `${computePositionPercent(from)}%`,
      width: `${computePositionPercent(to) - computePositionPercent(from)}%` });
    return element;
  };
  return h(`.interval.${getTone(comparison.outcome)}`,
    { role: "img", ariaLabel: `${formatChange(low)} to ${formatChange(high)}` },
    renderPart("zone", 1 / (1 + threshold), 1 + threshold), renderPart("zero", 1), renderPart("range", low, high),
    renderPart("dot", ratio));
}

function renderChanges(comparison) {
  const buildColumns = (title) => [
    defineColumn(title, (metric) => metric.name),
    defineNumericColumn("Base", (metric) => formatQuantity(metric.base, metric.unit)),
    defineNumericColumn("New", (metric) => formatQuantity(metric.new, metric.unit)),
    defineNumericColumn("Change", (metric) => formatChange(metric.new / metric.base)),
  ];
  return h("details",
    h("summary.muted", joinParts(comparison.method, comparison.pairs &&
      formatCountWithNoun(comparison.pairs, "pair")) || "Details"),
    comparison.notes.map((note) => h("small", note)),
    comparison.changes.length > 0 && renderTable(buildColumns("Figure"), comparison.changes),
    comparison.ops.length > 0 && renderTable(buildColumns("Operator"), comparison.ops, { pageRows: 10 }));
}

export function renderComparisonCards(comparisons, summary) {
  if (!comparisons.length) return null;
  // Clip each interval to a factor of 2, so that one wide interval does not compress the others.
  const maxLogRatio = comparisons
    .flatMap(({ ratio, ratio_low: low, ratio_high: high, threshold }) =>
      [Math.max(low, ratio / 2), ratio, Math.min(high, ratio * 2), 1 + 2 * threshold])
    .filter((ratio) => ratio > 0)
    .reduce((max, ratio) => Math.max(max, Math.abs(Math.log(ratio))), 0.01);
  const paired = comparisons.find((entry) => entry.base_name);
  const columns = [
    defineColumn("Base", (entry) => [
      renderTwoLines(entry.base_name, entry.base_configuration),
      entry.baseline_job && h("small", renderLink(buildJobPath(entry.baseline_job), `job ${entry.baseline_job}`)),
    ]),
    defineColumn("New", (entry) => renderTwoLines(entry.new_name, entry.new_configuration)),
    defineColumn("Device", renderDevice),
    defineNumericColumn("Typical time", (entry) => renderChange(entry.ratio, entry.ratio_low, entry.ratio_high)),
    defineColumn(h(".interval.row.spread", h("span", "← faster"), h("span", "slower →")), (entry) =>
      renderInterval(entry, maxLogRatio)),
    ...(comparisons.some((entry) => entry.mean_ratio !== undefined)
      ? [defineNumericColumn("Mean time", (entry) =>
        renderChange(entry.mean_ratio, entry.mean_ratio_low, entry.mean_ratio_high))]
      : []),
    defineColumn("Outcome", (entry) => [
      h(".row", renderBadge(entry.problem ? "NOT_COMPARED" : entry.outcome), entry.outputs_changed &&
        renderBadge("OUTPUTS_CHANGED")),
      h("small", entry.problem || entry.changed.join(", ").toLowerCase()),
    ]),
    defineColumn("Method", (entry) => !entry.problem && renderChanges(entry)),
  ];
  return [
    summary && renderTiles(
      ["Outcome", formatEnum(summary.outcome)], ["Time", formatChange(summary.ratio), "geometric mean"],
      ["Slower", summary.slower], ["Faster", summary.faster], ["Same", summary.same],
      ["Undecided", summary.undecided],
      ["Not compared", summary.not_compared]),
    renderNotCompared(comparisons),
    renderCard(null,
      renderTwoLines(h("h2", "New against base"),
        paired && `Bars are 95% intervals. The shaded zone is the threshold, ${formatPercent(paired.threshold)}.`),
      renderTable(columns, comparisons)),
  ];
}

async function loadStoredComparison({ api, query: { job, base } }) {
  if (!job || !base) return (job || base) && renderNotice("warn", "Enter both the base job ID and the new job ID.");
  try {
    const reply = await api.get("/comparisons", { job, base });
    return [
      h("p.muted", renderLink(buildJobPath(reply.job), `Job ${reply.job}`), " against ",
        renderLink(buildJobPath(base), `job ${base}`)),
      renderVerdict(reply),
      renderComparisonCards(reply.comparisons, reply.summary),
    ];
  } catch (error) {
    return renderNotice("bad", error.message);
  }
}

export async function showComparisonsView(page) {
  const [list, stored] = await Promise.all([
    page.api.get("/jobs", { compares: true, limit: JOBS_PER_PAGE, page: page.query.page }),
    loadStoredComparison(page),
  ]);
  page.show(
    renderHeading("Comparisons", "Open one below, or compare two stored jobs",
      renderFilters(page, "Compare", ["base", "Base job", "its id"], ["job", "New job", "its id, or last"])),
    stored,
    list.jobs.length
      ? renderJobsTable(page, list)
      : !stored && renderEmptyState("No comparisons yet", "Interleave two models on the same cores.",
        "paddock compare old.tflite new.tflite"));
}
