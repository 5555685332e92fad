// One learner's card: its method, its board, the cell pointed at and the step just taken.

import { Board } from "./board.js";
import { followKeys, followPointer } from "./brush.js";
import { isWalkable } from "./cells.js";
import { byId, element, setText } from "./dom.js";
import { isCurrent, send } from "./link.js";
import { counted, figure } from "./numbers.js";
import { rowOf } from "./scene.js";

const CHOICES = { greedy: "greedy", tied: "greedy, among ties", exploratory: "exploratory" };

export class LearnerCard {
  constructor(side, methods, point) {
    const card = byId("learner").content.firstElementChild.cloneNode(true);
    this.side = side;
    this.part = (selector) => card.querySelector(selector);
    this.board = new Board(this.part("canvas"), side);
    card.ariaLabel = ["First learner", "Second learner"][side];
    this.part("canvas").ariaLabel =
      `${card.ariaLabel}'s maze. Arrow keys choose a cell, and Enter paints it.`;

    const menu = Object.assign(this.part("select"), { ariaLabel: `${card.ariaLabel}'s method` });
    menu.append(...Object.entries(methods).map(([value, { title }]) => element("option", { value }, title)));
    menu.addEventListener("change", () => send("method", { side, name: menu.value }));
    this.part("button").addEventListener("click", () => send("download_agent", { side }));
    followPointer(this.board, point);
    followKeys(this.board, point);
    byId("learners").append(card);
  }

  draw(scene, cursor) {
    const learner = scene.learners[this.side];
    const [menu, method] = [this.part("select"), scene.setup.methods[this.side]];
    if (isCurrent(scene) && menu.value !== method) menu.value = method;
    this.board.draw(scene, cursor);
    setText(
      this.part(".counts"),
      `${counted(learner.episodes, "episode")} · ${counted(learner.steps, "step")}`,
    );
    this.part(".readout").ariaLive = scene.running ? "off" : "polite";
    const isPointedAt = cursor !== null;
    setText(this.part(".readout"), isPointedAt ? readout(scene, learner, cursor) : summary(scene, learner));
    setText(this.part(".summary"), isPointedAt ? summary(scene, learner) : "Tap a cell for its values.");
    this.showStep(learner);
  }

  showStep({ step, steps }) {
    const [transition, ...update] = step?.lines ?? [
      "",
      `Press Step to see ${steps ? "the next" : "an"} update.`,
    ];
    setText(this.part(".transition"), transition);
    setText(this.part(".update"), update.join("\n"));
    setText(this.part(".choice"), step?.choice ? `A was ${CHOICES[step.choice]}` : "");
    this.part(".choice").dataset.kind = step?.choice ?? "";
  }
}

function summary({ maze, view, optimum }, { path, step, onPolicy, shown }) {
  if (view === "error") {
    if (!shown) return optimum?.note ?? "Working out the exact values…";
    return `Q minus the exact values of the ${onPolicy ? "best ε-greedy" : "optimal"} policy.`;
  }
  const arrives = maze.kinds[path.at(-1)] === "goal";
  const greedy = `The greedy path ${arrives ? `takes ${counted(path.length - 1, "step")}` : "reaches no goal"}.`;
  if (!step) return greedy;
  const ending = step.terminated ? "The episode ended after" : "The episode was cut off after";
  const episode = step.ended ? ending : "This episode:";
  return `${greedy} ${episode} ${counted(step.length, "step")}, return ${figure(step.total)}.`;
}

function readout({ maze, view, setup }, { shown }, state) {
  const pays = state in setup.ownRewards ? ` that pays ${figure(setup.ownRewards[state])}` : "";
  const cell = `(${Math.floor(state / maze.width)},${state % maze.width}) ${maze.kinds[state]}${pays}`;
  if (!shown || !isWalkable(maze.kinds[state])) return cell;
  const values = [...rowOf(maze, shown, state)];
  if (view === "visits") return `${cell}: ${counted(values[0], "visit")}`;
  return `${cell}: ${values.map((value, action) => `${maze.moves[action].name} ${figure(value)}`).join(", ")}`;
}
