"""The commands about one agent: train, watch and evaluate."""

import os
import sys
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Annotated, Any

import numpy as np
import typer

from tdlab.base import files, from_text, interrupts
from tdlab.cli import games
from tdlab.cli import options as o
from tdlab.cli.fit import with_log_options
from tdlab.cli.output import draw, emit, report_agent


def load(path: str, env: str | None, env_args: dict[str, Any], **changes: Any) -> Any:
    """A saved agent, with the settings that were typed."""
    from tdlab import loading
    from tdlab.envs.make import task_or_game

    if env_args and env is None:
        raise ValueError("--env-arg and --legend need --env when the agent comes from a file")
    own = {name: changes.pop(name, None) for name in ("algo", "explore", "features", "target_policy")}
    agent = loading.load(path, env and task_or_game(env, env_args), **own)
    if changes.pop("seed", None) not in (None, agent.seed):
        raise ValueError(f"{path} has seed {agent.seed}, which cannot change")
    agent.configure(**changes)
    return agent


def _is_from_own_loop(path: str) -> bool:
    from tdlab.checkpoint import archive

    with archive.reading(path, path) as (header, _):
        return "players" not in header and bool(archive.entry(header, "env", dict).get("loop"))


def _resumed(env: str, env_again: str | None, save: Any, env_args: dict[str, Any], **changes: Any) -> Any:
    """The saved agent that `env` names, or None if it names an env. It also checks where to save."""
    from tdlab.checkpoint.archive import holds_agent

    is_resumed = holds_agent(env)
    if is_resumed and save is not None and save.exists() and os.path.exists(env) and save.samefile(env):
        files.check_writable(save)  # an agent may be saved over the file that it came from
    else:
        o.check_output(save)
    if not is_resumed and env_again is not None:
        raise ValueError("--env goes with a saved agent; otherwise the env comes first")
    return load(env, env_again, env_args, **changes) if is_resumed else None


def _learn_and_save(learning: Any, save: Any, learn: Callable[[], bool]) -> None:
    """Call `learn`, then save `learning.agent` even after an error or Ctrl-C, unless it has diverged."""
    from tdlab.checkpoint.learner import check_savable

    if save is not None:
        check_savable(learning.task)
    try:
        finished = learn()
    finally:
        with interrupts.deferred():
            agent = learning.agent
            if save is not None and agent is not None and agent.steps and _is_finite(agent):
                agent.save(save)
                print(f"Saved {save}", file=sys.stderr)
    if not finished:
        raise typer.Exit(interrupts.EXIT_CODE)


def _each(learned: Any) -> Sequence[Any]:
    """The players of a game, or else the one agent."""
    return learned if isinstance(learned, Sequence) else [learned]


def _is_finite(learned: Any) -> bool:
    return all(np.isfinite(agent.batch.q).all() for agent in _each(learned))


def _holding(learned: Any) -> SimpleNamespace:
    return SimpleNamespace(agent=learned, task=_each(learned)[0].task)


def _report(learned: Any, json: bool, episodes: int | None = None, with_tracked: bool = False) -> None:
    if isinstance(learned, Sequence):
        games.report_players(learned, json, episodes)
    else:
        report_agent(learned, json, episodes, with_tracked)


@o.with_settings
def train(
    env: o.EnvOrAgent,
    algo: o.Algo = None,
    player: games.EachPlayer = None,
    shared: games.Shared = False,
    steps: o.Steps = None,
    episodes: o.Episodes = None,
    seconds: Annotated[str | None, o.option("Search for so long, in place of a budget.", "N")] = None,
    track: o.Track = None,
    checkpoints: o.Checkpoints = None,
    seed: o.Seed = None,
    save: o.Save = None,
    plot: o.Plot = None,
    env_again: o.EnvAgain = None,
    env_arg: o.EnvArg = None,
    legend: o.Legend = None,
    json: o.Json = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Find a good policy, and say how good it is. From a setting with commas, the best is chosen.

    With --track there is no search: one learner runs, with the defaults for the settings that you leave out.
    """
    from tdlab.agents.agent import make_agent
    from tdlab.config.command_line import written
    from tdlab.training import train as training

    args, length = o.env_args(env_arg, legend), (o.number("steps", steps), o.number("episodes", episodes))
    o.check_plot(plot)
    if save is not None and plot is not None and save.resolve() == plot.resolve():
        raise ValueError(f"the picture would overwrite the agent in {save}; give --plot another file")
    algo, given = games.lineup(player, shared, algo, o.read_settings(settings, sweeps=True))
    tracking = {"track": track, "checkpoints": o.count_or_list("checkpoints", checkpoints)}
    agent = _resumed(env, env_again, save, args, algo=algo, seed=seed, **given)
    if agent is None and (track or checkpoints):
        if "," in str(algo) or any(isinstance(value, list) for value in given.values()):
            raise ValueError("--track follows one learner here; for several, use tdlab compare")
        agent = make_agent(algo or "q-learning", env, seed=seed, env_args=args, **given)
    if agent is not None:
        if seconds is not None:
            raise ValueError("--seconds is for a search; give a saved or tracked agent --steps or --episodes")
        _learn_and_save(_holding(agent), save, lambda: training.resume(agent, *length, **tracking))
    else:
        algos = from_text.words(algo) if isinstance(algo, str) and "," in algo else algo or "q-learning"
        search = training.training_for(env, algos, given, (*length, o.number("seconds", seconds)), seed, args)
        _learn_and_save(search, save, lambda: search.run(written))
        agent = search.agent
    _report(agent, json, with_tracked=bool(track))
    draw(agent, plot, "tracked" if track else None)


@o.with_settings
def watch(
    env: o.EnvOrAgent,
    algo: o.Algo = None,
    steps: o.Steps = None,
    episodes: o.Episodes = None,
    delay: Annotated[
        float | None, o.option("Seconds per step: 0.1 in a terminal, 0 when piped.", "SECONDS")
    ] = None,
    seed: o.Seed = None,
    save: o.Save = None,
    env_again: o.EnvAgain = None,
    env_arg: o.EnvArg = None,
    legend: o.Legend = None,
    *,
    settings: dict[str, Any],
) -> None:
    """See every step and every update as an agent learns."""
    from tdlab.agents.agent import make_agent
    from tdlab.views.terminal.watch import show_learning

    given = {"seed": seed, "env_args": o.env_args(env_arg, legend), **o.read_settings(settings)}
    agent = _resumed(env, env_again, save, algo=algo, **given) or make_agent(
        algo or "q-learning", env, **given
    )
    if isinstance(agent, Sequence):
        raise ValueError(f"watch shows one learner, and {env} holds the players of a game")
    length = o.number("episodes", episodes), o.number("steps", steps)
    _learn_and_save(_holding(agent), save, lambda: show_learning(agent, *length, delay))


@with_log_options
def evaluate(
    agent: Annotated[str, typer.Argument(help="A saved agent.")],
    log: Annotated[str | None, o.option("Judge the policy on this log, with no env.", "FILE")] = None,
    episodes: Annotated[str | None, o.option("How many rollouts, where they are needed.", "N")] = None,
    env_again: o.EnvAgain = None,
    algo: o.RuleAgain = None,
    player: games.EachPlayer = None,
    explore: o.RuleAgain = None,
    features: o.RuleAgain = None,
    target_policy: o.RuleAgain = None,
    plot: o.Plot = None,
    env_arg: o.EnvArg = None,
    legend: o.Legend = None,
    json: o.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Say how far a saved agent's policy is from the best one, or what a log says that it is worth."""
    from tdlab.evaluation.evaluate import evaluate as judge

    algo, _ = games.lineup(player, False, algo, {})
    own = {"algo": algo, "explore": explore, "features": features, "target_policy": target_policy}
    rollouts = o.number("episodes", episodes)
    args = o.env_args(env_arg, legend)
    o.check_plot(plot)
    if log is None and reading:
        raise ValueError(f"--{next(iter(reading)).replace('_', '-')} goes with --log")
    if log is not None:
        from tdlab.offline.evaluate import evaluate_log

        if episodes is not None:
            raise ValueError("--episodes counts rollouts, and --log makes none")
        on_log = evaluate_log(log, loaded := load(agent, env_again, args, **own), **reading)
        emit(json, lambda: on_log, lambda: str(on_log))
    elif env_again is not None and _is_from_own_loop(agent):  # it has no env, so evaluate its policy
        loaded = load(agent, None, {}, **own)
        result = judge(env_again, loaded, gamma=loaded.gamma, episodes=rollouts, env_args=args)
        emit(json, lambda: result, lambda: str(result))
    else:
        _report(loaded := load(agent, env_again, args, **own), json, rollouts)
    draw(loaded, plot)
