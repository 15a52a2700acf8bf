// The farm view: the live state of every device.

import { buildJobPath, sleep } from "./api.js";
import {
  renderEmptyState, renderProperties, renderFilters, h, renderHeading, renderLink, renderNotice,
  renderPager, createLiveElement, renderTiles, renderStaleNotice,
} from "./dom.js";
import { formatQuantity, renderBadge, joinParts, renderTag, formatDateTime } from "./format.js";

const POLL_INTERVAL_MS = 1000;
const DEVICES_PER_PAGE = 60;

function renderCluster(device, { cpus, core, max_khz: maxKhz, speed_rank: rank }) {
  const unavailableCpus = [...device.offline_cpus, ...device.isolated_cpus, ...device.outside_cpuset_cpus];
  const renderCpu = (cpu) => unavailableCpus.includes(cpu)
    ? h("span.core.closed", { title: `cpu${cpu} cannot be used` }, cpu)
    : h(`span.core.rank${Math.min(rank, 2)}`, { title: `cpu${cpu}` }, cpu);
  return h(".row.spread",
    h(".row", cpus.map(renderCpu), core), h("span.muted", maxKhz && formatQuantity(maxKhz / 1e6, "GHz")));
}

function renderDeviceCard(device) {
  const { vitals = {}, current_job: job } = device;
  const lease = device.leased.replace(/^leased /, "").replace(/\d{4}-\S+Z$/, formatDateTime);
  return h("section.card.stack.device",
    h(".row.spread",
      h("", h("h2", device.model || device.serial), h("small", joinParts(device.serial, device.soc, device.os))),
      renderBadge(device.current_case && device.state === "READY" ? "RUNNING" : device.state)),
    device.problem && renderNotice("warn", device.problem),
    device.clusters.map((cluster) => renderCluster(device, cluster)),
    renderProperties(
      ["Case", job ? renderLink(buildJobPath(job), device.current_case || job) : device.current_case || "Idle"],
      ["CPU", formatQuantity(vitals.cpu_c, "°C") ?? "No temperature"],
      ["Battery", joinParts(formatQuantity(vitals.battery_percent, "%"), formatQuantity(vitals.battery_c, "°C"))],
      ["Lease", lease || "None"],
      ["Host", device.host],
      ["Tags", device.tags.length > 0 && h(".row", device.tags.map(renderTag))]));
}

function computeTotals(devices) {
  const countDevices = (predicate) => devices.filter(predicate).length;
  return [
    ["Devices", devices.length],
    ["Running a case", countDevices((device) => device.current_case)],
    ["Leased", countDevices((device) => device.leased)],
    ["Not ready", countDevices((device) => device.state !== "READY")],
  ];
}

export async function showFarmView(page) {
  const { on } = page.query;
  const firstIndex = Number(page.query.offset) || 0;
  const problem = createLiveElement(renderStaleNotice);
  const totals = createLiveElement((entries) => renderTiles(...entries));
  const grid = h(".devices");
  const cards = [];
  const footer = createLiveElement((adbProblem, total) => [
    adbProblem && renderNotice("warn", adbProblem),
    total === 0 && (on
      ? renderEmptyState("No device matches", "Change or clear the selector.")
      : renderEmptyState("No devices", "Attach a phone with USB debugging on, and it appears here.")),
    renderPager(page, "offset", total > firstIndex + DEVICES_PER_PAGE && firstIndex + DEVICES_PER_PAGE),
  ]);
  const update = (list) => {
    const devices = list.devices.slice(firstIndex, firstIndex + DEVICES_PER_PAGE);
    while (cards.length > devices.length) cards.pop().remove();
    while (cards.length < devices.length) cards.push(grid.appendChild(createLiveElement(renderDeviceCard)));
    devices.forEach((device, index) => cards[index].show(device));
    totals.show(computeTotals(list.devices));
    footer.show(list.problem, list.devices.length);
    problem.show("");
  };

  update(await page.api.get("/devices", { on }));
  page.show(
    renderHeading("Farm", "Every device, as it is now",
      renderFilters(page, "Filter", ["on", "Devices", "model=Pixel 8"])),
    problem, totals, grid, footer);
  for (await sleep(POLL_INTERVAL_MS); !page.signal.aborted; await sleep(POLL_INTERVAL_MS)) {
    if (document.hidden) continue;
    await page.api.get("/devices", { on, at_once: true }).then(update, (error) => problem.show(error.message));
  }
}
