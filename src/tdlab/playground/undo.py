"""The mazes that Undo goes back to."""

import collections
import dataclasses
from typing import NamedTuple

from tdlab.playground.setup import Setup

MOST_CHANGES = 200


class Earlier(NamedTuple):
    setup: Setup
    was_painted: bool
    """Whether it was painted over, and not replaced by a preset, a file or a link."""


class UndoStack:
    def __init__(self) -> None:
        self._earlier: collections.deque[Earlier] = collections.deque(maxlen=MOST_CHANGES)
        self._stroke: object = None

    def __bool__(self) -> bool:
        return bool(self._earlier)

    def push(self, setup: Setup, was_painted: bool, stroke: object = None) -> None:
        """Keep the setup from before a change. The changes of one stroke of the brush count as one."""
        if stroke is None or stroke != self._stroke:
            bare = dataclasses.replace(setup, maze=setup.maze.replace())  # without its model, which is large
            self._earlier.append(Earlier(bare, was_painted))
        self._stroke = stroke

    def pop(self) -> Earlier:
        if not self._earlier:
            raise ValueError("there is nothing to undo")
        self._stroke = None
        return self._earlier.pop()
