"""Compiled games: one that repeats an array of payoffs, and the user's own."""

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import below, rarely, signed, unsigned
from tdlab.kernel.dynamics.simulator import FAILED, RESET, Simulated
from tdlab.kernel.games.loop import GameEnv, GameRun, Seats
from tdlab.kernel.games.turns import GOES_ON, TRUNCATED
from tdlab.kernel.run import env_bits


class Repeated(GameEnv):
    """A stage game played again and again. Its state numbers the joint actions of the last rounds.

    A joint action is numbered like digits: the last player's action counts fastest. An episode starts from a
    state that is drawn uniformly.
    """

    payoffs: Array  # joint actions × players
    actions: Array  # how many each player has
    states: int
    has_views: int
    views: Array  # players × states, if they do not all see the state itself
    max_steps: int

    def play(self, seats: Seats, run: GameRun) -> None:
        last, joints = run.action, len(self.payoffs)
        if rarely(last == RESET):
            run.position, run.length = below(env_bits(run), self.states), 0  # type: ignore[arg-type]
        else:
            run.position = last if self.states == joints else (run.position * joints + last) % self.states
            run.steps += 1
            run.length += 1
        run.action, is_over = 0, run.length >= self.max_steps
        for player in range(seats.count):
            reward = 0.0 if rarely(last == RESET) else self.payoffs[unsigned(last), unsigned(player)]
            seen = self.views[unsigned(player), unsigned(run.position)] if self.has_views else run.position
            action = seats.offer(run, player, seen, reward, TRUNCATED if is_over else GOES_ON)
            run.action = run.action * self.actions[unsigned(player)] + action
        seats.end_step(run, is_over)


class SimulatedGame(GameEnv):
    """A user's game, compiled as a simulator whose steps are the turns."""

    turns: Simulated

    def play(self, seats: Seats, run: GameRun) -> None:
        turns, is_first = self.turns, run.action == RESET
        if turns.call(run, run.action) != FAILED:  # type: ignore[arg-type]
            seats.signalled(run, signed(turns.reward[1]), 0, 0.0 if is_first else turns.reward[0])
