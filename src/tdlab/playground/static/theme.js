// Light and dark, and the stylesheet's colours in a form that a canvas takes.

import { byId, element } from "./dom.js";

const NAMES =
  "card line ink muted left right floor positive negative wall goal danger cliff hole trace".split(" ");
const SHADES = 32;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
let shades = [];

export const colours = {};
export const sideColour = (side) => [colours.left, colours.right][side];

/** The colour for a number from −1 to 1. Zero has the floor's colour. */
export const shade = (level) => shades[Math.round(SHADES * (1 + level))] ?? colours.floor;

function mix(from, to, share) {
  const [start, end] = [from, to].map((colour) => colour.match(/[\d.]+/g).map(Number));
  return `rgb(${start.map((channel, i) => Math.round(channel + share * (end[i] - channel)))})`;
}

function readColours() {
  const probe = document.body.appendChild(element("i"));
  for (const name of NAMES) {
    probe.style.color = `var(--${name})`;
    colours[name] = getComputedStyle(probe).color;
  }
  probe.remove();
  shades = Array.from({ length: 2 * SHADES + 1 }, (_, i) =>
    mix(colours.floor, i < SHADES ? colours.negative : colours.positive, Math.abs(i / SHADES - 1)),
  );
}

/** Calls `redraw` now, and whenever the colours change. */
export function followTheme(redraw) {
  const { dataset } = document.documentElement;
  const refresh = () => {
    readColours();
    redraw();
  };
  byId("theme").addEventListener("click", () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : systemIsDark.matches;
    dataset.theme = isDark ? "light" : "dark";
    refresh();
  });
  systemIsDark.addEventListener("change", refresh);
  refresh();
}
