// Running, pausing and the speed.

import { byId, setText } from "./dom.js";
import { isCurrent, send } from "./link.js";
import { compact } from "./numbers.js";

/** Steps per second. The last entry is full speed. */
const SPEEDS = [1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 100_000, 1_000_000, null];
const [run, speed] = [byId("run"), byId("speed")];
let running = false;

function showRunning(now) {
  running = now;
  setText(run, running ? "Pause" : "Run");
}

function showSpeed() {
  const steps = SPEEDS[speed.value];
  speed.ariaValueText = steps ? `${compact(steps)} step${steps > 1 ? "s" : ""}/s` : "full speed";
  setText(byId("speed-shown"), speed.ariaValueText);
}

export function showTransport(scene) {
  if (!isCurrent(scene)) return;
  showRunning(scene.running);
  speed.value = SPEEDS.indexOf(scene.speed);
  showSpeed();
}

speed.max = SPEEDS.length - 1;
speed.addEventListener("input", () => {
  showSpeed();
  send("speed", { value: SPEEDS[speed.value] });
});

run.addEventListener("click", () => {
  showRunning(!running);
  send(running ? "run" : "pause");
});
