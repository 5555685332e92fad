// The kinds of cell, and how each looks.

import { font } from "./dom.js";
import { colours } from "./theme.js";

export const KINDS = { "#": "wall", X: "trap", C: "cliff", H: "hole", S: "start", G: "goal", ".": "floor" };

/** Whether an agent can stand there, so that the cell has values. */
export const isWalkable = (kind) => kind === "floor" || kind === "start" || kind === "trap";

function block(pen, x, y, size, colour) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, size, size);
}

function letter(pen, x, y, size, text, colour) {
  Object.assign(pen, { fillStyle: colour, font: font(size * 0.55, 700) });
  pen.fillText(text, x + size / 2, y + size * 0.53);
}

/** Draws a border and a corner label, so the values stay visible. A small cell shows only the label. */
function tagged(pen, x, y, size, text, colour) {
  const tag = size < 28 ? size : size * 0.3;
  Object.assign(pen, { strokeStyle: colour, lineWidth: size / 22 });
  pen.strokeRect(x + size / 44, y + size / 44, size - size / 22, size - size / 22);
  block(pen, x, y, tag, colour);
  letter(pen, x - tag * 0.2, y - tag * 0.2, tag * 1.4, text, colours.card);
}

export const LOOKS = {
  floor() {},
  wall: (pen, x, y, size) => block(pen, x, y, size, colours.wall),
  start: (pen, x, y, size) => tagged(pen, x, y, size, "S", colours.ink),
  trap: (pen, x, y, size) => tagged(pen, x, y, size, "×", colours.danger),
  goal(pen, x, y, size) {
    block(pen, x, y, size, colours.goal);
    letter(pen, x, y, size, "G", colours.hole);
  },
  hole(pen, x, y, size) {
    block(pen, x, y, size, colours.wall);
    pen.fillStyle = colours.hole;
    pen.beginPath();
    pen.arc(x + size / 2, y + size / 2, size * 0.38, 0, 2 * Math.PI);
    pen.fill();
  },
  cliff(pen, x, y, size) {
    block(pen, x, y, size, colours.cliff);
    Object.assign(pen, { strokeStyle: "#ffffff55", lineWidth: Math.max(1, size / 28) });
    pen.beginPath();
    [0.6, 0.4, 0.6, 0.4, 0.6].forEach((down, i) => pen.lineTo(x + size * (0.18 + 0.16 * i), y + size * down));
    pen.stroke();
  },
};
