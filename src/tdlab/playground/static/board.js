// One learner's maze, drawn layer by layer.

import { LOOKS } from "./cells.js";
import { font, rem, surface } from "./dom.js";
import { brief } from "./numbers.js";
import { rowOf } from "./scene.js";
import { colours, shade, sideColour } from "./theme.js";

/** The smallest cells, in pixels, with room for each action's colour, for one number, and for each one's. */
const ROOM = { wedges: 16, number: 26, numbers: 44 };

/** In rem: the room below a board for its update and the curves, and the least height that it gets. */
const [BELOW, SHORTEST] = [27, 14];

const isStacked = matchMedia("(max-width: 800px)");

export class Board {
  constructor(canvas, side) {
    Object.assign(this, { canvas, side });
  }

  draw(scene, cursor) {
    const { maze } = scene;
    Object.assign(this, { maze, scale: scene.scale, learner: scene.learners[this.side] });
    const windHeight = maze.wind.length ? 1.4 * rem() : 0;
    // A small maze leaves the rest of the screen to the curves and the sliders.
    const top = this.canvas.parentElement.getBoundingClientRect().top + scrollY;
    const spare = Math.max(innerHeight - top - BELOW * rem() - windHeight, SHORTEST * rem());
    const tallest = maze.height > 10 || isStacked.matches ? 0.62 * innerHeight : spare;
    const fitting = Math.min(this.canvas.parentElement.clientWidth / maze.width, tallest / maze.height);
    this.size = Math.max(Math.floor(Math.min(fitting, 8 * rem())), 2);
    this.pen = surface(this.canvas, maze.width * this.size, maze.height * this.size + windHeight);
    this.drawShades();
    this.drawCells();
    this.drawPath();
    this.drawTraces();
    this.drawTrail();
    this.drawArrows();
    this.drawNumbers();
    this.drawUpdated();
    this.drawAgent();
    this.drawWind(windHeight);
    if (cursor !== null) this.outline(this.square(cursor, [0, 0], 0.5), sideColour(this.side), 3);
  }

  /** Whether a cell shows only its greedy action's number, in its centre, with the arrows at its edges. */
  get showsOneNumber() {
    return this.size >= ROOM.number && this.size < ROOM.numbers;
  }

  /** The state under a pointer, or null. */
  stateAt({ clientX, clientY }) {
    if (!this.maze) return null;
    const { left, top } = this.canvas.getBoundingClientRect();
    const [row, column] = [clientY - top, clientX - left].map((offset) => Math.floor(offset / this.size));
    const inside = row >= 0 && row < this.maze.height && column >= 0 && column < this.maze.width;
    return inside ? row * this.maze.width + column : null;
  }

  /** A cell's centre, or a point offset from it by a number of cells down and to the right. */
  point(state, down = 0, right = 0) {
    const { width } = this.maze;
    return [
      ((state % width) + 0.5 + right) * this.size,
      (Math.floor(state / width) + 0.5 + down) * this.size,
    ];
  }

  toward(state, action, distance) {
    const [down, right] = this.maze.moves[action].step;
    return this.point(state, down * distance, right * distance);
  }

  square(state, [down, right], half) {
    const corners = [
      [-half, -half],
      [-half, half],
      [half, half],
      [half, -half],
    ];
    return corners.map(([dy, dx]) => this.point(state, down + dy, right + dx));
  }

  /** An action's part of its cell: a triangle, or with king's moves a ninth. */
  wedge(state, action) {
    const [down, right] = this.maze.moves[action].step;
    if (this.maze.moves.length > 4) return this.square(state, [down / 3, right / 3], 1 / 6);
    const corner = (turn) => this.point(state, (down + turn * right) / 2, (right + turn * down) / 2);
    return [this.point(state), corner(1), corner(-1)];
  }

  trace(points) {
    this.pen.beginPath();
    for (const point of points) this.pen.lineTo(...point);
  }

  stroke(points, strokeStyle, lineWidth) {
    this.trace(points);
    Object.assign(this.pen, { strokeStyle, lineWidth }).stroke();
  }

  outline(corners, colour, width) {
    this.stroke([...corners, corners[0]], colour, width);
  }

  fill(corners, fillStyle) {
    this.trace(corners);
    Object.assign(this.pen, { fillStyle }).fill();
  }

  disc(centre, radius, fillStyle) {
    this.pen.beginPath();
    this.pen.arc(...centre, radius, 0, 2 * Math.PI);
    Object.assign(this.pen, { fillStyle }).fill();
  }

  greedyActions(state) {
    const values = rowOf(this.maze, this.learner.q, state);
    const best = Math.max(...values);
    return [...values.keys()].filter((action) => values[action] === best);
  }

  greedyValue(state, numbers) {
    const values = rowOf(this.maze, numbers, state);
    return values[values.length > 1 ? this.greedyActions(state)[0] : 0];
  }

  drawShades() {
    const { pen, maze, size, learner } = this;
    const colour = (value) => shade(this.scale.level(value));
    pen.fillStyle = colours.floor;
    pen.fillRect(0, 0, maze.width * size, maze.height * size);
    for (const state of learner.shown ? maze.walkable : []) {
      const values = rowOf(maze, learner.shown, state);
      if (values.length > 1 && size >= ROOM.wedges) {
        values.forEach((value, action) => this.fill(this.wedge(state, action), colour(value)));
      } else {
        pen.fillStyle = colour(this.greedyValue(state, learner.shown));
        pen.fillRect(...this.point(state, -0.5, -0.5), size, size);
      }
    }
  }

  drawCells() {
    const { pen, maze, size } = this;
    if (size >= ROOM.wedges) {
      Object.assign(pen, { fillStyle: colours.muted, globalAlpha: 0.5 });
      const [across, down] = [maze.width * size, maze.height * size];
      for (let x = 0; x <= across; x += size) pen.fillRect(Math.min(x, across - 1), 0, 1, down);
      for (let y = 0; y <= down; y += size) pen.fillRect(0, Math.min(y, down - 1), across, 1);
      pen.globalAlpha = 1;
    }
    maze.kinds.forEach((kind, state) => LOOKS[kind](pen, ...this.point(state, -0.5, -0.5), size));
  }

  drawPath() {
    const points = this.learner.path.map((state) => this.point(state));
    this.pen.globalAlpha = this.size >= ROOM.number ? 0.42 : 0.9;
    this.stroke(points, sideColour(this.side), Math.max(this.size * 0.2, 3));
    this.pen.globalAlpha = 1;
  }

  drawTraces() {
    this.pen.globalAlpha = 0.6;
    for (const [state, action, strength] of this.learner.traces) {
      const radius = this.size * 0.19 * Math.sqrt(Math.min(strength, 1.5));
      this.disc(this.toward(state, action, 0.32), radius, colours.trace);
    }
    this.pen.globalAlpha = 1;
  }

  /** Older steps are fainter. The leap from a cliff back to the start is left out. */
  drawTrail() {
    const { pen, size } = this;
    const points = this.learner.trail.map((state) => this.point(state));
    const longest = size * (1.5 + Math.max(0, ...this.maze.wind));
    pen.setLineDash([0, size / 7]);
    points.slice(1).forEach((to, i) => {
      pen.globalAlpha = Math.max(0.12, 0.85 * 0.8 ** (points.length - 2 - i));
      const from = points[i];
      if (Math.hypot(to[0] - from[0], to[1] - from[1]) < longest)
        this.stroke([from, to], colours.ink, size / 16);
    });
    pen.setLineDash([]);
    pen.globalAlpha = 1;
  }

  /** Draws no arrow where all the actions tie. */
  drawArrows() {
    const { maze, size, pen } = this;
    const reach = size >= ROOM.number ? 0.135 : 0.28;
    pen.globalAlpha = size >= ROOM.wedges ? 1 : 0.55;
    for (const state of maze.walkable) {
      const greedy = this.greedyActions(state);
      const central = greedy.length > 1 ? [1, 0.4, 0.4] : [1, -0.6, 0.7];
      const [tip, back, half] = this.showsOneNumber ? [3.6, 2.5, 0.8] : central;
      for (const action of greedy.length < maze.moves.length ? greedy : []) {
        const { step } = maze.moves[action];
        const [down, right] = step.map((part) => (part * reach) / Math.hypot(...step));
        const at = (ahead, aside) =>
          this.point(state, ahead * down + aside * right, ahead * right - aside * down);
        this.fill([at(tip, 0), at(back, half), at(back, -half)], colours.ink);
      }
    }
    pen.globalAlpha = 1;
  }

  drawNumbers() {
    const { pen, maze, size, learner } = this;
    if (size < ROOM.number || !learner.shown) return;
    if (this.showsOneNumber) return this.drawGreedyNumbers();
    Object.assign(pen, { fillStyle: colours.ink, font: font(size * 0.19) });
    for (const state of maze.walkable) {
      const values = rowOf(maze, learner.shown, state);
      values.forEach((value, action) => {
        const [down, right] = values.length > 1 ? maze.moves[action].step : [1, 0];
        const room = values.length > 1 && (right || values.length > 4) ? 0.29 : 0.7;
        pen.globalAlpha = value ? 1 : 0.35;
        pen.fillText(brief(value), ...this.point(state, down * 0.34 + 0.01, right * 0.315), size * room);
      });
    }
    pen.globalAlpha = 1;
  }

  drawGreedyNumbers() {
    const { pen, maze, size, learner } = this;
    Object.assign(pen, { fillStyle: colours.ink, font: font(size * 0.33) });
    for (const state of maze.walkable) {
      const value = this.greedyValue(state, learner.shown);
      pen.globalAlpha = value ? 1 : 0.35;
      pen.fillText(brief(value), ...this.point(state, 0.02), size * 0.64);
    }
    pen.globalAlpha = 1;
  }

  drawUpdated() {
    const [state, action] = this.learner.step?.updated ?? [-1];
    if (state >= 0) this.outline(this.wedge(state, action), colours.ink, Math.max(this.size / 28, 1));
  }

  drawAgent() {
    const centre = this.point(this.learner.trail.at(-1));
    const radius = Math.max(this.size * (this.size >= ROOM.numbers ? 0.17 : 0.3), 4);
    this.disc(centre, radius + 3.5, colours.ink);
    this.disc(centre, radius + 2, colours.card);
    this.disc(centre, radius, sideColour(this.side));
  }

  drawWind(height) {
    const { pen, maze, size } = this;
    Object.assign(pen, { fillStyle: colours.ink, font: font(height * 0.7, 600) });
    maze.wind.forEach((push, column) => {
      if (push) pen.fillText(`↑${push}`, (column + 0.5) * size, maze.height * size + height * 0.6, size);
    });
  }
}
