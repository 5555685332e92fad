// The settings that can change during learning.

import { byId, element, setText } from "./dom.js";
import { isCurrent, send } from "./link.js";
import { figure } from "./numbers.js";

const RATES = {
  alpha: { symbol: "α", meaning: "step size" },
  gamma: { symbol: "γ", meaning: "discount" },
  epsilon: { symbol: "ε", meaning: "exploration" },
  lam: { symbol: "λ", meaning: "trace decay" },
  // Some values trigger compiling, so the values that a drag only passes through are not sent.
  slip: { symbol: "↔", meaning: "slip, each side", max: 0.5, sentOn: "change" },
};
const FIELDS = {
  step_reward: "Step reward",
  goal_reward: "Goal reward",
  trap_reward: "Trap reward",
  cliff_reward: "Cliff reward",
  hole_reward: "Hole reward",
  seed: "Seed",
};

/** The inputs whose values have not been sent yet. */
const edited = new Set();

function numberInput(id, properties, sentOn) {
  const input = element("input", { id, ...properties });
  input.addEventListener("input", () => edited.add(input));
  input.addEventListener("blur", () => edited.delete(input));
  input.addEventListener(sentOn, () => {
    edited.delete(input);
    send("set", { name: id, value: input.value === "" ? null : input.valueAsNumber });
  });
  return input;
}

for (const [name, { symbol, meaning, max = 1, sentOn = "input" }] of Object.entries(RATES)) {
  const input = numberInput(name, { type: "range", min: 0, max, step: 0.01 }, sentOn);
  const label = element("label", { htmlFor: name }, element("b", {}, symbol), meaning);
  const shown = element("span", { className: "value" });
  input.addEventListener("input", () => setText(shown, input.value));
  byId("rates").append(element("div", {}, label, input, shown));
}

for (const [name, title] of Object.entries(FIELDS)) {
  byId("rewards").append(
    element("label", {}, title, numberInput(name, { type: "number", step: "any" }, "change")),
  );
}

export function showSettings(scene, methods) {
  if (!isCurrent(scene)) return;
  for (const [name, value] of Object.entries(scene.setup.numbers)) {
    const input = byId(name);
    if (edited.has(input)) continue;
    if (input.valueAsNumber !== value) input.value = value ?? "";
    if (name in RATES) setText(input.nextSibling, String(value));
  }
  byId("hole_reward").placeholder = figure(scene.setup.holeReward);
  const traced = scene.setup.methods.some((method) => methods[method].traces);
  byId("lam").parentElement.classList.toggle("unused", !traced);
}
