"""Stepping a game from Python, through the compiled turn."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.engine.learners import Learners
from tdlab.envs.games.task import Turns
from tdlab.kernel.dynamics.simulator import RESET
from tdlab.kernel.games import loop
from tdlab.kernel.games.loop import PAUSED
from tdlab.kernel.games.turns import ENDING, GOES_ON, INTERRUPTED, PLAYER
from tdlab.kernel.run import NOWHERE
from tdlab.kernel.values.masks import packed
from tdlab.spaces.box import Box
from tdlab.spaces.labels import GrowingLabels


class LiveGame:
    """One run's env, which is made when it is first needed."""

    def __init__(self, match: Any) -> None:
        self._match, self._seed = weakref.proxy(match), match.seeds[0]
        self._turns: Turns | None = None
        self._readers: list[_Reader] = []
        self.learns = True
        """Otherwise a state that was never met is given no row."""

    @property
    def turns(self) -> Turns:
        if self._turns is None:
            self._turns = self._match.game.open(self._seed)
        return self._turns

    def close(self) -> None:
        if self._turns is not None and self._turns.close():
            self._match.leave_episode()

    def play(self, steps: int, episodes: int, quota: int) -> bool:
        """Give up to `quota` turns, and say whether all were used. An exception gives up the episode."""
        match = self._match
        room = min(batch.spare_steps() for batch in match.batches) if self.learns else quota
        if any(batch.runs["status"][0] for batch in match.batches):
            return False
        try:
            return self._play(steps, episodes, min(quota, room)) and quota <= room
        except BaseException:
            match.leave_episode()
            raise

    def _play(self, steps: int, episodes: int, turns: int) -> bool:
        env, job = self.turns, self._match.packed()
        give, address, action = job.entry(loop.live_turn), job.address, int(job.part.run["action"][0])
        if not self._readers:
            self._readers = _readers(self._match.batches, self._match.game.seating.sharing, self.learns)
        readers = self._readers
        for _ in range(turns):
            signal, observation, reward, mask = env.reset() if action == RESET else env.step(action)
            reader = readers[signal // PLAYER]
            if signal & ENDING and reader.ignores(signal & ENDING):
                state = 0
            else:
                state = reader.state(observation)
                if mask is not None:
                    reader.note_mask(state, mask, observation, signal & ENDING == GOES_ON)
            if (action := give(address, signal, state, float(reward), steps, episodes)) == PAUSED:
                return False
        return True


def _readers(batches: list[Learners], sharing: tuple[int, ...], learns: bool) -> list["_Reader"]:
    readers = [_Reader(batch, learns) for batch in batches]
    for player in sharing:
        if batches[player].window is None:
            readers[player].masks_seen = readers[sharing[0]].masks_seen
    return readers


class _Reader:
    """Reads one player's observations as states, and passes its masks to its table."""

    def __init__(self, batch: Learners, learns: bool) -> None:
        self._batch, self._learns = batch, learns
        self._known: dict[Any, int] = {}
        self.masks_seen: dict[int, bytes] = {}
        self.state: Callable[[Any], int] = self._vector if isinstance(batch.task.states, Box) else self._row

    def ignores(self, ending: int) -> bool:
        """Whether an episode's last observation ends no transition of this player's, and so needs no row."""
        return ending == INTERRUPTED or self._batch.runs["state"].item(0) == NOWHERE

    def _vector(self, observation: Any) -> int:
        self._batch.task.states.write(observation, self._batch.window.vector[0])  # type: ignore[attr-defined, union-attr]
        return 0

    def _row(self, observation: Any) -> int:
        try:
            return self._known[key := _key(observation)]
        except KeyError:
            state = self._known[key] = self._number(observation)
            return state
        except TypeError:  # it cannot be hashed
            return self._number(observation)

    def _number(self, observation: Any) -> int:
        task = self._batch.task
        if not isinstance(states := task.states, GrowingLabels):
            try:
                return states.index(observation)
            except ValueError as error:
                raise ValueError(f"{task.name} was given an observation outside its space: {error}") from None
        if self._learns:
            return states.meet(observation)
        return states.count if (state := states.find(observation)) is None else state

    def note_mask(self, state: int, mask: Any, observation: Any, must_act: bool) -> None:
        key = mask.tobytes() if type(mask) is np.ndarray else bytes(map(bool, mask))
        if self.masks_seen.get(state) == key or not self._batch.masks_can_change:
            return
        task, legal = self._batch.task, np.asarray(mask, bool)
        if legal.shape != (task.actions.count,):
            raise ValueError(f"{task.name} has {task.actions.count} actions, and was given the mask {mask!r}")
        if any(sets := packed(legal).tobytes()):
            self._batch.allow(state, np.frombuffer(sets, np.uint8))
            self.masks_seen[state] = key
        elif must_act:
            raise ValueError(f"{task.name} is allowed no action in {observation!r}, yet has not terminated")


def _key(observation: Any) -> Any:
    """A quick key for an array, or a dict of them. Making its label takes as long as a step of some envs."""
    if type(observation) is np.ndarray and not observation.dtype.hasobject:
        return observation.dtype, observation.shape, observation.tobytes()
    if type(observation) is dict:
        return dict, *observation, *map(_key, observation.values())
    return observation
