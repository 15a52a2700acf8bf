// A result's iterations, clocks and temperatures on one time axis, and their distribution.

import {
  buildAxis, buildBand, createChartBox, getColor, buildLineDataset, getSeriesColor, buildValueAxis,
} from "./charts.js";
import { renderCard, setChildren, h, buildHash, renderNotice, renderTwoLines } from "./dom.js";
import { formatQuantity, formatCount, formatCountWithNoun, formatMs, getTone, formatEnum } from "./format.js";

const MIN_DRAG_PX = 6;
const SENSOR_UNITS = {
  kHz: { unit: "GHz", scale: 1e-6, firstColor: 3, title: "Clocks" },
  C: { unit: "°C", scale: 1, firstColor: 2, title: "Temperatures" },
  W: { unit: "W", scale: 1, firstColor: 1, title: "Power" },
};

const buildPoints = (track, values, scale = 1) =>
  values.map((value, index) => ({ x: track.at_ms[index], y: value * scale }));

function buildLatencyPanel({ measured, unmeasured }) {
  const color = getSeriesColor(0);
  const dots = { showLine: false, pointRadius: 1.8, borderWidth: 0 };
  const isReduced = measured.min.length > 0;
  const datasets = [
    buildLineDataset(isReduced ? "Latency: median and range" : "Latency", buildPoints(measured, measured.values),
      color,
      isReduced ? {} : dots),
  ];
  if (isReduced) datasets.push(...buildBand(buildPoints(measured, measured.min),
    buildPoints(measured, measured.max), color));
  if (unmeasured.count) {
    datasets.push(buildLineDataset("Not measured", buildPoints(unmeasured, unmeasured.values),
      `${getColor("muted")}99`, dots));
  }
  return { title: "Latency", unit: "ms", datasets };
}

function buildSensorPanels(sensors) {
  return Object.entries(SENSOR_UNITS).flatMap(([storedUnit, { unit, scale, firstColor, title }]) => {
    const datasets = sensors.filter((track) => track.unit === storedUnit).map((track, index) =>
      buildLineDataset(track.name, buildPoints(track, track.values, scale), getSeriesColor(firstColor + index), {
        stepped: storedUnit === "kHz",
        pointRadius: track.values.length < 3 ? 2 : 0,
        segment: { borderDash: track.name.endsWith(".cap") ? [5, 4] : [] },
      }));
    return datasets.length ? [{ title, unit, datasets }] : [];
  });
}

function drawDistribution(box, { bin_edges_ms: edges, bin_counts: counts }) {
  box.draw({
    type: "bar",
    labels: counts.map((_, bin) => formatMs(Math.sqrt(edges[bin] * edges[bin + 1]))),
    datasets: [{
      label: "Iterations", data: counts, backgroundColor: getSeriesColor(0), borderRadius: 2,
      barPercentage: 0.9, categoryPercentage: 1,
    }],
    scales: {
      x: { grid: { display: false }, ticks: { maxTicksLimit: 7, maxRotation: 0 } },
      y: buildAxis(formatCount, { ticks: { precision: 0 } }),
    },
    tooltip: { title: ([{ dataIndex: bin }]) => `${formatMs(edges[bin])} to ${formatMs(edges[bin + 1])}` },
  });
}

function addDragHandler(area, getScale, onRange) {
  const selection = area.appendChild(h(".selection", { hidden: true }));
  const getPixelX = (event) =>
    Math.min(Math.max(event.clientX - area.getBoundingClientRect().left, getScale().left), getScale().right);
  let dragStartPx;
  const getDragRange = (event) => [dragStartPx, getPixelX(event)].sort((a, b) => a - b);
  area.onpointerdown = (event) => (dragStartPx = event.button === 0 ? getPixelX(event) : undefined);
  area.onpointermove = (event) => {
    if (dragStartPx === undefined || !event.buttons) return;
    const [left, right] = getDragRange(event);
    if (right - left < MIN_DRAG_PX) return;
    // Capture only after MIN_DRAG_PX, so that clicks still reach the legends.
    area.setPointerCapture(event.pointerId);
    Object.assign(selection.style, { left: `${left}px`, width: `${right - left}px` });
    selection.hidden = false;
  };
  area.onpointerup = area.onpointercancel = (event) => {
    if (!selection.hidden && event.type === "pointerup") {
      onRange(...getDragRange(event).map((pixel) => Number(getScale().getValueForPixel(pixel).toFixed(4))));
    }
    dragStartPx = undefined;
    selection.hidden = true;
  };
}

/** Returns two cards and `draw`, to call after they are attached. `load` fetches a time range. */
export function renderTimelineCards(page, initialTimeline, findings, load) {
  const buildPanels = (timeline) => [buildLatencyPanel(timeline), ...buildSensorPanels(timeline.sensors)];
  const boxes = new Map();
  const area = h(".stack.timeline.zoomable");
  const histogram = createChartBox(page.signal, "Distribution of latency");
  const [caption, problem] = [h("span.caption"), h(".stack")];
  const reset = h("button", { onclick: () => zoom() }, "Reset zoom");
  const marks = findings.filter((finding) => finding.at_ms !== undefined)
    .map(({ code, at_ms: x }) => ({ x, text: formatEnum(code), tone: getTone(code) }));

  function draw(timeline, fromMs, toMs) {
    const panels = buildPanels(timeline);
    const endTimesMs =
      [timeline.measured, timeline.unmeasured, ...timeline.sensors].map((track) => track.at_ms.at(-1) ?? 0);
    const [min, max] = [Number(fromMs || 0), Number(toMs || Math.max(...endTimesMs, ...marks.map(({ x }) => x)))];
    const formatTime = (value) =>
      max < 2000 ? `${+value.toFixed(4)} ms` : `${+(value / 1000).toFixed(max - min > 1000 ? 3 : 7)} s`;
    panels.forEach(({ title, unit, datasets }, index) => {
      if (!boxes.has(title)) boxes.set(title,
        area.appendChild(createChartBox(page.signal, title, index ? "short" : "")));
      const ticks = { display: index === panels.length - 1, includeBounds: false, maxTicksLimit: 10 };
      boxes.get(title).draw({
        datasets, parsing: false, legend: true, layout: { autoPadding: false, padding: { bottom: 6, right: 24 } },
        list: index ? marks.map((mark) => ({ ...mark, text: "" })) : marks,
        scales: {
          x: buildAxis(formatTime, { min, max, ticks, afterFit: (scale) => (scale.paddingRight = 0) }),
          y: buildValueAxis(unit, datasets.flatMap(({ data }) => data.map(({ y }) => y))),
        },
        tooltip: {
          title: ([item]) => item && formatTime(item.parsed.x),
          label: ({ dataset, parsed }) => `${dataset.label}: ${formatQuantity(parsed.y, unit)}`,
        },
      });
    });
    drawDistribution(histogram, timeline);
    reset.hidden = !fromMs && !toMs;
    setChildren(caption, `${formatCountWithNoun(timeline.measured.count, "measured iteration")}. Drag to zoom.`);
    performance.mark("timeline-drawn");
  }

  let latestRequest;
  async function zoom(fromMs, toMs) {
    const request = (latestRequest = load(fromMs, toMs));
    try {
      const timeline = await request;
      if (request !== latestRequest || page.signal.aborted) return;
      history.replaceState(null, "", buildHash(page.path, { ...page.query, from_ms: fromMs, to_ms: toMs }));
      setChildren(problem);
      draw(timeline, fromMs, toMs);
    } catch (error) {
      setChildren(problem, renderNotice("bad", error.message));
    }
  }

  addDragHandler(area, () => boxes.get("Latency").chart.scales.x, zoom);
  return {
    timeline: renderCard(null, h(".row.spread", renderTwoLines(h("h2", "Timeline"), caption), reset), problem,
      area),
    distribution: renderCard(null,
      renderTwoLines(h("h2", "Distribution"), "Iterations in view, in bins of equal ratio"), histogram),
    draw: () => draw(initialTimeline, page.query.from_ms, page.query.to_ms),
  };
}
