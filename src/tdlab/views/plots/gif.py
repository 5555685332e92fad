"""`gif`: an agent's episode as an animation."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from tdlab.agents.agent import Agent
from tdlab.base import checks, files
from tdlab.evaluation.solution import Solution
from tdlab.views.plots import figures, gif_episode, grid_maps, states
from tdlab.views.plots.gif_episode import Moment
from tdlab.views.plots.style import literal, styled
from tdlab.views.plots.subject import Subject, subject_of

Mover = Callable[[int], Artist]
"""A function that updates the moving artist to the given step, and returns it."""
LAST_FRAME = 1500
"""Milliseconds before the animation starts again."""


def gif(
    agent: Agent | Solution,
    path: files.FilePath,
    *,
    steps: int = 200,
    fps: float | None = None,
    seed: int | None = None,
    render: bool = True,
) -> None:
    """Write one episode of the greedy policy, up to `steps` steps. Another `seed` gives another episode.

    By default it plays for about ten seconds, at 4 to 30 steps a second. It shows the env's own pictures
    if it has any, unless `render` is False.
    """
    if not isinstance(agent, Agent | Solution):
        raise TypeError(
            f"a GIF shows the episode of an agent or a solution; a {type(agent).__name__} has none"
        )
    figures.check_path(path, ["gif"])
    steps = checks.whole("steps", steps, 1, 2000)
    fps = None if fps is None else checks.number("fps", fps, 0.1, 50)
    subject = subject_of(agent)
    seed = subject.seed if seed is None else checks.whole("seed", seed)
    moments = gif_episode.play(subject, steps, seed, checks.flag("render", render))
    delay = 1000 / (fps or min(max(len(moments) / 10, 4), 30))
    frames = _frames(subject, moments)
    with files.replacing(path) as file:
        durations = [delay] * (len(moments) - 1) + [max(delay, LAST_FRAME)]
        next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)


def _frames(subject: Subject, moments: list[Moment]) -> Iterator[Image.Image]:
    """The GIF's frames. The background is drawn once, and the moving parts are drawn over it."""
    figure = Figure(layout="compressed", dpi=90, figsize=(6.4, 4.4))
    canvas: Any = FigureCanvasAgg(figure)
    on_grid = subject.grid is not None and moments[0].picture is None
    scene = _on_grid if on_grid else _as_chart if moments[0].picture is None else _as_rendered
    axes = styled(figure.add_subplot())
    move = scene(axes, subject, moments)
    axes.set_title(subject.heading)
    caption = figure.supxlabel(_caption(subject, 1, moments[1], not on_grid), size="medium")
    for _ in range(2):  # the colour bar is placed only after the map's layout
        figure.draw_without_rendering()
    figure.set_layout_engine("none")
    caption.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for step, moment in enumerate(moments):
        canvas.restore_region(background)
        caption.set_text(_caption(subject, step, moment, not on_grid))
        figure.draw_artist(move(step))
        figure.draw_artist(caption)
        frame = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        # With one palette, each frame stores only the pixels that change.
        if step == 0 or scene is _as_rendered:
            palette = frame.quantize(method=Image.Quantize.MAXCOVERAGE)
        yield frame.quantize(palette=palette, dither=Image.Dither.NONE)


def _caption(subject: Subject, step: int, moment: Moment, with_state: bool) -> str:
    progress = f"step {step:,}, total reward {moment.total:.5g}"
    if moment.ending:
        progress += f": {moment.ending}"
    if not with_state:
        return progress
    cause = "starts in"
    if step:
        name = (
            subject.names.actions[moment.action]
            if subject.names.actions
            else f"action {_short(moment.action)}"
        )
        cause = f"{literal(name, 27)} led to"
    return f"{progress}\n{cause} {literal(_short(moment.observation), 44)}"


def _short(label: Any) -> str:
    if isinstance(label, tuple):
        return f"({', '.join(map(_short, label))})"
    return f"{label:.3g}" if isinstance(label, float) else str(label)


def _trail(axes: Axes, x: Any, y: Any, size: float) -> Mover:
    """A line that grows, with a dot at its head."""
    dot: dict[str, Any] = {
        "marker": "o",
        "markersize": size,
        "markeredgecolor": "white",
        "markeredgewidth": 1.5,
    }
    (line,) = axes.plot(x, y, color=grid_maps.PATH, linewidth=size / 6, animated=True, **dot)

    def move(step: int) -> Artist:
        line.set(data=(x[: step + 1], y[: step + 1]), markevery=[step])
        return line

    return move


def _on_grid(axes: Axes, subject: Subject, moments: list[Moment]) -> Mover:
    panel, grid = states.on_grid("values", subject, path=False), subject.grid
    assert grid is not None
    assert isinstance(axes.figure, Figure)
    axes.figure.set_size_inches(panel.size[0], panel.size[1] + 0.3)
    panel.draw(axes)
    visited = [subject.task.states.index(moment.observation) for moment in moments]
    return _trail(axes, *grid_maps.places(grid, visited), size=min(max(220 / max(grid.cells.shape), 7), 22))


def _as_chart(axes: Axes, subject: Subject, moments: list[Moment]) -> Mover:
    axes.set(xlabel="step", ylabel="total reward")
    axes.locator_params(axis="x", integer=True)
    return _trail(axes, range(len(moments)), [moment.total for moment in moments], size=10)


def _as_rendered(axes: Axes, subject: Subject, moments: list[Moment]) -> Mover:
    image = axes.imshow(moments[0].picture)
    axes.set_axis_off()

    def move(step: int) -> Artist:
        image.set_data(moments[step].picture)
        return image

    return move
