"""The command's entry point. It turns errors about the input into one-line messages."""

import gc
import os
import sys
import traceback
from inspect import ismodule
from typing import Annotated

import gymnasium
import typer

import tdlab
from tdlab.base import interrupts, progress, streams
from tdlab.base.user_code import is_users_file
from tdlab.cli import choices, compare, fit, overwriting, play, report, reproduce, solve, train

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    train.train,
    train.watch,
    compare.compare,
    solve.solve,
    train.evaluate,
    fit.fit,
    choices.fit_choices,
    fit.export,
    report.report,
    reproduce.reproduce,
    play.play,
    solve.list_,
):
    app.command(command.__name__.rstrip("_").replace("_", "-"))(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"tdlab {tdlab.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """SARSA, Q-learning and their family. Start with: tdlab compare treasure"""
    if context.invoked_subcommand == "export":
        streams.use_utf8()
    if context.invoked_subcommand == "play":
        gc.set_threshold(50_000)  # a server runs for long


def main(arguments: list[str] | None = None) -> None:
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # for module:Id
    progress.announce_compiling = True
    gc.set_threshold(1_000_000)  # importing and compiling make many objects, and most commands soon end
    try:
        with interrupts.ending_quietly():
            app(arguments, prog_name="tdlab")
    except (ValueError, TypeError, OSError, MemoryError, gymnasium.error.Error) as error:
        if _comes_from_users_code(error):
            raise
        print(f"tdlab: {_message(error)}", file=sys.stderr)
        sys.exit(2)
    finally:
        overwriting.forget()
        has_compiled = not progress.announce_compiling  # the announcement turns itself off
        if has_compiled and not _has_run_users_code():
            gc.freeze()  # freeing the compiler's objects one by one would delay the exit


def _has_run_users_code() -> bool:
    """If so, Python must clean up as usual, since that code may have left a file open.

    The script called tdlab, which starts the command, does not count.
    """
    sources = (vars(module).get("__file__") for module in list(sys.modules.values()) if ismodule(module))
    return any(file and os.path.basename(file) != "tdlab" and is_users_file(file) for file in sources)


def _message(error: Exception) -> str:
    return str(error) or ("out of memory" if isinstance(error, MemoryError) else type(error).__name__)


def _comes_from_users_code(error: BaseException) -> bool:
    """Whether the traceback passes through the user's own code, in which case it should be shown."""
    typers = os.path.dirname(typer.__file__)
    sources = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    return any(
        os.path.isfile(file) and is_users_file(file) and not file.startswith(typers) for file in sources
    )
