// A job: its progress, its results by case and device, and what failed.

import { buildJobPath, buildResultPath } from "./api.js";
import { renderComparisonCards, renderVerdict } from "./comparisons.js";
import {
  renderCard, defineColumn, setChildren, h, renderHeading, renderLink, renderNotice,
  defineNumericColumn, renderPager, createLiveElement, renderTable, renderStaleNotice,
  renderTwoLines,
} from "./dom.js";
import {
  formatQuantity, renderBadge, formatCount, formatCountWithNoun, renderDevice, getPrimaryMetric,
  joinParts, formatLabels, formatPercent, renderTag, renderResultStatus, formatDateTime, formatEnum,
  formatJoules,
} from "./format.js";
import { formatProgress, renderProgress } from "./jobs.js";

const RESULTS_PER_PAGE = 1000;
const MAX_FAILURES = 200;

const renderCase = (result) => renderTwoLines(result.case.name, result.case.configuration);

function renderProgressCard(job, activities) {
  const formatActivity = (activity) => joinParts(
    activity.detail,
    // The byte counts remain set after the transfer ends.
    activity.phase === "SENDING" && activity.total_bytes &&
      formatPercent(activity.sent_bytes / activity.total_bytes),
    activity.iterations && formatCountWithNoun(activity.iterations, "iteration"));
  const columns = [
    defineColumn("Device", renderDevice),
    defineColumn("Case", (activity) => activity.case_name),
    defineColumn("Phase", (activity) => renderBadge(activity.phase)),
    defineNumericColumn("", formatActivity),
  ];
  return renderCard(null,
    h(".row.spread",
      h(".row", h("span.job-state", renderBadge(job.state)), formatLabels(job.labels).map(renderTag)),
      h("span.muted", joinParts(`Results: ${formatProgress(job)}`, job.state !== "CANCELLED" &&
        `${formatCount(job.valid_count)} valid`,
        job.finished_at && `ended ${formatDateTime(job.finished_at)}`))),
    renderProgress(job),
    renderVerdict(job),
    job.notes.map((note) => renderNotice("", note)),
    job.error && renderNotice("bad", job.error),
    job.left_out.map((device) => renderNotice("warn", `${device.serial} was omitted: ${device.problem}`)),
    activities.length > 0 && renderTable(columns, activities, { pageRows: Infinity }));
}

function renderCell(job, entry) {
  if (!entry) return undefined;
  const { result, number } = entry;
  const codes = [...new Set(result.findings.map((finding) => formatEnum(finding.code)))];
  const metric = result.valid ? getPrimaryMetric(result) : undefined;
  const text = result.valid ? (formatQuantity(metric?.value, metric?.unit) ?? "Open") : renderResultStatus(result);
  return renderTwoLines(renderLink(buildResultPath(job, number), text),
    joinParts(metric?.name !== "p50" && metric?.name, result.valid && formatJoules(result.energy?.joules_per_inference),
      codes.join(", ")));
}

// Renders a row for each case in each round, so that every result has a cell.
function renderMatrixCard(job, entries, view) {
  const devices = new Map();
  const rows = new Map();
  for (const entry of entries) {
    const { device, case_index: index, round } = entry.result;
    const key = `${round} ${index}`;
    if (!rows.has(key)) rows.set(key, { result: entry.result, cells: new Map() });
    rows.get(key).cells.set(device?.id, entry);
    devices.set(device?.id, device);
  }
  const bySerial = ([, a], [, b]) => (a?.serial ?? "").localeCompare(b?.serial ?? "");
  const byOrder = ({ result: a }, { result: b }) => a.round - b.round || a.case_index - b.case_index;
  const columns = [
    defineColumn("Case", (row) => renderCase(row.result)),
    ...(entries.some(({ result }) =>
      result.round > 1) ? [defineNumericColumn("Round", (row) => row.result.round)] : []),
    ...[...devices].sort(bySerial).map(([id, device]) =>
      defineNumericColumn(renderDevice(device), (row) => renderCell(job, row.cells.get(id)))),
  ];
  return h("section.card.stack.results",
    renderTwoLines(h("h2", "Results"),
      "Median latency, unless a cell names another statistic. Each value opens its result."),
    renderTable(columns, [...rows.values()].sort(byOrder), { view }));
}

function renderFailuresCard({ entries, next_page: more }, view) {
  const renderFailureReason = ({ error, findings }) =>
    [error && h("p", error), findings.map(({ code, detail }) => h("small", `${formatEnum(code)}: ${detail}`))];
  const columns = [
    defineColumn("Case", ({ job, number, result }) =>
      renderTwoLines(renderLink(buildResultPath(job, number), result.case.name), result.case.configuration)),
    defineColumn("Device", ({ result }) => renderDevice(result.device)),
    defineColumn("Status", ({ result }) => renderResultStatus(result)),
    defineColumn("Why", ({ result }) => renderFailureReason(result)),
  ];
  return entries.length > 0 && renderCard(
    more ? `What failed: the latest ${entries.length}` : "What failed",
    renderTable(columns, entries, { pageRows: 10, view }));
}

export async function showJobView(page, name) {
  const after = Number(page.query.after) || 0;
  const stored = await page.api.get(buildJobPath(name), { after, limit: RESULTS_PER_PAGE });
  const id = stored.job;
  const entries = [];
  const tableViews = { matrix: { first: 0 }, failures: { first: 0 } };
  const [cancelError, failures] = [h(".stack"), h(".stack")];
  const problem = createLiveElement(renderStaleNotice);
  const progress = createLiveElement(renderProgressCard);
  const comparisons = createLiveElement(renderComparisonCards);
  const matrix = createLiveElement((length) => length > 0 && renderMatrixCard(id, entries, tableViews.matrix));
  const pager = createLiveElement((next) =>
    renderPager(page, "after", next, `Results from number ${formatCount(next + 1)}`));
  const cancel = h("button.bad", "Cancel job");
  cancel.onclick = () => {
    cancel.disabled = true;
    page.api.post(`${buildJobPath(id)}/cancel`).catch((error) => {
      cancel.disabled = false;
      setChildren(cancelError, renderNotice("bad", `Not cancelled: ${error.message}`));
    });
  };

  // Request the failed results one request at a time, however often results fail.
  let [failedCount, listedCount, pendingFailuresRequest] = [0, 0, Promise.resolve()];
  const refreshFailures = async () => {
    if (listedCount === failedCount) return;
    const requestedCount = failedCount;
    const reply = await page.api.get("/results", { job: id, valid: false, limit: MAX_FAILURES });
    setChildren(failures, renderFailuresCard(reply, tableViews.failures));
    listedCount = requestedCount;
  };

  const update = ({ job: { results, comparisons: compared, summary, ...job }, activities }, firstNumber) => {
    results.forEach((result, index) => {
      const number = firstNumber + index;
      if (number === after + entries.length + 1 &&
        entries.length < RESULTS_PER_PAGE) entries.push({ result, number });
    });
    const end = after + entries.length;
    cancel.hidden = Boolean(job.finished_at);
    problem.show("");
    progress.show(job, activities);
    comparisons.show(compared, summary);
    matrix.show(entries.length);
    pager.show(end < job.result_count && end);
    failedCount = job.result_count - job.valid_count;
    pendingFailuresRequest = pendingFailuresRequest.then(refreshFailures).catch((error) => problem.show(error.message));
  };

  update({ job: stored, activities: [] }, after + 1);
  page.show(
    renderHeading(stored.name || id, joinParts(`Job ${id}`, stored.user, formatDateTime(stored.created_at)),
      cancel),
    problem, cancelError, progress, comparisons, matrix, pager, failures);
  if (stored.finished_at) return;
  await page.api.follow(id, stored.result_count, update, problem.show);
}
