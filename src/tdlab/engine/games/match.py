"""Runs of a game: a batch of learners for each player, and the loop that gives them their turns."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.engine.batch import SliceLength, Tick
from tdlab.engine.games import sharing
from tdlab.engine.games.lineup import Lineup
from tdlab.engine.games.live import LiveGame
from tdlab.engine.learners import STOPS, Learners
from tdlab.envs.games.task import GameTask
from tdlab.jit.packing import Packed
from tdlab.jit.part import fixed_if_small, records
from tdlab.kernel.dynamics.simulator import RESET
from tdlab.kernel.games import loop, turns
from tdlab.kernel.games.loop import UNSETTLED, GameJob, GameRun, Seat, Seats, TwoSeats
from tdlab.kernel.recorders import Recorder
from tdlab.kernel.run import CROWDED, ENV, FAULT, FULL, RUNNING, STABLE, streams

FIRST_PLAYER_STREAM = 100


def seeds_of(player: int, seeds: Sequence[int]) -> Sequence[int]:
    """A player's own seeds. The first has the game's, so that a game of one player equals a simulator."""
    return streams(seeds, FIRST_PLAYER_STREAM + player).tolist() if player else seeds


class Match:
    """The runs share their settings and their compiled code. A game that Python steps has one run."""

    def __init__(
        self,
        game: GameTask,
        batches: Sequence[Learners],
        seeds: Sequence[int],
        pace: SliceLength | None = None,
    ) -> None:
        self.game, self.batches, self.seeds, self._pace = game, batches, seeds, pace or SliceLength(1024)
        self.runs, self.seats = records(GameRun, len(seeds)), records(Seat, (len(seeds), len(batches)))
        self.runs["env_stream"] = streams(seeds, ENV).view(np.int64)
        self.part = game.env_for(seeds)
        self.live = LiveGame(self) if game.is_live else None
        self._held: list[Any] = []
        """What the seats know only by address."""
        self._jobs: list[Any] = []
        self._share()
        self._note_stopping_rules()

    @classmethod
    def of(
        cls,
        lineup: Lineup,
        seeds: Sequence[int],
        new_log: Callable[[], Recorder],
        tally: bool,
        kind: type[Learners] = Learners,
        pace: SliceLength | None = None,
    ) -> Self:
        """Runs in which nobody has learned anything yet."""
        players = enumerate(zip(lineup.tasks, lineup.settings, strict=True))
        batches = [
            kind(task, settings, seeds_of(p, seeds), new_log(), tally) for p, (task, settings) in players
        ]
        return cls(lineup.game, batches, seeds, pace)

    @property
    def env(self) -> Any:
        """What holds the game's state: its compiled part, or the `Turns` that Python steps."""
        return self.part if self.live is None else self.live.turns

    @property
    def stopped(self) -> str | None:
        """Why the first run stopped early, if it did."""
        return STOPS.get(self.runs["status"].item(0))

    def _share(self) -> None:
        if players := self.game.seating.sharing:
            sharing.share([self.batches[player] for player in players])

    def _note_stopping_rules(self) -> None:
        has_patience = [bool(batch.settings.until_stable) for batch in self.batches]
        if has_patience != self.seats["has_patience"][0].tolist():
            self.seats["has_patience"] = has_patience
            self.seats["stability"] = (
                UNSETTLED * self.seats["has_patience"] * (self.runs["steps"][:, None] > 0)
            )

    def packed(self) -> Packed[GameJob]:
        """The game with its players, packed again if any of them was rebuilt."""
        if self._jobs != [batch.job for batch in self.batches]:
            self._share()
            self._note_stopping_rules()
            seen, self._held = self.game.seen_in(self.part), []
            for batch, seat in zip(self.batches, self.seats.T, strict=True):
                player = batch.python_step if self.live else Packed(dataclasses.replace(batch.job, env=seen))
                rows = player.for_each_run(len(self.runs))
                seat["function"] = player.address_of(turns.take_turn)
                seat["job"] = rows.ctypes.data + rows.strides[0] * np.arange(len(rows))
                self._held.append((player, rows))
            common = fixed_if_small(len(self.batches)), self.seats, bool(self.seats["has_patience"].any())
            is_pair = len(self.batches) == 2 and self.game.repeated is not None
            seats = TwoSeats(*common, *(batch.job for batch in self.batches)) if is_pair else Seats(*common)
            self._packed = Packed(GameJob(self.part, seats, self.runs))
            self._jobs = [batch.job for batch in self.batches]
        return self._packed

    def going(self, steps: int, episodes: int) -> Array:
        """Which runs have more to do before they reach so many steps or episodes."""
        runs = self.runs
        is_short = (runs["steps"] < steps) & (runs["episodes"] < episodes)
        going: Array = (runs["status"] == RUNNING) & (is_short | (runs["is_within_step"] != 0))
        return going

    def advance(self, steps: int, episodes: int, tick: Tick = lambda: None) -> None:
        """Bring every run up to so many steps or episodes, unless it stops early."""
        try:
            self._recover()
            while len(going := np.flatnonzero(self.going(steps, episodes))):
                started = time.perf_counter()
                if self.live is not None:
                    is_cut_short = self.live.play(steps, episodes, self._pace.quota)
                else:
                    packed, runs = self.packed(), len(self.runs)
                    advance = packed.entry(loop.advance, nogil=True)
                    is_cut_short = (
                        advance(packed.address, going[0], runs, steps, episodes, self._pace.quota) < runs
                    )
                if is_cut_short:
                    self._pace.adjust(started)
                self._recover()
                tick()
        finally:
            self._share_if_rebuilt()
            for batch in self.batches:
                batch.runs["steps"] = self.runs["steps"]

    def _share_if_rebuilt(self) -> None:
        if self._jobs != [batch.job for batch in self.batches]:
            self._share()

    def _recover(self) -> None:
        """Raise a halted run's error, enlarge what is full, and stop a run if one of its players has."""
        status = self.runs["status"]
        if len(failed := np.flatnonzero(status == FAULT)):
            status[failed] = RUNNING
            self.leave_episode(int(failed[0]))
            self.game.repeat_failure(self.part, int(failed[0]))
        for batch in self.batches:
            if (batch.runs["status"] == FAULT).any():
                self.leave_episode(int(batch.runs["status"].argmax()))
            batch.recover()
        status[status == FULL] = RUNNING
        for batch in self.batches:
            np.maximum(status, batch.runs["status"], out=status)
        for batch in self.batches:
            batch.runs["status"] = status

    def leave_episode(self, run: int = 0) -> None:
        """Give up the episode under way."""
        for batch in self.batches:
            batch.leave_episode(run)
        self.runs["action"][run], self.runs["is_within_step"][run] = RESET, 0

    def resume(self) -> None:
        """Let a single run that stopped early continue. The count for `until_stable` starts again."""
        if self.runs["status"][0] in (STABLE, CROWDED):
            for batch in self.batches:
                batch.runs["status"] = self.runs["status"]
                batch.resume()
            self.runs["status"], self.seats["stability"] = (
                RUNNING,
                np.minimum(self.seats["stability"], UNSETTLED),
            )

    def close(self) -> None:
        if self.live is not None:
            self.live.close()
