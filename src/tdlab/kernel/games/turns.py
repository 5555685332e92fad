"""A player's turn in a game: it is shown an observation and its reward, learns, and chooses an action.

Every game is played as a sequence of turns. Players who move at once take their turns one after another, and
the game moves on when all have chosen. So a transition always runs from a player's turn to its next.
"""

from tdlab.jit.compiler import inlined
from tdlab.jit.indirect import out_of_line
from tdlab.jit.intrinsics import rarely
from tdlab.jit.packing import Packed, for_run
from tdlab.kernel.learner import Learner
from tdlab.kernel.loop import Job
from tdlab.kernel.replay import check_room, cut_short
from tdlab.kernel.run import NOWHERE, RUNNING, STABLE, Outcome, Run

GOES_ON, TERMINATED, TRUNCATED, INTERRUPTED = range(4)
"""How the episode stands for a player. INTERRUPTED: time ran out while the player waited for its turn."""

ENDING, MOVED, COMPLETE, OVER, PLAYER = 3, 4, 8, 16, 32
"""A turn's signal is the sum of its ending, PLAYER times its player, and those of these flags that hold.

MOVED: the game has just taken a step. COMPLETE: no more turns are due before its next step.
OVER: this is the episode's last turn.
"""

UNKNOWN = -1
"""In place of whether a player's policy has settled, after a turn with no update."""


def take_turn(
    pinned: Packed[Job], steps: int, observation: int, reward: float, ending: int
) -> tuple[int, int, int]:
    """One turn, after so many steps of the game. The player's schedules count those steps.

    Returns the action, the player's status, and whether its greedy policy has settled.
    """
    job = for_run(pinned, 0)
    if rarely(is_first_or_last(job, ending)):
        return _first_or_last_turn(pinned, steps, observation, reward, ending)
    return middle_turn(job, steps, observation, reward)


@inlined
def is_first_or_last(job: Job, ending: int) -> bool:
    return ending != GOES_ON or job.run.state == NOWHERE or job.run.length + 1 >= job.learner.max_steps


@inlined
def middle_turn(job: Job, steps: int, observation: int, reward: float) -> tuple[int, int, int]:
    return _step(job, steps, Outcome(job.env.seen(observation), reward, False, False, False), False)


@inlined
def _step(job: Job, steps: int, outcome: Outcome, truncated: bool) -> tuple[int, int, int]:
    """Learn from the transition that this turn ends."""
    run = job.run
    run.steps = steps - 1
    job.learner.observe(run, outcome, truncated)
    has_settled = run.status == STABLE
    if has_settled:  # the game stops only when all have
        run.status = RUNNING
    check_room(job, run)
    return run.action, run.status, int(has_settled)


@out_of_line
def _first_or_last_turn(
    pinned: Packed[Job], steps: int, observation: int, reward: float, ending: int
) -> tuple[int, int, int]:
    job = for_run(pinned, 0)
    learner, run = job.learner, job.run
    outcome = Outcome(job.env.seen(observation), reward, ending == TERMINATED, False, False)
    if run.state != NOWHERE and ending != INTERRUPTED:
        # At its own limit the learner ends the episode by itself, and counts it as cut.
        return _step(job, steps, outcome, ending == TRUNCATED and run.length + 1 < learner.max_steps)
    run.steps = steps
    _without_transition(learner, run, outcome, ending)
    check_room(job, run)
    return run.action, run.status, UNKNOWN


@inlined
def _without_transition(learner: Learner, run: Run, outcome: Outcome, ending: int) -> None:
    """A player's first turn, or an end that its last action did not lead to. The reward is only recorded.

    There is no next turn to bootstrap from after an interruption, so that last action is not learned from.
    """
    run.total += outcome.reward
    if ending == GOES_ON:
        learner.begin(run, outcome.observation)
    elif run.length:
        cut_short(learner, run)
    else:
        learner.end_episode(run, outcome)
