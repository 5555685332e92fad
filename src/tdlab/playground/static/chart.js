// Learning curves, with the optimum marked.

import { byId, font, rem, surface } from "./dom.js";
import { floats } from "./link.js";
import { compact, figure } from "./numbers.js";
import { colours, sideColour } from "./theme.js";

/** Which curve the user has chosen: "returns" or "lengths". */
export const plotted = () => byId("plotted").querySelector(":checked").value;

/** Axis ticks: roughly the requested number of round values from `low` to `high`. */
function ticks(low, high, wanted) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / wanted));
  const step = unit * [1, 2, 5, 10].find((times) => (high - low) / (unit * times) <= wanted * 1.3);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** The mean of each point and those before it. Early points use fewer, since the curve changes fast there. */
export function smoothed(means) {
  return means.map((_, i) => {
    const near = means.subarray(i - Math.min(Math.floor(i / 3), 40), i + 1);
    return near.reduce((sum, value) => sum + value) / near.length;
  });
}

/** The first episodes can be a hundred times worse than the rest, and are left to run off the chart. */
function range(lines, optimum) {
  const marked = optimum === null ? [] : [optimum];
  const known = lines.map((line) => line.filter(Number.isFinite));
  const later = known.flatMap((line) => [...line.subarray(Math.floor(line.length / 12))]);
  const [low, high] = [Math.min(...later, ...marked), Math.max(...later, ...marked)];
  if (!Number.isFinite(high - low)) return [0, 1];
  const span = high - low > 1e-6 * Math.abs(high) ? high - low : Math.abs(high) || 1;
  return [high - 1.12 * span, high + 0.08 * span];
}

function drawAxes(pen, { x, y, box, low, high, last }) {
  Object.assign(pen, { font: font(0.85 * rem()), textAlign: "right" });
  for (const value of ticks(low, high, 4)) {
    Object.assign(pen, { fillStyle: colours.line }).fillRect(box.left, y(value), box.right - box.left, 1);
    Object.assign(pen, { fillStyle: colours.muted }).fillText(compact(value), box.left - 6, y(value));
  }
  pen.textAlign = "center";
  for (const episode of ticks(0, last, box.right > 400 ? 5 : 3)) {
    pen.fillText(episode ? compact(episode) : "episodes", x(episode), box.bottom + 0.8 * rem());
  }
}

/** The line has a gap wherever a value is missing, and a dot for one that stands alone. */
function drawLine(pen, { x, y }, episodes, values, style) {
  Object.assign(pen, style).beginPath();
  const has = (i) => Number.isFinite(values[i]);
  values.forEach((value, i) => {
    if (!has(i)) return;
    const point = [x(episodes[i]), y(value)];
    if (has(i - 1)) pen.lineTo(...point);
    else pen.moveTo(...point);
    if (!has(i - 1) && !has(i + 1)) pen.arc(...point, 2, 0, 2 * Math.PI);
  });
  pen.stroke();
}

function drawOptimum(pen, axes, optimum) {
  pen.setLineDash([5, 6]);
  drawLine(pen, axes, [0, axes.last], [optimum, optimum], { strokeStyle: colours.ink, lineWidth: 1.5 });
  Object.assign(pen, { fillStyle: colours.ink, font: font(0.85 * rem()), textAlign: "left" });
  pen.fillText(`– – optimum ${figure(optimum)}`, axes.box.left, 0.55 * rem());
}

function drawTitles(pen, right, titles) {
  Object.assign(pen, { font: font(0.9 * rem(), 700), textAlign: "right" });
  for (const side of [1, 0]) {
    Object.assign(pen, { fillStyle: sideColour(side) }).fillText(titles[side], right, 0.55 * rem());
    right -= pen.measureText(titles[side]).width + rem();
  }
}

/** `sides` has each learner's curves. A single run is `noisy`: it is drawn faintly, under its moving mean. */
export function drawChart(canvas, { sides, titles, optimum = null, noisy = false }) {
  const { clientWidth: width, clientHeight: height } = canvas.parentElement;
  const pen = surface(canvas, width, height);
  const curves = sides
    .map((side) => side[plotted()])
    .map(({ episodes, means }) => ({ episodes: floats(episodes), means: floats(means) }));
  const lines = curves.map(({ means }) => (noisy ? smoothed(means) : means));
  const [low, high] = range(lines, optimum);
  const last = Math.max(10, ...curves.map(({ episodes }) => episodes.at(-1) ?? 0));
  const box = { left: 3 * rem(), right: width - rem(), top: 1.3 * rem(), bottom: height - 1.4 * rem() };
  const x = (episode) => box.left + (episode / last) * (box.right - box.left);
  const y = (value) => box.top + ((high - value) / (high - low)) * (box.bottom - box.top);
  const axes = { x, y, box, low, high, last };
  drawAxes(pen, axes);
  drawTitles(pen, box.right, titles);
  pen.save();
  pen.clip(new Path2D(`M${box.left} ${box.top - 0.2 * rem()}H${width}V${box.bottom}H${box.left}z`));
  curves.forEach(({ episodes, means }, side) => {
    const strokeStyle = sideColour(side);
    if (noisy) drawLine(pen, axes, episodes, means, { strokeStyle, lineWidth: 1, globalAlpha: 0.13 });
    drawLine(pen, axes, episodes, lines[side], { strokeStyle, lineWidth: 0.17 * rem(), globalAlpha: 1 });
  });
  pen.restore();
  if (optimum !== null) drawOptimum(pen, axes, optimum);
}
