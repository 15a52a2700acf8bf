// The list of jobs.

import { buildJobPath, sleep } from "./api.js";
import {
  renderCard, defineColumn, renderEmptyState, renderFilters, h, renderHeading, renderLink,
  renderMeter, defineNumericColumn, renderPager, createLiveElement, renderTable, renderStaleNotice,
  renderTwoLines,
} from "./dom.js";
import {
  renderBadge, formatChange, formatCount, hasVerdict, joinParts, formatLabels, renderTag,
  formatDateTime,
} from "./format.js";

const POLL_INTERVAL_MS = 2000;
export const JOBS_PER_PAGE = 25;

// A cancelled job's counts include the cases that never ran, and its total omits its later rounds.
const hasKnownTotal = (job) => job.result_total > 0 && job.state !== "CANCELLED";

export function formatProgress(job) {
  if (hasKnownTotal(job)) return `${formatCount(job.result_count)} of ${formatCount(job.result_total)}`;
  if (job.state === "CANCELLED") return `${formatCount(job.valid_count)} valid before cancellation`;
  return job.finished_at ? "none" : `${formatCount(job.result_count)} so far`;
}

export const renderProgress = (job) =>
  hasKnownTotal(job) && renderMeter(job.result_count / job.result_total, job.finished_at ? "" : "busy");

function renderOutcome({ summary }) {
  return summary && renderTwoLines(renderBadge(summary.outcome), joinParts(
    formatChange(summary.ratio), summary.not_compared && `${formatCount(summary.not_compared)} not compared`));
}

function renderInvalidCount(job) {
  const invalid = job.result_count - job.valid_count;
  return invalid > 0 && h("span.badge.bad", `${formatCount(invalid)} not valid`);
}

export function renderJobsTable(page, { jobs, next_page: next }) {
  const columns = [
    defineColumn("Job", (job) => renderTwoLines(renderLink(buildJobPath(job.job), job.name || job.job), job.job)),
    defineColumn("State", (job) => h(".row", renderBadge(job.state), renderInvalidCount(job))),
    defineColumn("Verdict", (job) => hasVerdict(job) &&
      renderTwoLines(renderBadge(job.verdict), job.failures[0]?.message)),
    ...(jobs.some((job) => job.compares) ? [defineColumn("Outcome", renderOutcome)] : []),
    defineColumn("Results", (job) => [renderProgress(job), h("small", formatProgress(job))]),
    defineColumn("Labels", (job) => h(".row", formatLabels(job.labels).map(renderTag))),
    defineColumn("User", (job) => job.user),
    defineNumericColumn("Submitted", (job) => formatDateTime(job.created_at)),
  ];
  return renderCard(null, renderTable(columns, jobs), renderPager(page, "page", next));
}

export async function showJobsView(page) {
  const { labels, unfinished } = page.query;
  const loadJobs = () => page.api.get("/jobs", { limit: JOBS_PER_PAGE, page: page.query.page, labels, unfinished });
  const emptyState = labels || unfinished
    ? renderEmptyState("No job matches", "Change or clear the filters.")
    : renderEmptyState("No jobs yet", "Run a model, and follow it here.", "paddock run model.tflite");
  const list = createLiveElement((reply) => (reply.jobs.length ? renderJobsTable(page, reply) : emptyState));
  const problem = createLiveElement(renderStaleNotice);
  const update = (reply) => {
    list.show(reply);
    problem.show("");
  };

  update(await loadJobs());
  page.show(
    renderHeading("Jobs", "Newest first", renderFilters(page, "Filter",
      ["unfinished", "State", [["", "Any"], ["true", "Unfinished"]]], ["labels", "Label", "branch=main"])),
    problem, list);
  for (await sleep(POLL_INTERVAL_MS); !page.signal.aborted; await sleep(POLL_INTERVAL_MS)) {
    if (!document.hidden) await loadJobs().then(update, (error) => problem.show(error.message));
  }
}
