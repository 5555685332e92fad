"""How a sweep's result depends on its settings: curves over one of them, and heat maps over two."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator

from tdlab.base import checks
from tdlab.experiments.results.arm import Arm
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.metrics import Metric
from tdlab.experiments.results.text import ABOUT_MEANS, size
from tdlab.stats.intervals import Mean
from tdlab.views.plots import ranking, style
from tdlab.views.plots.figures import Panel
from tdlab.views.plots.optimum import draw_optimum, shared_optimum
from tdlab.views.plots.ranking import Scores
from tdlab.views.plots.style import COLOURS, INK, MARKERS, literal


def varied(result: Comparison) -> dict[str, list[Any]]:
    """The values of each swept setting, with numbers sorted. The setting with the most values comes first."""
    keys = [result.keys_of(arm) for arm in result]
    found = {name: list({key[name]: 0 for key in keys if key.get(name) is not None}) for name in result.swept}
    return {
        name: sorted(values) if _are_numbers(values) else values
        for name, values in sorted(found.items(), key=lambda item: -len(item[1]))
        if len(values) > 1
    }


def _are_numbers(values: Sequence[Any]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def _settings(result: Comparison, *asked: str | None) -> list[str]:
    """The settings for the axes: those asked for, with each None replaced by another swept setting."""
    known = list(varied(result))
    if len(known) < len(asked):
        needed = "a swept setting" if len(asked) == 1 else "two swept settings"
        raise ValueError(f"this picture needs {needed}: give compare a list, such as alpha=[0.1, 0.5]")
    if len(asked) == 2 and asked[0] and asked[0] == asked[1]:
        raise ValueError(f"x and y are both {asked[0]}; name two settings")
    spare = (name for name in known if name not in asked)
    return [next(spare) if name is None else checks.one_of("swept setting", name, known) for name in asked]


def sensitivity(result: Comparison, *, x: str | None = None, metric: Metric | None = None) -> Panel:
    """The metric against the setting `x`, with a line for each algorithm and choice of other settings.

    A learner that does not have this setting gets a horizontal line.
    """
    (setting,), scored = _settings(result, x), Scores(result, metric)
    values, lines = varied(result)[setting], _lines(result, setting)
    places = np.array(values if _are_numbers(values) else range(len(values)))
    groups = [list(line.values()) for line in lines.values()]
    leaders = scored.leading(groups)

    def draw(axes: Axes) -> None:
        others, other_arms = [], []
        for place, (name, line) in enumerate(lines.items()):
            arms = [line.get(value) or line.get(None) for value in values]
            mean, low, high, _ = np.transpose([scored.mean(arm) if arm else Mean.of([]) for arm in arms])
            if place in leaders:
                look = _look(leaders.index(place), level=None in line)
                style.banded(axes, places, mean, low, high, ranking.labelled(name, groups[place]), **look)
            else:
                others.append((places, mean))
                other_arms += groups[place]
            if lost := [at for at, arm in enumerate(arms) if arm and arm.diverged.any()]:
                _cross(axes, places[lost], np.full(len(lost), 0.03), transform=axes.get_xaxis_transform())
        ranking.draw_others(axes, others, other_arms)
        draw_optimum(axes, shared_optimum(result, scored.metric))
        axes.update_datalim(np.column_stack([places, places]), updatey=False)  # also where all is NaN
        _scale(axes, values)
        axes.set(title=ranking.heading(result), ylabel=scored.title)
        remarks = [ABOUT_MEANS] if len(result.seeds) > 1 else []
        style.footnote(axes, literal(setting), remarks + _about_crosses(result.arms))
        style.legend(axes)

    return Panel(draw, (7.0 if len(lines) < 4 else 9.5, 4.4))


def _lines(result: Comparison, setting: str) -> dict[str, dict[Any, Arm]]:
    """For each line's name, the arm at each value of the setting."""
    lines: dict[str, dict[Any, Arm]] = {}
    for arm in result:
        keys = result.keys_of(arm)
        rest = [
            f"{name}={keys[name]}" for name in result.swept if name != setting and keys.get(name) is not None
        ]
        lines.setdefault(" ".join([arm.name, *rest]), {})[keys.get(setting)] = arm
    return lines


def _look(place: int, level: bool) -> dict[str, Any]:
    marks = {"linestyle": ":"} if level else {"marker": MARKERS[place], "markersize": 4}
    return {"color": COLOURS[place], **marks}


def _scale(axes: Axes, values: list[Any]) -> None:
    """Set up the x axis: evenly spaced names, or numbers, on a log scale if they grow by factors."""
    if not _are_numbers(values):
        style.name_ticks(axes.xaxis, values)
    elif values[0] > 0 and np.median(values) < (values[0] + values[-1]) / 4:
        axes.set_xscale("log")
        if len(values) <= 12:
            axes.set_xticks(values, [f"{value:.3g}" for value in values])
            axes.xaxis.set_minor_locator(NullLocator())


def _cross(axes: Axes, x: Any, y: Any, **placement: Any) -> None:
    look: dict[str, Any] = {"marker": "X", "color": INK, "markeredgecolor": "white", "markersize": 9}
    axes.plot(x, y, linestyle="", gid="diverged", **look, **placement)


def _about_crosses(arms: Sequence[Arm]) -> list[str]:
    lost = ranking.diverged(arms)
    return [f"Crosses mark the settings at which {lost:,} runs diverged."] if lost else []


def heat_maps(
    result: Comparison, *, x: str | None = None, y: str | None = None, metric: Metric | None = None
) -> list[Panel]:
    """A heat map per algorithm, all on one scale. A cell shows the best over any further settings."""
    settings, scored = _settings(result, x, y), Scores(result, metric)
    maps: dict[str, dict[tuple[Any, ...], Arm]] = {}
    for arm in sorted(result, key=scored.rank):
        if None not in (cell := tuple(map(result.keys_of(arm).get, settings))):
            maps.setdefault(arm.name, {}).setdefault(cell, arm)
    if not maps:
        raise ValueError(f"no learner has both {' and '.join(settings)}")
    shown = np.array([scored.mean(arm).value for cells in maps.values() for arm in cells.values()])
    shown = shown[np.isfinite(shown)]
    norm = Normalize(shown.min(), shown.max()) if len(shown) else Normalize(0, 1)
    names = dict.fromkeys(arm.name for arm in result if arm.name in maps)
    return [
        Panel(functools.partial(_heat_map, scored, settings, maps[name], norm), (6, 4.6)) for name in names
    ]


def _heat_map(
    scored: Scores, settings: list[str], cells: dict[tuple[Any, ...], Arm], norm: Normalize, axes: Axes
) -> None:
    """Draw one algorithm's heat map. The first entry of `cells` is the best, and gets a frame."""
    values = varied(scored.result)
    across, up = (values[name] for name in settings)
    table = np.array(
        [[scored.mean(cells[x, y]).value if (x, y) in cells else np.nan for x in across] for y in up]
    )
    table[~np.isfinite(table)] = np.nan
    image = axes.imshow(table, style.SHADES, norm, origin="lower", aspect="auto", interpolation="nearest")
    style.colour_bar(axes, image, scored.title)
    if max(len(across), len(up)) <= 10:
        form = ".0f" if (np.abs(table) >= 1000).any() else ".3g"
        style.write_in_cells(axes, image, table, form, size=min(10, 70 / len(across)))
    (best_x, best_y), best = next(iter(cells.items()))
    corner = across.index(best_x) - 0.5, up.index(best_y) - 0.5
    axes.add_patch(
        Rectangle(corner, 1, 1, fill=False, color=COLOURS[1], linewidth=2.5, clip_on=False, zorder=3)
    )
    if lost := [(across.index(x), up.index(y)) for (x, y), arm in cells.items() if arm.diverged.any()]:
        _cross(axes, *(np.transpose(lost) + 0.3))
    style.name_ticks(axes.xaxis, across, most=10)
    style.name_ticks(axes.yaxis, up)
    axes.set(title=f"{literal(best.name, 30)} on {literal(best.env, 30)}", ylabel=literal(settings[1]))
    rest = ", ".join(name for name in values if name not in settings)
    remarks = [f"Means of {size(scored.result)}; the best is framed."]
    if rest:
        remarks.append(f"Each cell is the best over {literal(rest)}.")
    style.footnote(axes, literal(settings[0]), remarks + _about_crosses(list(cells.values())))
