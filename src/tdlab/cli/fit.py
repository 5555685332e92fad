"""The commands `fit`, which learns from a log, and `export`, which writes out a policy."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from tdlab.base import checks, from_text
from tdlab.cli import options as o
from tdlab.cli.output import emit


def _column(meaning: str, metavar: str = "COLUMN") -> Any:
    return o.option(meaning, metavar, rich_help_panel="Columns, where their headers are not the usual ones")


LOG_OPTIONS: dict[str, Any] = {
    "gamma": o.option("The discount. By default an agent's own, or else 0.99.", "VALUE"),
    "ends": o.option("terminated or truncated: how episodes end where the log does not say.", "HOW"),
    "terminal": o.option(
        "Terminal states, such as won,lost. For states that span columns, repeat it.", "STATES"
    ),
    "min_count": o.option("The rows needed to trust an action in a state.", "N"),
    "dead_end_value": o.option("The value of a state that is never left and is not terminal.", "VALUE"),
    "decimal": o.option("The decimal mark, if it is ambiguous.", "MARK"),
    "state": _column("One column or several, such as x,y; or '' if there is none.", "COLUMNS"),
    "action": _column("One column or several.", "COLUMNS"),
    "reward": _column("Numbers."),
    "next_state": _column("As many columns as the state has; or '' if there is none.", "COLUMNS"),
    "terminated": _column("True where the next state is terminal."),
    "truncated": _column("True where the episode was cut short."),
    "episode": _column("The episode's id.", "COLUMNS"),
}


def with_log_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags that say how to read a log. Those that were typed arrive in `reading`."""

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        typed = {name: text for name in LOG_OPTIONS if (text := values.pop(name)) not in (None, [])}
        command(**values, reading={name: _read(name, typed) for name in typed})

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    for name, details in LOG_OPTIONS.items():
        kind = Annotated[list[str] | None, details] if name == "terminal" else Annotated[str | None, details]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        )
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _read(name: str, typed: dict[str, Any]) -> Any:
    text = typed[name]
    if name in ("gamma", "min_count", "dead_end_value"):
        return o.number(name, text)
    if name in ("state", "action", "next_state", "episode"):
        return from_text.words(text) if text else []
    return _states(text, "," in typed.get("state", "")) if name == "terminal" else text


@with_log_options
def fit(
    log: Annotated[
        str,
        typer.Argument(
            help="A row for each step: CSV, JSON Lines (either may be gzipped), .xlsx or Parquet."
        ),
    ],
    algo: Annotated[
        str, o.option("q-learning (the default) for the best policy, sarsa for the logged one.", "NAME")
    ] = "q-learning",
    cautious: Annotated[bool, o.option("Allow for noise before recommending a rarely tried action.")] = True,
    features: Annotated[str | None, o.option("For states of real numbers, such as tiles.", "KIND")] = None,
    passes: Annotated[str | None, o.option("With features: the most replays of the log.", "N")] = None,
    save: o.Save = None,
    json: o.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Learn from logged transitions, and say how far the log supports the result."""
    from tdlab.offline import agent as fitted

    o.check_output(save)
    agent = fitted.fit(
        log, algo, cautious=cautious, features=features, passes=o.number("passes", passes), **reading
    )
    if save is not None:
        agent.save(save)
        print(f"Saved {save}", file=sys.stderr)
    figures = {name: value for name, value in vars(agent.summary).items() if name != "rankings"}
    emit(json, lambda: figures, lambda: str(agent.summary))


def _states(typed: list[str] | None, spanning: bool) -> list[Any] | None:
    if not typed:
        return None
    return [tuple(from_text.words(text)) for text in typed] if spanning else from_text.words(",".join(typed))


def export(
    agent: Annotated[str, typer.Argument(help="A saved agent.")],
    file: Annotated[
        Path | None, typer.Argument(help="A .csv, .json or .h file to write. By default, standard output.")
    ] = None,
    format: Annotated[
        str | None, o.option("csv, json or h (a C header). By default, the file's suffix.", "FORMAT")
    ] = None,
    player: Annotated[int | None, o.option("Which of a game's players, from 0.", "N")] = None,
    algo: o.RuleAgain = None,
    explore: o.RuleAgain = None,
    json: o.Json = False,
) -> None:
    """Write a saved agent's policy and values as CSV, JSON or a C header."""
    from tdlab import loading
    from tdlab.views.export import export as exporting

    if json and format not in (None, "json"):
        raise ValueError(f"--json and --format {format} disagree; give one of them")
    o.check_output(file)
    loaded = loading.load(agent, algo=algo, explore=explore)
    if isinstance(loaded, Sequence) != (player is not None):
        raise ValueError("--player goes with the saved players of a game, which need it: --player 0")
    if player is not None:
        loaded = loaded[checks.whole("--player", player, 0, len(loaded) - 1)]
    exporting.export(loaded, file, "json" if json else format)
