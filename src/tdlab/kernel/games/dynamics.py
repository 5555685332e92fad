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
        if rarely(run.action == RESET):
            run.position, run.length = below(env_bits(run), self.states), 0  # type: ignore[arg-type]
            self.show(seats, run, False, GOES_ON)
            return
        joints = len(self.payoffs)
        run.position = (
            run.action if self.states == joints else (run.position * joints + run.action) % self.states
        )
        run.steps += 1
        run.length += 1
        is_over = run.length >= self.max_steps
        self.show(seats, run, True, TRUNCATED if is_over else GOES_ON)
        seats.end_step(run, is_over)

    def show(self, seats: Seats, run: GameRun, pays: bool, ending: int) -> None:
        """Give each player its turn, and collect their next joint action."""
        joint = 0
        for player in range(seats.count):
            reward = self.payoffs[unsigned(run.action), unsigned(player)] if pays else 0.0
            seen = self.views[unsigned(player), unsigned(run.position)] if self.has_views else run.position
            joint = joint * self.actions[unsigned(player)] + seats.offer(run, player, seen, reward, ending)
        run.action = joint


class SimulatedGame(GameEnv):
    """A user's game, compiled as a simulator whose steps are the turns."""

    turns: Simulated

    def play(self, seats: Seats, run: GameRun) -> None:
        turns, is_first = self.turns, run.action == RESET
        if turns.call(run, run.action) != FAILED:  # type: ignore[arg-type]
            seats.signalled(run, signed(turns.reward[1]), 0, 0.0 if is_first else turns.reward[0])
