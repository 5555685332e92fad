"""The kinds of picture behind `agent.plot()`, `result.plot()` and `--plot FILE`, and their defaults."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from matplotlib.axes import Axes

from tdlab.agents.agent import Agent
from tdlab.agents.players import Players
from tdlab.base import checks, files
from tdlab.evaluation.solution import Solution
from tdlab.experiments.results.arm import Arm
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.game_comparison import GameComparison
from tdlab.views.plots import curves, figures, games, grid_maps, iterations, ranking, slices, states, sweeps
from tdlab.views.plots.figures import Panel
from tdlab.views.plots.gif import gif as write_gif
from tdlab.views.plots.optimum import optimum
from tdlab.views.plots.style import COLOURS
from tdlab.views.plots.subject import Subject, subject_of

Drawable = Agent | Solution | Comparison | Players | GameComparison

Kind = Callable[..., Panel | list[Panel]]
"""A function from a subject or a comparison, and keyword options, to the panels to draw."""


def _learning(subject: Subject, *, metric: str | None = None, points: int = 100) -> Panel:
    agent = subject.source
    history, model = agent.history, agent.task.model_at(agent.steps)
    metric = metric or curves.history_metric(history)
    if metric == "goal_share":
        curves.require_goal(model, bool(history.goals.any()))
    best = optimum(model, agent.gamma, metric) if len(history) and not agent.average_reward else None
    forgotten = agent.episodes - len(history)
    return curves.of_history(history, subject.heading, best, forgotten, metric, points)


def _tracked(subject: Subject) -> list[Panel]:
    """A panel for each measure that an agent has tracked."""
    if not (names := curves.tracked_names(subject.source.history)):
        raise ValueError("this agent has tracked nothing; give track= to learn")
    return [_learning(subject, metric=name) for name in names]


def _policies(result: Comparison) -> list[Panel]:
    """For each highlighted learner, the policy of the run with the median greedy return."""
    model = result.arms[0].final_model
    if model is None or (grid := model.grid) is None or not has_policies(result):
        raise ValueError(
            f"policies are drawn on a grid, from runs that did not diverge; {result.envs[0]} has none"
        )

    def draw(arm: Arm, colour: str, axes: Axes) -> None:
        run = arm.median_run
        inks = grid_maps.draw_map(axes, grid)
        grid_maps.draw_path(axes, model, arm.policies[run], inks, colour)
        grid_maps.draw_arrows(axes, grid, arm.policies[run], inks)
        axes.set_title(
            f"{ranking.labelled(arm.label, [arm])}\nmedian run, seed {arm.seeds[run]}", size="medium"
        )

    width, height = grid_maps.size_of(grid)
    return [
        Panel(functools.partial(draw, arm, colour), (width - 1.2, height + 0.2))
        for arm, colour in zip(ranking.leaders(result), COLOURS, strict=False)
        if not arm.diverged.all()
    ]


def has_policies(result: Comparison) -> bool:
    model = result.arms[0].final_model
    survive = not all(arm.diverged.all() for arm in ranking.leaders(result))
    return (
        bool(model and model.grid)
        and survive
        and all(arm.settings.features is None and not arm.settings.predicts for arm in result)
    )


STATE_KINDS: dict[str, Kind] = {
    "values": functools.partial(states.by_state, "values"),
    "policy": functools.partial(states.by_state, "policy"),
    "visits": functools.partial(states.by_state, "visits"),
    "surface": functools.partial(states.on_plane, "values"),
}
AGENT_KINDS: dict[str, Kind] = {"learning": _learning, "tracked": _tracked, **STATE_KINDS}
SOLUTION_KINDS: dict[str, Kind] = {"iterations": iterations.of_solution, **STATE_KINDS}
COMPARISON_KINDS: dict[str, Kind] = {
    "learning": curves.of_comparison,
    "tracked": curves.of_tracked,
    "sensitivity": sweeps.sensitivity,
    "heatmap": sweeps.heat_maps,
    "policy": _policies,
}


def plot_agent(agent: Agent | Solution, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
    """Draw one of `AGENT_KINDS` or `SOLUTION_KINDS` on `ax` or on new axes, and return the axes."""
    return figures.on_axes(panels_of(agent, kind, **options), ax)


def plot_comparison(result: Comparison, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
    """Draw one of `COMPARISON_KINDS` on `ax` or on new axes, and return the axes: an array, if several."""
    if kind is None and isinstance(ax, Axes) and len(panels_of(result, **options)) > 1:
        kind = "sensitivity" if sweeps.varied(result) else "learning"
    return figures.on_axes(panels_of(result, kind, **options), ax)


def plot_game(
    source: Players | GameComparison, kind: str | None = None, ax: Any = None, **options: Any
) -> Any:
    """Draw one of `games.KINDS` on `ax` or on new axes, and return the axes: an array, if several."""
    return figures.on_axes(panels_of(source, kind, **options), ax)


def panels_of(source: Drawable, kind: str | None = None, **options: Any) -> list[Panel]:
    """The panels of one kind of picture, or of the default kind."""
    if isinstance(source, Players | GameComparison):
        return _panels(games.KINDS, kind or games.usual_kind(source), source, options)
    if isinstance(source, Agent):
        subject = subject_of(source)
        usual = "learning" if "metric" in options else _agent_kind(subject)
        return _panels(AGENT_KINDS, kind or usual, subject, options)
    if isinstance(source, Solution):
        usual = "iterations" if "metric" in options else "values"
        return _panels(SOLUTION_KINDS, kind or usual, subject_of(source), options)
    if isinstance(source, Comparison):
        usual = ("learning", "sensitivity", "heatmap")[min(len(sweeps.varied(source)), 2)]
        if options.get("metric") in source.arms[0].tracked:
            usual = "learning"
        parts = map(source.of, source.envs)
        return [panel for part in parts for panel in _panels(COMPARISON_KINDS, kind or usual, part, options)]
    raise TypeError(f"an agent, a solution or a comparison can be drawn, not a {type(source).__name__}")


def _agent_kind(subject: Subject) -> str:
    """The default picture: the values if they form a map or there is no curve, otherwise the curve."""
    has_map = subject.grid or (slices.has_plane(subject) and not subject.names.digits)
    return "values" if has_map or len(subject.source.history) < 2 else "learning"


def _panels(kinds: Mapping[str, Kind], kind: str, source: Any, options: dict[str, Any]) -> list[Panel]:
    make = kinds[checks.one_of("kind of picture", kind, kinds)]
    known = [p.name for p in inspect.signature(make).parameters.values() if p.kind is p.KEYWORD_ONLY]
    for name in options:
        if not known:
            raise ValueError(f"the picture {kind!r} takes no options, but got {name!r}")
        checks.one_of(f"option of the picture {kind!r}:", name, known)
    made = make(source, **options)
    return [made] if isinstance(made, Panel) else made


def _overview(solution: Solution) -> list[Panel]:
    """The values, as numbers where they fit, and any iterations."""
    grid = solution.model.grid
    values = panels_of(solution, "values", numbers=grid is not None and grid_maps.fits_numbers(grid))
    return values if solution.record is None else values + panels_of(solution, "iterations")


def check_path(path: files.FilePath, gif: bool = True) -> None:
    """Refuse, before any work, a file that `save` could not write. `gif` says whether a GIF is allowed."""
    figures.check_path(path, [*figures.FORMATS, "gif"] if gif else figures.FORMATS)


def save(source: Drawable, path: files.FilePath, kind: str | None = None, **options: Any) -> None:
    """Write a picture as PNG, SVG or PDF, or an episode as a GIF."""
    check_path(path, isinstance(source, Agent | Solution))
    if isinstance(source, Agent | Solution) and figures.format_of(path) == "gif":
        write_gif(source, path, **options)
    elif isinstance(source, Solution) and kind is None and not options:
        figures.write(figures.drawn(_overview(source)), path)
    else:
        figures.write(figures.drawn(panels_of(source, kind, **options)), path)
