// A frame, unpacked for drawing.

import { KINDS, isWalkable } from "./cells.js";
import { floats } from "./link.js";

export function unpack(frame) {
  const { rows, moves, wind } = frame.setup;
  const kinds = [...rows.join("")].map((letter) => KINDS[letter]);
  const walkable = [...kinds.keys()].filter((state) => isWalkable(kinds[state]));
  const maze = { kinds, walkable, moves, wind, width: rows[0].length, height: rows.length };
  const learners = frame.learners.map((learner) => {
    const q = floats(learner.q);
    const shown = frame.view === "values" ? q : learner.overlay && floats(learner.overlay);
    return { ...learner, q, shown };
  });
  return { ...frame, maze, learners, scale: scaleOf(maze, learners, frame) };
}

/** A state's part of an array that has a number for each action, or just one for each state. */
export function rowOf(maze, numbers, state) {
  const length = numbers.length / maze.kinds.length;
  return numbers.subarray(state * length, (state + 1) * length);
}

/** One colour scale for both boards. It is not linear, so that small values show beside large ones. */
function scaleOf(maze, learners, { view, optimum }) {
  let [low, high] = [0, 0];
  for (const { shown } of learners.filter((learner) => learner.shown)) {
    for (const state of maze.walkable) {
      for (const value of rowOf(maze, shown, state)) {
        if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
      }
    }
  }
  const bend = view === "visits" ? Math.log1p : Math.sqrt;
  // Errors that are small beside the values stay pale, even when there is no larger one.
  const least = view === "error" ? 0.05 * (optimum?.largestValue ?? 0) : 0;
  const top = bend(Math.max(-low, high, least)) || 1;
  return { low, high, level: (value) => Math.sign(value) * Math.min(bend(Math.abs(value)) / top, 1) };
}
