// Each case's valid results over time, with the points where they changed.

import { buildResultPath } from "./api.js";
import {
  buildAxis, buildBand, createChartBox, buildLineDataset, getSeriesColor, buildValueAxis,
} from "./charts.js";
import {
  renderCard, renderEmptyState, renderFilters, h, buildHash, renderHeading, renderLink, renderPager,
  renderTwoLines,
} from "./dom.js";
import {
  formatQuantity, renderBadge, formatChange, formatCountWithNoun, joinParts, formatLabels, getTone,
  formatDateTime, METRIC_FILTER,
} from "./format.js";

const SERIES_PER_PAGE = 20; // the daemon's page size

function renderChangePoint({ outcome, ratio, before, after, os_changed: osChanged }, unit) {
  const energyDirection = unit === "J" && (ratio > 1 ? "HIGHER" : "LOWER");
  const renderPointLink = (point) => renderLink(buildResultPath(point.job, point.result),
    joinParts(...formatLabels(point.labels)) || formatDateTime(point.at));
  return h("p", renderBadge(energyDirection || outcome), ` ${formatChange(ratio)} between `,
    renderPointLink(before), " and ", renderPointLink(after),
    osChanged && ". The OS build changed too.");
}

// Points are evenly spaced, as commits are, regardless of their timestamps.
function drawSeries(box, { points, unit, figure, change_points: changes }) {
  const color = getSeriesColor(0);
  const buildPoints = (key) => points.map((point, x) => ({ x, y: point[key] ?? point.value }));
  const isOneDay = Date.parse(points.at(-1).at) - Date.parse(points[0].at) < 86_400_000;
  const style = isOneDay ? { timeStyle: "short" } : { month: "short", day: "numeric" };
  const formatAxisLabel = (x) => points[x] && new Date(points[x].at).toLocaleString(undefined, style);
  box.draw({
    datasets: [
      buildLineDataset(figure, buildPoints("value"), color, { pointRadius: points.length > 60 ? 1 : 3 }),
      ...buildBand(buildPoints("low"), buildPoints("high"), color),
    ],
    scales: {
      x: buildAxis(formatAxisLabel,
        { min: -0.5, max: points.length - 0.5, ticks: { precision: 0, includeBounds: false } }),
      y: buildValueAxis(unit, points.map((point) => point.value)),
    },
    list: changes.map(({ index, ratio, outcome }) =>
      ({ x: index - 0.5, text: formatChange(ratio), tone: getTone(outcome) })),
    tooltip: {
      title: ([item]) => item && formatDateTime(points[item.dataIndex].at),
      label: ({ dataIndex, parsed }) =>
        [`${figure}: ${formatQuantity(parsed.y, unit)}`, ...formatLabels(points[dataIndex].labels)],
    },
    onClick: (_, [element]) => {
      const point = points[element?.index];
      if (point) location.hash = buildHash(buildResultPath(point.job, point.result));
    },
  });
}

function renderSeriesCard(series, box) {
  const last = series.points.at(-1);
  return renderCard(null,
    h(".row.spread",
      renderTwoLines(h("h2", series.case_name), joinParts(series.model, series.serial, series.configuration)),
      h(".number", renderTwoLines(renderLink(buildResultPath(last.job, last.result),
        formatQuantity(last.value, series.unit)),
        joinParts(series.figure, formatCountWithNoun(series.points.length, "result"))))),
    box, series.change_points.map((change) => renderChangePoint(change, series.unit)));
}

export async function showHistoryView(page) {
  const { case_name: caseName, on, labels, energy } = page.query;
  let offset = (Number(page.query.offset) || 0) - SERIES_PER_PAGE;
  let reply;
  do { // A page may have no series with the label.
    offset += SERIES_PER_PAGE;
    reply = await page.api.get("/history", { case_name: caseName, on, labels, energy, offset });
  } while (reply.more && reply.series.length === 0);
  const seriesList = reply.series.filter((series) => series.points.length);
  const boxes = seriesList.map((series) => createChartBox(page.signal, `History of ${series.case_name}`));
  page.show(
    renderHeading("History", "Valid results over time, and where they changed", renderFilters(page, "Filter",
      ["case_name", "Case", "any"], ["on", "Devices", "model=Pixel 8"], ["labels", "Label", "branch=main"],
      METRIC_FILTER)),
    seriesList.length
      ? h(".columns", seriesList.map((series, index) => renderSeriesCard(series, boxes[index])))
      : renderEmptyState("No history here", "Each valid result adds a point.",
        `paddock run model.tflite ${energy ? "--energy" : "--label commit=abc123"}`),
    renderPager(page, "offset", reply.more && offset + SERIES_PER_PAGE));
  seriesList.forEach((series, index) => drawSeries(boxes[index], series));
}
