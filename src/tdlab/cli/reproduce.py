"""The command that reruns published results."""

from pathlib import Path
from typing import Annotated

import typer

from tdlab.base import streams
from tdlab.cli import options as o
from tdlab.cli.output import emit


def reproduce(
    name: Annotated[str | None, typer.Argument(help="Leave it out to list them.", show_default=False)] = None,
    plot: Annotated[
        Path | None, o.option("The figure, as .png, .svg or .pdf. By default NAME.png.", "FILE")
    ] = None,
    source: Annotated[bool, o.option("Print the program, and do not run it.", None, "--source")] = False,
    json: o.Json = False,
) -> None:
    """Rerun a published result, and print ours beside it."""
    from tdlab.reproductions import registry, reproduce

    if name is None:
        if source or plot:
            raise ValueError(f"name a reproduction; choose from {', '.join(registry.NAMES)}")
        titles = {known: registry.describe(registry.find(known))[0] for known in registry.NAMES}
        width = max(map(len, titles)) + 2
        emit(json, lambda: titles, lambda: "\n".join(f"{key:<{width}}{text}" for key, text in titles.items()))
    elif source:
        if plot:
            raise ValueError("--source runs nothing, so there is no figure; leave out --plot")
        streams.use_utf8()
        text = registry.source(registry.find(name))
        emit(json, lambda: {"name": name, "source": text}, text.rstrip)
    else:
        result = reproduce(name, plot or f"{name}.png")
        emit(json, lambda: {"name": name} | result.plain(), lambda: str(result))
