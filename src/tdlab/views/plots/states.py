"""Pictures of values, a policy or visits: on a grid, on a plane, or as a dot per state."""

import textwrap
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.mdp.ascii_policy import likeliest_path
from tdlab.views.plots import grid_maps, slices, style
from tdlab.views.plots.figures import Panel
from tdlab.views.plots.slices import Plane
from tdlab.views.plots.style import COLOURS, MARKERS, literal
from tdlab.views.plots.subject import Subject

BESIDE: dict[str, Any] = {"frameon": False, "loc": "upper left", "bbox_to_anchor": (1, 1)}


def by_state(
    shown: str,
    subject: Subject,
    *,
    dims: Any = None,
    at: Any = None,
    limits: Any = None,
    numbers: bool = False,
) -> Panel:
    """Draw the quantity `shown`, "values", "policy" or "visits", in the form that suits the states."""
    if shown == "visits" and not subject.has_visits:
        raise ValueError("there are no visits to show: they are counted by an agent with a table, as it acts")
    is_sliced = any(option is not None for option in (dims, at, limits))
    if checks.flag("numbers", numbers) and not (subject.grid and grid_maps.fits_numbers(subject.grid)):
        raise ValueError(f"numbers are written on a grid of up to {grid_maps.MOST_NUMBERED} cells a side")
    if slices.has_plane(subject) or (is_sliced and subject.box is not None):
        return on_plane(shown, subject, dims=dims, at=at, limits=limits)
    if is_sliced:
        raise ValueError("dims, at and limits are only for states that consist of several numbers")
    if subject.grid is None:
        return Panel(lambda axes: _in_row(axes, shown, subject))
    return on_grid(shown, subject, numbers=numbers)


def on_grid(shown: str, subject: Subject, path: bool = True, numbers: bool = False) -> Panel:
    model, grid, policy = subject.model, subject.grid, subject.policy
    assert model is not None
    assert grid is not None
    amounts = np.full(len(policy), np.nan)
    amounts[subject.known] = (subject.visits if shown == "visits" else subject.values)[subject.known]

    def draw(axes: Axes) -> None:
        norm = "log" if shown == "visits" else None
        inks = grid_maps.draw_map(
            axes, grid, None if shown == "policy" else amounts, subject.title(shown), norm
        )
        axes.set_title(subject.heading)
        if numbers:
            grid_maps.write_numbers(axes, grid, amounts, inks, likeliest_path(model, policy))
        if shown != "visits":
            if path and not subject.predicts:
                grid_maps.draw_path(axes, model, policy, inks)
            grid_maps.draw_arrows(axes, grid, policy, inks, subject.is_decided, small=numbers)

    return Panel(draw, grid_maps.size_of(grid, numbers))


def on_plane(shown: str, subject: Subject, *, dims: Any = None, at: Any = None, limits: Any = None) -> Panel:
    box = subject.box
    if (
        box is not None
        and shown != "visits"
        and (limits is not None or not subject.has_table or len(box.low) == 1)
    ):
        plane = slices.sampled(subject, dims, at, limits)
    elif limits is not None:
        raise ValueError("limits are for continuous observations; crop a table's picture with set_xlim")
    else:
        plane = slices.tabled(subject, dims, at)

    def draw(axes: Axes) -> None:
        axes.set_title(subject.heading)
        held = f"At {literal(plane.held, 200)}." if plane.held else ""
        style.footnote(
            axes, literal(plane.names[0]), textwrap.wrap(held, 75) + textwrap.wrap(plane.remark, 75)
        )
        if plane.names[0] == plane.names[1]:  # there is only one dimension
            axes.plot(plane.x, getattr(plane, shown)[0], color=COLOURS[0])
            axes.set_ylabel(subject.title(shown))
            if shown == "policy":
                style.name_ticks(axes.yaxis, subject.actions)
            return
        axes.set_ylabel(literal(plane.names[1]))
        for axis, side in ((axes.xaxis, plane.x), (axes.yaxis, plane.y)):
            is_whole = box is None and not (side % 1).any()
            axis.set_major_locator(MaxNLocator("auto", integer=is_whole, steps=[1, 2, 5, 10]))
        _shade(axes, shown, subject, plane)
        if plane.names[1] == "taxi row":  # as on its map
            axes.invert_yaxis()

    return Panel(draw, (6.2, 4.6))


def _shade(axes: Any, shown: str, subject: Subject, plane: Plane) -> None:
    """Draw the plane as a colour map, or as a surface on 3-D axes."""
    table, actions, sides = getattr(plane, shown), subject.actions, plane.sides or (plane.x, plane.y)
    if axes.name == "3d":
        axes.plot_surface(*np.meshgrid(plane.x, plane.y), table, cmap=style.SHADES)
        axes.set_zlabel(subject.title(shown))
        if shown == "policy":
            style.name_ticks(axes.zaxis, actions)
    elif shown != "policy":
        norm = "log" if shown == "visits" else None
        style.colour_bar(
            axes,
            axes.pcolormesh(*sides, table, cmap=style.SHADES, norm=norm, rasterized=True),
            subject.title(shown),
        )
    else:
        used = np.unique(table[np.isfinite(table)]).astype(int)
        if len(actions) <= len(COLOURS) or not len(used):
            used = np.arange(len(actions))
        ranks = np.where(np.isfinite(table), used.searchsorted(table), np.nan)
        mesh = axes.pcolormesh(*sides, ranks, rasterized=True, **_action_colours(len(used)))
        _name_actions(axes, subject, mesh, names := [actions[action] for action in used])
        if len(used) > len(COLOURS) and max(table.shape) <= grid_maps.MOST_NUMBERED:
            _write_actions(axes, plane, ranks, names)


def _write_actions(axes: Axes, plane: Plane, ranks: Array, names: list[Any]) -> None:
    """Name each cell's action, since many shades are hard to tell apart. A number is never shortened."""
    letters = min(64 // len(plane.x), 24)
    if any(isinstance(name, float) and len(str(name)) > letters for name in names):
        return
    look: dict[str, Any] = {"ha": "center", "va": "center", "size": "x-small"}
    for row, column in np.argwhere(np.isfinite(ranks)):
        rank = int(ranks[row, column])
        ink = "white" if rank < len(names) / 2 else "black"
        name = literal(names[rank], letters)
        axes.text(plane.x[column], plane.y[row], name, color=ink, **look)


def _action_colours(count: int) -> dict[str, Any]:
    """A colour for each of so many actions: from the palette if they are few, otherwise in a steady order."""
    palette = (
        ListedColormap(COLOURS[:count]) if count <= len(COLOURS) else colormaps["viridis"].resampled(count)
    )
    return {"cmap": palette, "norm": Normalize(-0.5, count - 0.5)}


def _name_actions(axes: Axes, subject: Subject, coloured: Any, actions: list[Any]) -> None:
    if len(actions) <= len(COLOURS):
        keys = [Patch(color=COLOURS[at], label=literal(name, 24)) for at, name in enumerate(actions)]
        axes.legend(handles=keys, title=subject.title("policy"), **BESIDE)
    else:
        style.colour_bar(axes, coloured, subject.title("policy"))
        style.name_ticks(coloured.colorbar.ax.yaxis, actions, most=20)


def _in_row(axes: Axes, shown: str, subject: Subject) -> None:
    """Draw a dot per state. Among values, a dot's colour shows its greedy action."""
    states, actions = subject.known, subject.actions
    x, y, policy = _places(axes, subject, states), getattr(subject, shown)[states], subject.policy[states]
    size, used = 6 if len(x) < 60 else 3, np.unique(policy)
    dots: dict[str, Any] = {"linestyle": "", "markersize": size, "rasterized": len(x) > 2000}
    if shown != "values" or subject.predicts or not len(used):
        axes.plot(x, y, color=COLOURS[0], marker="o", **dots)
    elif len(used) <= len(COLOURS):
        for action, colour, marker in zip(used, COLOURS, MARKERS, strict=False):
            name = literal(actions[action], 24)
            axes.plot(
                x[policy == action], y[policy == action], label=name, color=colour, marker=marker, **dots
            )
        axes.legend(title=subject.title("policy"), **BESIDE)
    else:
        colours = _action_colours(len(used))
        shaded = axes.scatter(
            x, y, size**2, used.searchsorted(policy), rasterized=dots["rasterized"], **colours
        )
        _name_actions(axes, subject, shaded, [actions[action] for action in used])
    if shown == "policy":
        style.name_ticks(axes.yaxis, actions)
    axes.set(title=subject.heading, xlabel="state", ylabel=subject.title(shown))
    if shown == "visits":
        axes.set_yscale("log")


def _places(axes: Axes, subject: Subject, states: Array) -> Array:
    """The x positions: a numeric state is at its own number, and other states are in order, by name."""
    labels = list(map(subject.task.states.label, states.tolist()))
    labels = [label[0] if isinstance(label, tuple) and len(label) == 1 else label for label in labels]
    if all(isinstance(label, Real) for label in labels):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        return np.array(labels, float)
    style.name_ticks(axes.xaxis, labels, most=30)
    return np.arange(len(labels))
