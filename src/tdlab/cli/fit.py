"""The commands `fit`, which learns from a log, and `export`, which writes out a policy."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tdlab.base import from_text
from tdlab.cli import options as o
from tdlab.cli.output import emit


def _column(meaning: str, metavar: str = "COLUMN") -> Any:
    return o.option(meaning, metavar, rich_help_panel="Columns, where their headers are not the usual ones")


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
    gamma: Annotated[str | None, o.option("The discount. By default 0.99.", "VALUE")] = None,
    ends: Annotated[
        str | None, o.option("terminated or truncated: how episodes end where the log does not say.", "HOW")
    ] = None,
    terminal: Annotated[
        list[str] | None,
        o.option("Terminal states, such as won,lost. For states that span columns, repeat it.", "STATES"),
    ] = None,
    min_count: Annotated[str | None, o.option("The rows needed to trust an action in a state.", "N")] = None,
    dead_end_value: Annotated[
        str | None, o.option("The value of a state that is never left and is not terminal.", "VALUE")
    ] = None,
    decimal: Annotated[str | None, o.option("The decimal mark, if it is ambiguous.", "MARK")] = None,
    state: Annotated[str | None, _column("One column or several, such as x,y.", "COLUMNS")] = None,
    action: Annotated[str | None, _column("One column or several.", "COLUMNS")] = None,
    reward: Annotated[str | None, _column("Numbers.")] = None,
    next_state: Annotated[str | None, _column("As many columns as the state has.", "COLUMNS")] = None,
    terminated: Annotated[str | None, _column("True where the next state is terminal.")] = None,
    truncated: Annotated[str | None, _column("True where the episode was cut short.")] = None,
    episode: Annotated[str | None, _column("The episode's id.", "COLUMNS")] = None,
    save: o.Save = None,
    json: o.Json = False,
) -> None:
    """Learn from logged transitions, and say how far the log supports the result."""
    from tdlab.offline import agent as fitted

    o.check_output(save)
    numbers = {"gamma": gamma, "min_count": min_count, "dead_end_value": dead_end_value}
    spanning = {"state": state, "action": action, "next_state": next_state, "episode": episode}
    given: dict[str, Any] = {
        **{name: o.number(name, text) for name, text in numbers.items()},
        **{name: text and from_text.words(text) for name, text in spanning.items()},
        **{"reward": reward, "terminated": terminated, "truncated": truncated},
        **{"ends": ends, "terminal": _states(terminal, "," in (state or "")), "decimal": decimal},
    }
    agent = fitted.fit(log, algo, **{name: value for name, value in given.items() if value is not None})
    if save is not None:
        agent.save(save)
        print(f"Saved {save}", file=sys.stderr)
    emit(json, lambda: agent.summary, lambda: str(agent.summary))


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
    exporting.export(loading.load(agent, algo=algo, explore=explore), file, "json" if json else format)
