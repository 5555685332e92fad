// Messages at the foot of the screen.

import { byId } from "./dom.js";
import { on, onClose } from "./link.js";

const notice = byId("notice");
let timer;

export function tell(text, { problem = false, lasting = false } = {}) {
  Object.assign(notice, { textContent: text, hidden: false, className: problem ? "problem" : "" });
  clearTimeout(timer);
  if (!lasting) timer = setTimeout(() => (notice.hidden = true), problem ? 9000 : 5000);
}

on("problem", ({ text }) => tell(text, { problem: true }));
on("compiling", ({ now }) => (byId("compiling").hidden = !now));
onClose(() => {
  byId("compiling").hidden = true;
  tell("The connection to tdlab has ended. If tdlab play still runs, reload this page.", {
    problem: true,
    lasting: true,
  });
});
