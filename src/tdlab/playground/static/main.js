// Puts the page together, and hands each frame to its parts.

import { followAddress, showAddress } from "./address.js";
import { drawSwatches } from "./brush.js";
import { drawChart, plotted } from "./chart.js";
import { byId, element, setText } from "./dom.js";
import { acceptFiles, showFiles } from "./files.js";
import "./keys.js";
import { LearnerCard } from "./learner.js";
import { isClosed, on, onClose, onFrame, send } from "./link.js";
import { showObstacle, tell } from "./notices.js";
import { compact } from "./numbers.js";
import { unpack } from "./scene.js";
import { showSettings } from "./settings.js";
import { followTheme, shade } from "./theme.js";
import { showTransport } from "./transport.js";
import { showComparison } from "./comparison.js";

const SCALE_TITLES = { values: "Action values", visits: "Visits", error: "Error" };
let menus, cards, scene, shownPreset;
let cursor = null;

function drawCards() {
  if (cursor >= scene.maze.kinds.length) cursor = null;
  for (const card of cards) card.draw(scene, cursor);
}

/** Both boards mark the cell that is pointed at, so that their values can be compared. */
function point(state) {
  if (state === cursor) return;
  cursor = state;
  const frameComesSoon = scene?.running && (scene.speed ?? Infinity) >= 30;
  if (scene && !frameComesSoon) drawCards();
}

function showPreset({ preset, name }) {
  if (preset === shownPreset && preset) return;
  shownPreset = preset;
  if (preset) byId("plotted").querySelector(`[value=${menus.presets[preset].curve}]`).checked = true;
  for (const button of byId("presets").children) button.ariaPressed = String(button.value === preset);
  const own = `${name}: press Run, then paint on either board or move a slider while they learn.`;
  setText(byId("look-for"), menus.presets[preset]?.lookFor ?? own);
}

function choosePreset(name) {
  if (name !== shownPreset) send("preset", { name });
  else tell("This maze is open, with your changes. For the original, choose another one and come back.");
}

function showScale({ view, scale: { low, high, level } }) {
  const stops = Array.from({ length: 17 }, (_, i) => shade(level(low + ((high - low) * i) / 16)));
  byId("scale").style.background = `linear-gradient(90deg, ${stops})`;
  setText(byId("scale-title"), SCALE_TITLES[view]);
  setText(byId("scale-low"), compact(low));
  setText(byId("scale-high"), compact(high));
}

function noteOn(optimum, { obstacle, numbers: { gamma } }) {
  if (optimum.note || obstacle) return optimum.note;
  if (optimum[plotted()] === null)
    return `No optimum is marked: at γ = ${gamma} the best policies differ in this, or never finish.`;
  return gamma < 1 && plotted() === "returns" ? "Undiscounted, so a slower policy can earn more." : "";
}

function showCurves({ learners, setup, optimum }) {
  const titles = setup.methods.map((method) => menus.methods[method].title);
  const sides = learners.map(({ curves }) => curves);
  drawChart(byId("curves"), { sides, titles, optimum: optimum?.[plotted()], noisy: true });
  setText(byId("optimum-note"), optimum ? noteOn(optimum, setup) : "");
}

function draw() {
  if (!scene) return;
  if (isClosed()) {
    scene.running = false;
    if (scene.comparison) scene.comparison.running = false;
  }
  showPreset(scene.setup);
  drawCards();
  showCurves(scene);
  showScale(scene);
  byId("best-value").hidden = !cards[0].board.showsOneNumber || scene.view === "visits";
  showTransport(scene);
  showSettings(scene, menus.methods);
  showComparison(scene.comparison);
  showFiles(scene.setup);
  showObstacle(scene.setup.obstacle);
  showAddress(scene);
  byId("undo").disabled = !scene.canUndo || isClosed();
}

on("menus", (received) => {
  menus = received;
  cards = [0, 1].map((side) => new LearnerCard(side, menus.methods, point));
  for (const [name, { title }] of Object.entries(menus.presets)) {
    byId("presets").append(element("button", { value: name, onclick: () => choosePreset(name) }, title));
  }
  acceptFiles(menus.largestFile);
  followAddress();
});

onFrame((frame) => {
  scene = unpack(frame);
  draw();
});

followTheme(() => {
  drawSwatches();
  draw();
});

onClose(draw);
addEventListener("resize", draw);
byId("plotted").addEventListener("change", draw);
byId("views").addEventListener("change", ({ target }) => send("view", { name: target.value }));
for (const button of document.querySelectorAll("[data-send]")) {
  button.addEventListener("click", () => send(button.dataset.send));
}
