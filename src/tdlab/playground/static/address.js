// Keeps the maze, the settings and the methods in the page's address.

import { isCurrent, send } from "./link.js";

/** In milliseconds. Browsers refuse to change the address more than about ten times a second. */
const EVERY = 120;
let latest = null;
let timer = null;

export const link = () => `${location.origin}/#${latest}`;

export function followAddress() {
  const load = (reloaded) => location.hash && send("address", { text: location.hash.slice(1), reloaded });
  addEventListener("hashchange", () => load(false));
  load(true);
}

function write() {
  const written = latest;
  history.replaceState(null, "", `#${written}`);
  timer = setTimeout(() => {
    timer = null;
    if (latest !== written) write();
  }, EVERY);
}

/** A link that could not be opened stays in the address until something changes, so it can be mended. */
export function showAddress(scene) {
  if (!isCurrent(scene) || scene.address === latest) return;
  const isFromLink = latest === null && location.hash;
  latest = scene.address;
  if (!isFromLink && timer === null) write();
}
