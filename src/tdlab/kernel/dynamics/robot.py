"""The robot of Rummery & Niranjan (1994), in a fresh room at each trial.

Their report gives no sizes: those below are ours, and were fixed before any comparison was run.
"""

import math
from typing import Any

from tdlab.base.arrays import Array
from tdlab.kernel.dynamics.classic_control import Physical, wrapped
from tdlab.kernel.run import EnvState, Outcome, uniform

SIDE, STRIDE, GOAL_RADIUS, SIGHT = 10.0, 0.2, 0.4, 3.0
OBSTACLES, CORNERS, SMALLEST, LARGEST = 4, 5, 0.6, 1.4
"""Each obstacle's corners lie on a circle, whose radius is between the last two."""
CLEARANCE = 0.5
"""The least distance of the start and the goal from the walls and from those circles."""
TURN, PATIENCE = math.radians(15), 200

X, Y, HEADING, GOAL_X, GOAL_Y, TIME = range(6)
EDGES = 4 + OBSTACLES * CORNERS


class Robot(Physical):
    """It sees five ranges from −30° to +30°, then the goal's distance and bearing.

    Action a turns by (a % 3 − 1) × 15°, and then advances if a < 3.
    """

    circles: Array  # x, y and radius
    edges: Array  # four rows: where each starts, and how far it goes, in x and in y
    hits: Array

    def reset(self, run: EnvState) -> Any:
        for wall, (x, y) in enumerate(((0.0, 0.0), (SIDE, 0.0), (SIDE, SIDE), (0.0, SIDE))):
            self.edges[0, wall], self.edges[1, wall] = x, y
        self.close(0, 4)
        for obstacle in range(OBSTACLES):
            self.build(run, obstacle)
        s = self.state
        s[GOAL_X], s[GOAL_Y] = s[X], s[Y] = self.free_place(run)
        while self.distance() < 2 * GOAL_RADIUS:
            s[GOAL_X], s[GOAL_Y] = self.free_place(run)
        s[HEADING], s[TIME] = uniform(run, -math.pi, math.pi), 0
        return self.show()

    def build(self, run: EnvState, obstacle: int) -> None:
        x, y, radius = uniform(run, 0.0, SIDE), uniform(run, 0.0, SIDE), uniform(run, SMALLEST, LARGEST)
        self.circles[obstacle, 0], self.circles[obstacle, 1], self.circles[obstacle, 2] = x, y, radius
        first, twist = 4 + obstacle * CORNERS, uniform(run, 0.0, 2 * math.pi)
        for corner in range(CORNERS):
            angle = twist + 2 * math.pi * (corner + uniform(run, 0.0, 0.8)) / CORNERS
            self.edges[0, first + corner] = x + radius * math.cos(angle)
            self.edges[1, first + corner] = y + radius * math.sin(angle)
        self.close(first, CORNERS)

    def close(self, first: int, corners: int) -> None:
        """Join some corners into a polygon."""
        for corner in range(corners):
            here, then = first + corner, first + (corner + 1) % corners
            for axis in range(2):
                self.edges[2 + axis, here] = self.edges[axis, then] - self.edges[axis, here]

    def free_place(self, run: EnvState) -> tuple[float, float]:
        while True:
            x, y = uniform(run, CLEARANCE, SIDE - CLEARANCE), uniform(run, CLEARANCE, SIDE - CLEARANCE)
            free = True
            for circle in self.circles:
                free &= (x - circle[0]) ** 2 + (y - circle[1]) ** 2 > (circle[2] + CLEARANCE) ** 2
            if free:
                return x, y

    def distance(self) -> float:
        return math.sqrt(
            (self.state[GOAL_X] - self.state[X]) ** 2 + (self.state[GOAL_Y] - self.state[Y]) ** 2
        )

    def ray(self, dx: float, dy: float) -> float:
        """How far the nearest edge is in one direction, up to SIGHT."""
        x, y, edges, nearest = self.state[X], self.state[Y], self.edges, SIGHT
        for edge in range(len(self.hits)):  # with no branch, so that it runs on vectors
            to_x, to_y, across = (
                edges[0, edge] - x,
                edges[1, edge] - y,
                1 / (dx * edges[3, edge] - dy * edges[2, edge]),
            )
            ahead, along = (
                (to_x * edges[3, edge] - to_y * edges[2, edge]) * across,
                (to_x * dy - to_y * dx) * across,
            )
            self.hits[edge] = ahead if (ahead >= 0) & (along >= 0) & (along <= 1) else SIGHT
        for edge in range(EDGES):
            nearest = min(nearest, self.hits[edge])
        return nearest

    def show(self) -> Any:
        s = self.state
        dx, dy = math.cos(s[HEADING] - 2 * TURN), math.sin(s[HEADING] - 2 * TURN)
        for sensor in range(5):
            self.vector[sensor] = self.ray(dx, dy)
            dx, dy = dx * math.cos(TURN) - dy * math.sin(TURN), dx * math.sin(TURN) + dy * math.cos(TURN)
        self.vector[5] = self.distance()
        self.vector[6] = wrapped(math.atan2(s[GOAL_Y] - s[Y], s[GOAL_X] - s[X]) - s[HEADING])
        return self

    def step(self, run: EnvState, action: int) -> Outcome:
        s, turn, crashed = self.state, action % 3 - 1, False
        s[HEADING], s[TIME] = s[HEADING] + turn * TURN, s[TIME] + 1
        if action < 3:
            room = self.vector[2 + turn]  # one of the sensors already looked that way
            crashed, moved = room <= STRIDE, min(room, STRIDE)
            s[X], s[Y] = s[X] + moved * math.cos(s[HEADING]), s[Y] + moved * math.sin(s[HEADING])
        arrived = self.distance() <= GOAL_RADIUS
        ended, payoff = arrived or crashed or s[TIME] >= PATIENCE, 0.0
        if ended:
            payoff = (
                1.0 if arrived else 0.5 * math.exp(-2 * self.distance() / SIDE) + (0.0 if crashed else 0.3)
            )
        return Outcome(self.show(), payoff, ended, arrived, crashed)
