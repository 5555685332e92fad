"""`watch`: learning, one step at a time."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from tdlab.agents.agent import Agent, make_agent
from tdlab.agents.stepping import Step, step_by_step
from tdlab.base import checks, notebook
from tdlab.engine.budget import Budget, default_budget
from tdlab.views.terminal.frames import frame

DELAY, PAUSE = 0.1, 10
"""The seconds per step in a terminal, and how many times longer the pause after an episode is."""


def watch(
    env: Any,
    algo: Any = "q-learning",
    *,
    episodes: int | None = None,
    steps: int | None = None,
    delay: float | None = None,
    **settings: Any,
) -> Agent:
    """Draw a new agent as it learns, and return it. It learns exactly what it would unwatched.

    Ctrl-C stops early. If the output is not a terminal, frames are plain text and by default not delayed.
    """
    agent = make_agent(algo, env, **settings)
    show_learning(agent, episodes, steps, delay)
    return agent


def show_learning(agent: Agent, episodes: int | None, steps: int | None, delay: float | None) -> bool:
    """Draw each step as the agent learns. Returns False if Ctrl-C stopped it."""
    budget, console = Budget.of(steps, episodes, default_budget(agent.task, 1000)), Console()
    animated = (console.is_terminal and not console.is_dumb_terminal) or notebook.is_running()
    if delay is None:
        delay = DELAY if animated else 0
    delay = checks.number("delay", delay, 0, 3600)
    agent.prepare(budget)
    print(f"{agent.settings}, seed {agent.seed}")
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        show = stack.enter_context(_screen(console)) if animated else None
        for step in step_by_step(agent, budget):
            if show is not None:
                show(frame(agent, step, *console.size))
                if step.ended:
                    console.print(_summary(step), markup=False, highlight=False)
            else:
                print(frame(agent, step, 120, 58).plain)
                if step.ended:
                    print(_summary(step))
                print(flush=True)
            time.sleep(delay * PAUSE if step.ended else delay)
        if agent.history.stopped:
            console.print(f"Stopped by {agent.history.stopped} after {agent.steps:,} steps.", highlight=False)
        return True
    return False


@contextlib.contextmanager
def _screen(console: Console) -> Iterator[Callable[[Text], None]]:
    """A function that shows a frame in place of the last one."""
    if notebook.is_running():
        output = notebook.Output()
        yield lambda picture: output.show(picture.plain, picture._repr_mimebundle_([], [])["text/html"])
    else:
        with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:
            yield lambda picture: live.update(picture, refresh=True)


def _summary(step: Step) -> str:
    ending = "" if step.transition.terminated else " (time limit)"
    steps = "1 step" if step.length == 1 else f"{step.length:,} steps"
    return f"Episode {step.episode:,}: {steps}, total reward {step.total:g}{ending}"
