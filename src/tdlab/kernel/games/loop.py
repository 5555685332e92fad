"""The compiled loop of a game, which hands each turn to its player."""

from typing import Any

from tdlab.base.arrays import Array
from tdlab.jit.indirect import call_compiled
from tdlab.jit.intrinsics import rarely, signed, unsigned
from tdlab.jit.packing import Packed, for_run, local_copy, write_back
from tdlab.jit.part import Part
from tdlab.kernel.dynamics.simulator import RESET
from tdlab.kernel.games.turns import (
    COMPLETE,
    ENDING,
    MOVED,
    OVER,
    PLAYER,
    UNKNOWN,
    is_first_or_last,
    middle_turn,
)
from tdlab.kernel.loop import Job
from tdlab.kernel.run import FULL, RUNNING, STABLE, halt

PAUSED = -2
"""Returned in place of an action when Python must look at the run."""


UNSETTLED, SETTLED = 1, 2
"""Bits, so that those of all the players can be gathered."""


class GameRun:
    """The state of one run of a game. Each player has a `Run` of its own as well."""

    steps: int
    episodes: int
    until: int
    status: int
    env_stream: int
    position: int  # the state of a repeated game
    length: int  # the rounds of a repeated game's episode
    action: int = RESET  # what the env is given next
    is_within_step: int  # whether some player has yet to see the last step


class Seat:
    """What the game keeps of a player in each run."""

    function: int  # the address of its compiled `take_turn`
    job: int  # and of its packed job
    earned: float
    has_patience: int  # 1 if it has `until_stable`
    stability: int  # UNSETTLED, SETTLED, or 0 if it has no patience or has never moved


class Seats(Part):
    """The players. Each is called through its address, so one compiled loop serves for any of them."""

    count: int
    seats: Array
    may_settle: bool

    def call(
        self, player: int, steps: int, observation: int, reward: float, ending: int
    ) -> tuple[int, int, int]:
        """The player's `take_turn`."""
        seat = self.seats[unsigned(player)]
        arguments = (seat.job, steps, signed(observation), reward, signed(ending))
        answer: tuple[int, int, int] = call_compiled(seat.function, arguments)
        return answer

    turn = call

    def offer(self, run: GameRun, player: int, observation: int, reward: float, ending: int) -> int:
        """Give a player its turn, and return its action."""
        seat = self.seats[unsigned(player)]
        action, status, has_settled = self.turn(player, run.steps, observation, reward, ending)
        seat.earned += reward
        if has_settled != UNKNOWN:
            seat.stability = seat.has_patience * (UNSETTLED + has_settled)
        if rarely(status != RUNNING):  # Python finds the cause in the player's own run
            halt(run, FULL)  # type: ignore[arg-type]
        return signed(action)

    def signalled(self, run: GameRun, signal: int, observation: int, reward: float) -> None:
        """Give the turn that a signal describes, and count the game's steps and episodes."""
        run.steps += signal & MOVED != 0
        run.action = self.offer(run, signal // PLAYER, observation, reward, signal & ENDING)
        run.is_within_step = signal & COMPLETE == 0
        if signal & COMPLETE:
            self.end_step(run, signal & OVER != 0)

    def end_step(self, run: GameRun, is_over: bool) -> None:
        if rarely(is_over):
            run.episodes += 1
            run.action = RESET
        if self.may_settle:
            stabilities = 0
            for player in range(self.count):
                stabilities |= self.seats[unsigned(player)].stability
            if rarely(stabilities == SETTLED):
                halt(run, STABLE)  # type: ignore[arg-type]


class TwoSeats(Seats):
    """Two players, whose turns are inlined. It pays where the game's own step is short."""

    first: Job
    second: Job

    def turn(
        self, player: int, steps: int, observation: int, reward: float, ending: int
    ) -> tuple[int, int, int]:
        if player == 0 and not rarely(is_first_or_last(self.first, ending)):
            return middle_turn(self.first, steps, observation, reward)
        if player == 1 and not rarely(is_first_or_last(self.second, ending)):
            return middle_turn(self.second, steps, observation, reward)
        return self.call(player, steps, observation, reward, ending)


class GameEnv(Part):
    """The interface of a compiled game. The base class stands for one that Python steps."""

    def play(self, seats: Seats, run: GameRun) -> None:
        """Give at least one turn, and at most those of one step."""
        raise NotImplementedError


class GameJob(Part):
    env: GameEnv
    seats: Seats
    run: Any

    def is_unfinished(self, run: GameRun, steps: int, episodes: int) -> bool:
        is_short = run.steps < steps and run.episodes < episodes
        return run.status == RUNNING and (is_short or run.is_within_step != 0)


def advance(pinned: Packed[GameJob], first: int, runs: int, steps: int, episodes: int, quota: int) -> int:
    """As `loop.advance`, for a game."""
    for index in range(first, runs):
        job = for_run(pinned, index)
        run = local_copy(job.run)
        while quota > 0 and job.is_unfinished(run, steps, episodes):
            job.env.play(job.seats, run)
            quota -= 1
        write_back(job.run, run)
        if quota <= 0:
            return index
    return runs


def live_turn(
    pinned: Packed[GameJob], signal: int, observation: int, reward: float, steps: int, episodes: int
) -> int:
    """A turn of a game that Python steps, in a batch of one run. Returns the run's action, or PAUSED."""
    job = for_run(pinned, 0)
    job.seats.signalled(job.run, signal, observation, reward)
    action: int = job.run.action
    return action if job.is_unfinished(job.run, steps, episodes) else PAUSED
