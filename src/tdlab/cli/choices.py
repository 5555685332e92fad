"""The command `fit-choices`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tdlab.base import from_text
from tdlab.cli import options as o
from tdlab.cli.output import emit


def _column(meaning: str, metavar: str = "COLUMN") -> Any:
    return o.option(meaning, metavar, rich_help_panel="Columns, where their headers are not the usual ones")


@o.with_settings
def fit_choices(
    log: Annotated[str, typer.Argument(help="A row for each choice, in any format that fit reads.")],
    algo: o.Algo = None,
    free: Annotated[
        list[str] | None,
        o.option("Settings to fit, such as alpha,temperature (the default) or alpha=0:1.", "NAME[=LOW:HIGH]"),
    ] = None,
    prior: Annotated[
        list[str] | None,
        o.option("A distribution of scipy.stats, such as alpha=beta:2:2. May be repeated.", "NAME=KIND:A:B"),
    ] = None,
    starts: Annotated[int | None, o.option("How many searches to make for each subject.", "N")] = None,
    actions: Annotated[str | None, o.option("All the actions, if some are never chosen.", "LABELS")] = None,
    legal: Annotated[
        list[str] | None, o.option("The actions that a state offers. May be repeated.", "STATE=LABELS")
    ] = None,
    missed: Annotated[
        str | None, o.option("Actions that mark a missed trial, as a blank does.", "LABELS")
    ] = None,
    ends: Annotated[str | None, o.option("terminated or truncated, as for fit.", "HOW")] = None,
    terminal: Annotated[str | None, o.option("Terminal states, such as won,lost.", "STATES")] = None,
    decimal: Annotated[str | None, o.option("The decimal mark, if it is ambiguous.", "MARK")] = None,
    subject: Annotated[
        str | None, _column("Whose choice it is. Each subject is fitted alone.", "COLUMNS")
    ] = None,
    block: Annotated[str | None, _column("The values start afresh where this changes.", "COLUMNS")] = None,
    state: Annotated[str | None, _column("Without one, the task is a bandit.", "COLUMNS")] = None,
    action: Annotated[str | None, _column("The choice.", "COLUMNS")] = None,
    reward: Annotated[str | None, _column("Numbers.")] = None,
    next_state: Annotated[str | None, _column("As many columns as the state has.", "COLUMNS")] = None,
    terminated: Annotated[str | None, _column("True where the next state is terminal.")] = None,
    truncated: Annotated[str | None, _column("True where the episode was cut short.")] = None,
    episode: Annotated[str | None, _column("The id of a trial that has several steps.", "COLUMNS")] = None,
    parameters: Annotated[Path | None, o.option("Write a row per subject as CSV.", "FILE")] = None,
    trials: Annotated[Path | None, o.option("Write each trial's value and error as CSV.", "FILE")] = None,
    plot: Annotated[Path | None, o.option("Draw the recovery plot as PNG, SVG or PDF.", "FILE")] = None,
    seed: Annotated[
        int, o.option("For the recovery plot, and rules that draw numbers. By default 0.", "N")
    ] = 0,
    json: o.Json = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Fit a learner's settings to each subject's choices, by maximum likelihood."""
    from tdlab.choices import fit

    for path in (parameters, trials):
        o.check_output(path)
    o.check_plot(plot, gif=False)
    lists = {"subject": subject, "block": block, "state": state, "action": action, "next_state": next_state}
    lists |= {"episode": episode, "actions": actions, "missed": missed, "terminal": terminal}
    offers = dict(from_text.pair("--legal", text) for text in legal or [])
    result = fit.fit_choices(
        log,
        algo or "q-learning",
        free=_free(free) if free else None,
        priors=dict(map(_prior, prior or [])),
        legal={state: from_text.words(text) for state, text in offers.items()} or None,
        starts=starts,
        seed=seed,
        **{name: from_text.words(text) for name, text in lists.items() if text is not None},
        **{
            "reward": reward,
            "terminated": terminated,
            "truncated": truncated,
            "ends": ends,
            "decimal": decimal,
        },
        **o.read_settings(settings),
    )
    _write(result, parameters, trials, plot, seed)
    table = result.parameters.reset_index()
    emit(json, lambda: {"parameters": table.to_dict("records"), "notes": result.notes}, lambda: str(result))


def _free(typed: list[str]) -> dict[str, Any]:
    free: dict[str, Any] = {}
    for word in from_text.words(",".join(typed)):
        name, _, bounds = word.partition("=")
        if bounds and bounds.count(":") != 1:
            raise ValueError(f"--free {word}: write the bounds as LOW:HIGH, such as alpha=0:1")
        numbers = [from_text.number("--free", text) for text in bounds.split(":")] if bounds else None
        free[name.strip().replace("-", "_")] = numbers
    return free


def _prior(typed: str) -> tuple[str, Any]:
    from scipy import stats

    name, text = from_text.pair("--prior", typed)
    kind, *numbers = text.split(":")
    if not isinstance(family := getattr(stats, kind, None), stats.rv_continuous):
        raise ValueError(
            f"--prior {typed}: {kind!r} is not a distribution of scipy.stats, such as beta or norm"
        )
    if not family.numargs <= len(numbers) <= family.numargs + 2:
        shapes = f"{family.shapes}, and then optionally " if family.shapes else "optionally "
        raise ValueError(f"--prior {typed}: {kind} takes {shapes}loc and scale, with colons")
    return name, family(*(from_text.number("--prior", number) for number in numbers))


def _write(result: Any, parameters: Path | None, trials: Path | None, plot: Path | None, seed: int) -> None:
    from tdlab.experiments.results.frames import write_csv

    if parameters is not None:
        write_csv(parameters, [result.parameters.reset_index()])
    if trials is not None:
        write_csv(trials, [result.trials.reset_index(names="row")])
    if plot is not None:
        from tdlab.views.plots import figures, recovery

        figures.write(figures.drawn(recovery.panels(result.recover(seed=seed))), plot)
    for path in filter(None, (parameters, trials, plot)):
        print(f"Wrote {path}", file=sys.stderr)
