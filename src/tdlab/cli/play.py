"""The command that opens the playground."""

import contextlib
import threading
import webbrowser
from typing import Annotated

import typer

from tdlab.base import checks
from tdlab.cli import options as o

EXTRA = ("starlette", "uvicorn", "websockets")


def play(
    maze: Annotated[str, typer.Argument(help="A built-in maze or a maze's file.")] = "cliff",
    port: Annotated[int | None, o.option("By default 8642, or a free one if that is taken.", "N")] = None,
    no_browser: Annotated[bool, o.option("Only print the address.", None, "--no-browser")] = False,
    env_arg: o.EnvArg = None,
    legend: o.Legend = None,
) -> None:
    """Watch two learners side by side in the browser, and change their maze."""
    try:
        from tdlab.playground.server import Playground
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in EXTRA:
            raise
        raise ValueError('the playground needs its extra; in the clone, run: pip install ".[play]"') from None
    from tdlab.playground import mazes, presets

    setup = presets.setup_for(mazes.named(maze, o.env_args(env_arg, legend)))
    playground = Playground(setup, port and checks.whole("--port", port, 0, 65535))
    with contextlib.suppress(KeyboardInterrupt):
        print(f"The playground is at {playground.url} (Ctrl-C stops it)", flush=True)
        if not no_browser:  # on a thread, since some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[playground.url], daemon=True).start()
        playground.serve()
