// Pointing at cells and painting them, by mouse, touch or keyboard.

import { KINDS, LOOKS } from "./cells.js";
import { byId, element, surface } from "./dom.js";
import { send } from "./link.js";
import { colours } from "./theme.js";

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const brushes = byId("brushes");
const chosen = () => brushes.querySelector(":checked").value;

for (const kind of Object.values(KINDS)) {
  const radio = element("input", { type: "radio", name: "brush", value: kind });
  brushes.append(element("label", {}, element("canvas"), radio, kind[0].toUpperCase() + kind.slice(1)));
}
brushes.addEventListener("change", () => document.body.classList.toggle("painting", chosen() !== ""));

export function drawSwatches() {
  for (const canvas of brushes.querySelectorAll("canvas")) {
    const pen = surface(canvas, 16, 16);
    Object.assign(pen, { fillStyle: colours.line }).fillRect(0, 0, 16, 16);
    LOOKS[canvas.nextSibling.value](pen, 0, 0, 16);
  }
}

/** Counts the presses of the pointer and of keys, so that Undo takes back a whole stroke. */
let strokes = 0;

function paint(cells) {
  if (chosen() && cells.length) send("paint", { cells, kind: chosen(), stroke: strokes });
}

/** The cells after `from` on the way to `to`, so that a quick stroke leaves no gaps. */
function stroke(from, to, width) {
  const [row, column] = [Math.floor(from / width), from % width];
  const [down, right] = [Math.floor(to / width) - row, (to % width) - column];
  const length = Math.max(Math.abs(down), Math.abs(right));
  const along = (start, change, i) => start + Math.round((change * (i + 1)) / length);
  return Array.from({ length }, (_, i) => along(row, down, i) * width + along(column, right, i));
}

/** `point` is called with the cell that the user points at, or null. */
export function followPointer(board, point) {
  const { canvas } = board;
  let painted = null;
  const move = (event) => {
    const state = board.stateAt(event);
    point(state);
    const isDrawing = state !== null && event.buttons === 1 && canvas.hasPointerCapture(event.pointerId);
    if (isDrawing) paint(painted === null ? [state] : stroke(painted, state, board.maze.width));
    painted = isDrawing ? state : null;
  };
  canvas.addEventListener("pointerdown", (event) => {
    painted = null;
    strokes += 1;
    canvas.setPointerCapture(event.pointerId);
    move(event);
  });
  canvas.addEventListener("pointermove", move);
  canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && point(null));
}

export function followKeys(board, point) {
  const { canvas } = board;
  let [row, column] = [0, 0];
  let isPointing = false;
  const move = (down, right) => {
    const { width, height } = board.maze;
    row = Math.max(0, Math.min(row + down, height - 1));
    column = Math.max(0, Math.min(column + right, width - 1));
    isPointing = true;
    point(row * width + column);
    return row * width + column;
  };
  canvas.addEventListener("keydown", (event) => {
    if (event.key === "Enter" || event.key === "Shift") strokes += 1;
    if (!board.maze || !(event.key in ARROWS || event.key === "Enter")) return;
    event.preventDefault();
    const state = move(...(ARROWS[event.key] ?? [0, 0]));
    if (event.key === "Enter" || event.shiftKey) paint([state]);
  });
  canvas.addEventListener("focus", () => board.maze && canvas.matches(":focus-visible") && move(0, 0));
  // A tapped cell stays chosen when the board loses the focus, as it does to the Step button.
  canvas.addEventListener("pointerdown", () => (isPointing = false));
  canvas.addEventListener("blur", () => isPointing && point(null));
}
