// Messages at the foot of the screen.

import { byId, setText } from "./dom.js";
import { on, onClose } from "./link.js";

const notice = byId("notice");
let timer;

export function tell(text, { problem = false } = {}) {
  Object.assign(notice, { textContent: text, hidden: false, className: problem ? "problem" : "" });
  clearTimeout(timer);
  timer = setTimeout(() => (notice.hidden = true), problem ? 9000 : 5000);
}

/** It stays for as long as the goal is out of reach. A refusal that it caused goes with it. */
export function showObstacle(text) {
  if (!text && !byId("obstacle").hidden) notice.hidden = true;
  setText(byId("obstacle"), text);
  byId("obstacle").hidden = !text;
}

on("problem", ({ text }) => tell(text, { problem: true }));
on("compiling", ({ now }) => (byId("compiling").hidden = !now));
onClose(() => {
  byId("compiling").hidden = true;
  byId("disconnected").hidden = false;
  for (const control of document.querySelectorAll(":is(button, input, select):not([data-offline])")) {
    control.disabled = true;
  }
});
