// The comparison over many seeds.

import { drawChart } from "./chart.js";
import { byId, element, setText } from "./dom.js";
import { send } from "./link.js";
import { count, counted, figure } from "./numbers.js";

const [button, result] = [byId("compare"), byId("comparison-result")];
const startLabel = button.textContent;
let shown = null;

button.addEventListener("click", () => send(shown?.running ? "stop_comparing" : "compare"));

function verdict(comparison) {
  if (!comparison) return "One run can be luck. Repeat it from scratch, with these settings, for many seeds.";
  const stale = comparison.stale ? "This is for earlier settings. " : "";
  return `${stale}${divergence(comparison)}${finding(comparison)}`;
}

function divergence({ diverged = [], seeds, titles }) {
  const parts = diverged.flatMap((runs, side) =>
    runs ? [`${titles[side]} diverged in ${count(runs)} of ${count(seeds)} runs`] : [],
  );
  return parts.length ? `${parts.join(", and ")}. Such runs count only their episodes until then. ` : "";
}

function finding({ problem, seeds, of, running, titles, rows, metric, diverged }) {
  if (problem) return `No result: ${problem}.`;
  if (running && !seeds) return "Starting. A new method compiles first, which takes a few seconds…";
  if (seeds < of) return `${running ? "So far" : "Stopped after"} ${count(seeds)} of ${count(of)} seeds.`;
  const { difference, differs } = rows.find(({ name }) => name === metric);
  const isReturn = metric === "mean_return";
  if (difference[1] === null) return "Too few runs finished an episode to compare them.";
  if (!differs) return `These runs show no difference in ${isReturn ? "return" : "steps"} per episode.`;
  const [higher, lower] = difference[0] > 0 ? titles.toReversed() : titles;
  const [gap, ...ends] = difference.map(Math.abs);
  const interval = `95% interval ${figure(Math.min(...ends))} to ${figure(Math.max(...ends))}`;
  const more = isReturn ? `earns ${figure(gap)} more` : `takes ${figure(gap)} more steps`;
  const answer = diverged.some(Boolean) ? "" : "Yes. ";
  return `${answer}While learning, ${higher} ${more} per episode than ${lower} (${interval}).`;
}

/** `runs` is how many of the `seeds` have a value for this measure. */
function meanCell([value, low, high], share, runs, seeds) {
  const text = (number) =>
    share ? `${(100 * Math.min(Math.max(number, 0), 1)).toFixed(1)}%` : figure(number);
  const interval = low === null ? "" : low === high ? "in every run" : `${text(low)} to ${text(high)}`;
  const basis = runs && runs < seeds ? `from only ${counted(runs, "run")}` : "";
  const note = [low === high && basis ? "" : interval, basis].filter(Boolean).join(", ");
  return element("td", {}, value === null ? "none" : text(value), element("small", {}, note));
}

function fillTable({ titles, rows, seeds, about }) {
  const headings = ["Measure", ...titles, "Differ?"].map((title) => element("th", { scope: "col" }, title));
  const lines = rows.map(({ title, share, means, counts, differs }) => [
    element("th", { scope: "row" }, title),
    ...means.map((mean, side) => meanCell(mean, share, counts[side], seeds)),
    element("td", {}, differs ? element("b", {}, "yes") : "not shown"),
  ]);
  result.querySelector("thead").replaceChildren(element("tr", {}, ...headings));
  result.querySelector("tbody").replaceChildren(...lines.map((cells) => element("tr", {}, ...cells)));
  setText(byId("comparison-about"), `Means and 95% intervals over ${count(seeds)} seeds: ${about}.`);
}

export function showComparison(comparison) {
  const isNew = comparison?.seeds !== shown?.seeds || comparison?.about !== shown?.about;
  const appears = result.hidden && comparison?.rows;
  shown = comparison;
  setText(button, comparison?.running ? "Stop" : startLabel);
  setText(byId("verdict"), verdict(comparison));
  Object.assign(byId("comparison-progress"), {
    hidden: !comparison?.running,
    value: comparison ? comparison.seeds / comparison.of : 0,
  });
  result.hidden = !comparison?.rows;
  if (result.hidden) return;
  if (isNew || appears) fillTable(comparison);
  if (appears) result.scrollIntoView({ block: "nearest" });
  drawChart(byId("mean-curves"), { sides: comparison.curves, titles: comparison.titles });
}
