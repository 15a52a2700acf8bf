// Each case's latest valid result, by device, device model or SoC.

import { buildResultPath } from "./api.js";
import {
  renderCard, defineColumn, renderEmptyState, renderFilters, h, renderHeading, renderLink,
  renderNotice, defineNumericColumn, renderPager, renderTable, renderTwoLines,
} from "./dom.js";
import {
  formatQuantity, formatCountWithNoun, renderDevice, joinParts, formatPercent, METRIC_FILTER,
} from "./format.js";

const CASES_PER_PAGE = 25;
const GROUPINGS = [["", "Device"], ["model", "Model"], ["soc", "SoC"]];

// A group with several device classes has a range and no median.
function renderCell(cell, unit) {
  if (!cell) return undefined;
  const text = formatQuantity(cell.value,
    unit) ?? `${formatQuantity(cell.min, unit)} to ${formatQuantity(cell.max, unit)}`;
  return renderTwoLines(renderLink(buildResultPath(cell.job, cell.number), text), joinParts(
    cell.devices > 1 &&
      formatCountWithNoun(cell.devices, cell.value === undefined ? "dissimilar device" : "peer device"),
    cell.devices > 1 && cell.spread !== undefined && `spread ${formatPercent(cell.spread)}`,
    cell.outdated && `${cell.outdated} outdated`));
}

function renderBestCard(title, entries) {
  const columns = [
    defineColumn("Case", (best) => best.case_name),
    defineColumn("Device", renderDevice),
    defineColumn("Best configuration", (best) =>
      [best.configuration, best.ties.map((configuration) => h("small", `tied with ${configuration}`))]),
    defineNumericColumn("Figure", (best) => formatQuantity(best.value, best.unit)),
  ];
  return entries.length > 0 && renderCard(title, renderTable(columns, entries, { pageRows: 10 }));
}

export async function showMatrixView(page) {
  const { by, case_name: caseName, on, labels, budget_ms: budgetMs, energy, offset } = page.query;
  const matrix = await page.api.get("/matrix",
    { by, case_name: caseName, on, labels, budget_ms: budgetMs, energy, offset, limit: CASES_PER_PAGE });
  const renderGroupTitle = (group) =>
    by ? renderTwoLines(group.name,
      formatCountWithNoun(group.devices, "device")) : renderDevice({ model: group.model, serial: group.name });
  const columns = [
    defineColumn("Case", (row) => renderTwoLines(row.case_name, joinParts(row.configuration, row.figure))),
    ...matrix.columns.map((group, index) =>
      defineNumericColumn(renderGroupTitle(group), (row) =>
        renderCell(row.cells.find((cell) => cell.column === index), row.unit))),
  ];
  const isWithinBudget = budgetMs && matrix.rows.length > 0 &&
    matrix.over_budget.length + matrix.unjudged.length === 0;
  page.show(
    renderHeading("Matrix", "Each case's latest valid result", renderFilters(page, "Apply",
      ["by", "Group by", GROUPINGS], ["case_name", "Case", "any"], ["on", "Devices", "model=Pixel 8"],
      ["labels", "Label", "branch=main"], ["budget_ms", "Budget, ms", "none"], METRIC_FILTER)),
    isWithinBudget && renderNotice("good", `No device misses ${budgetMs} ms in the cases below.`),
    matrix.rows.length
      ? renderCard(null, renderTable(columns, matrix.rows))
      : renderEmptyState("No valid results here", "Run a model on some devices.",
        `paddock run model.tflite ${energy ? "--energy" : "--threads 1,2,4"}`),
    renderBestCard(`Over the budget of ${budgetMs} ms`, matrix.over_budget),
    renderBestCard("Not evaluated: no valid result", matrix.unjudged),
    renderBestCard("Best on each device", matrix.best),
    renderPager(page, "offset", matrix.more && (Number(offset) || 0) + CASES_PER_PAGE));
}
