// Chart.js wrappers that apply the theme's colors.

import { h } from "./dom.js";
import { formatTick } from "./format.js";

const AXIS_WIDTH_PX = 72; // fixed, so that stacked charts align
const LABEL_HEIGHT_PX = 18;

export const getColor = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
export const getSeriesColor = (index) => getColor(`series${index % 6}`);

/** Draws options.plugins.marks.list, each {x, text, tone}, as vertical lines with labels. */
const marksPlugin = {
  id: "marks",
  afterDatasetsDraw({ ctx, chartArea: area, scales }, _, { list = [] }) {
    const visible = list.filter(({ x }) => x >= scales.x.min && x <= scales.x.max);
    ctx.save();
    ctx.font = `600 11px ${Chart.defaults.font.family}`;
    ctx.textBaseline = "middle";
    ctx.setLineDash([4, 3]);
    visible.forEach(({ x, text, tone }, index) => {
      const pixelX = scales.x.getPixelForValue(x);
      ctx.strokeStyle = ctx.fillStyle = getColor(tone || "muted");
      ctx.beginPath();
      ctx.moveTo(pixelX, area.top);
      ctx.lineTo(pixelX, area.bottom);
      ctx.stroke();
      if (!text) return;
      const width = ctx.measureText(text).width + 12;
      const left = pixelX + width > area.right ? pixelX - width : pixelX;
      const top = area.top + (index % 4) * (LABEL_HEIGHT_PX + 2);
      ctx.fillRect(left, top, width, LABEL_HEIGHT_PX);
      ctx.fillStyle = getColor("card");
      ctx.fillText(text, left + 6, top + LABEL_HEIGHT_PX / 2 + 1);
    });
    ctx.restore();
  },
};

export function buildAxis(label, { ticks, ...rest } = {}) {
  return {
    type: "linear",
    grid: { color: getColor("line"), drawBorder: false, tickColor: "transparent" },
    ticks: { callback: label, maxTicksLimit: 7, maxRotation: 0, ...ticks },
    ...rest,
  };
}

/** Builds a value axis. For ms, it is logarithmic if a few large values would flatten the rest. */
export function buildValueAxis(unit, values) {
  const range = Math.max(...values) / Math.min(...values);
  const options = { afterFit: (scale) => (scale.width = AXIS_WIDTH_PX), grace: "8%" };
  if (range > 20 && Number.isFinite(range) && unit === "ms") {
    const tickPattern = range > 1000 ? /^1e/ : /^[125]e/;
    options.type = "logarithmic";
    options.afterBuildTicks = (scale) => {
      scale.ticks = scale.ticks.filter(({ value }) => tickPattern.test(value.toExponential(0)));
    };
  }
  return buildAxis((value) => formatTick(value, unit), options);
}

export function buildLineDataset(label, data, color, rest = {}) {
  const style = { borderColor: color, backgroundColor: color, borderWidth: 1.6, pointRadius: 0 };
  return { label, data, ...style, ...rest };
}

/** Builds two datasets with a fill between them. Legends and tooltips omit them. */
export function buildBand(lows, highs, color) {
  const style = { borderWidth: 0, pointHoverRadius: 0, backgroundColor: `${color}33`, order: 1 };
  return [buildLineDataset("", lows, color, style), buildLineDataset("", highs, color, { ...style, fill: "-1" })];
}

/** Creates a chart container. Call `draw` after it is attached to the document, and again to replace the chart. */
export function createChartBox(signal, description, size = "") {
  const canvas = h("canvas", { role: "img", ariaLabel: description });
  const box = h(`.chart.${size}`, canvas);
  signal.addEventListener("abort", () => box.chart?.destroy());
  box.draw = ({ type = "line", labels, datasets, scales, tooltip, legend = false, list, ...rest }) => {
    if (signal.aborted) return;
    box.chart?.destroy();
    Chart.defaults.color = getColor("muted");
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    const legendLabels = { boxWidth: 9, boxHeight: 9, filter: (item) => item.text };
    const plugins = {
      marks: { list },
      legend: { display: legend, align: "end", labels: legendLabels },
      tooltip: { callbacks: tooltip, filter: (item) => item.dataset.label, displayColors: false },
    };
    const interaction = { mode: "nearest", axis: "x", intersect: false };
    const options = { animation: false, maintainAspectRatio: false, interaction, scales, plugins, ...rest };
    box.chart = new Chart(canvas, { type, data: { labels, datasets }, options, plugins: [marksPlugin] });
  };
  return box;
}
