// A result's energy, in total and for each rail.

import { renderCard, defineColumn, defineNumericColumn, renderTable, renderTwoLines } from "./dom.js";
import { formatJoules, formatQuantity } from "./format.js";

const formatEnergyInterval = ({ joules_per_inference_low: low, joules_per_inference_high: high }) =>
  `95%: ${formatJoules(low)} to ${formatJoules(high)}`;

/** Returns entries for renderTiles. */
export function listEnergyTiles(energy) {
  if (energy?.joules_per_inference === undefined) return [];
  return [
    ["Energy", formatJoules(energy.joules_per_inference), formatEnergyInterval(energy)],
    ["Power", formatQuantity(energy.watts, "W"), `idle ${formatQuantity(energy.idle_watts, "W")}, from ${energy.source}`],
  ];
}

export function renderRailsCard(energy) {
  const columns = [
    defineColumn("Rail", (rail) => rail.name),
    defineNumericColumn("Energy", (rail) =>
      renderTwoLines(formatJoules(rail.joules_per_inference), formatEnergyInterval(rail))),
    defineNumericColumn("Under load", (rail) => formatQuantity(rail.watts, "W")),
    defineNumericColumn("Idle", (rail) => formatQuantity(rail.idle_watts, "W")),
  ];
  const rails = [...(energy?.rails ?? [])].sort((a, b) => b.joules_per_inference - a.joules_per_inference);
  return rails.length > 0 && renderCard("Energy by rail", renderTable(columns, rails, { pageRows: 10 }));
}
