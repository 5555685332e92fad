"""The command that compares learners."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tdlab.base import checks, from_text
from tdlab.cli import games
from tdlab.cli import options as o
from tdlab.cli.output import draw, emit

if TYPE_CHECKING:
    from tdlab.experiments.results.arm import Arm
    from tdlab.experiments.results.comparison import Comparison

Envs = Annotated[
    list[str],
    typer.Argument(
        help="Built-in names, Gymnasium ids, files or file.py:name; or one experiment's TOML file.",
        metavar="ENV...",
    ),
]
Algos = Annotated[str | None, o.option("The learners, with commas. By default sarsa,q-learning.", "NAMES")]
Learners = Annotated[
    list[str] | None,
    o.option(
        "A learner with its own settings, such as 'dyna-q=q-learning planning=20'. May be repeated.",
        "'[NAME=]ALGO KEY=VALUE...'",
    ),
]
Seeds = Annotated[str | None, o.option("How many seeds, or which ones with commas. By default 100.", "N")]
Baselines = Annotated[
    list[str] | None,
    o.option("A policy to beat, as a function of the state. May be repeated.", "[LABEL=]FILE.py:NAME"),
]
Last = Annotated[str | None, o.option("Measure only the last N episodes or steps.", "N")]
Metric = Annotated[str | None, o.option("The measure to rank by, such as greedy_return.", "NAME")]
Bootstrap = Annotated[
    bool,
    o.option("Add bootstrap intervals for the metric's mean and interquartile mean.", None, "--bootstrap"),
]
Out = Annotated[Path | None, o.option("Store runs here, and skip those already stored.", "DIR")]
Csv = Annotated[Path | None, o.option("Write a tidy table.", "FILE")]
Table = Annotated[
    str | None,
    o.option(
        "For --csv: runs (the default), summary, curves, tracked, bootstrap or a game's deviation.", "NAME"
    ),
]
Workers = Annotated[int | None, o.option("By default one per core.", "N")]
Scheduler = Annotated[str | None, o.option("Run on the Dask cluster at this address.", "ADDRESS")]


@o.with_settings
def compare(
    envs: Envs,
    algo: Algos = None,
    learner: Learners = None,
    player: games.EachPlayer = None,
    shared: games.Shared = False,
    seeds: Seeds = None,
    steps: o.Steps = None,
    episodes: o.Episodes = None,
    baseline: Baselines = None,
    last: Last = None,
    metric: Metric = None,
    track: o.Track = None,
    checkpoints: o.Checkpoints = None,
    bootstrap: Bootstrap = False,
    out: Out = None,
    csv: Csv = None,
    table: Table = None,
    plot: o.Plot = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    env_arg: o.EnvArg = None,
    legend: o.Legend = None,
    json: o.Json = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Compare learners over many seeds. A setting with commas is swept."""
    from tdlab.experiments import compare
    from tdlab.experiments.results import frames, game_comparison
    from tdlab.experiments.results import text as wording

    envs, baselines = _envs(envs), _baselines(baseline)
    if out is not None and any(path and path.resolve().is_relative_to(out.resolve()) for path in (csv, plot)):
        raise ValueError(f"{out} is for the runs alone; write --csv and --plot outside it")
    o.check_output(csv)
    o.check_plot(plot, gif=False)
    if table is not None and csv is None:
        raise ValueError("--table would be ignored: it needs --csv")
    table = checks.one_of("table", table or "runs", dict.fromkeys([*frames.TABLES, *game_comparison.TABLES]))
    algos, given = games.lineup(
        player, shared, _learners(algo, learner), o.read_settings(settings, sweeps=True)
    )
    result = compare.compare(
        envs if len(envs) > 1 else envs[0],
        algos,
        seeds=o.count_or_list("seeds", seeds),
        steps=o.number("steps", steps),
        episodes=o.number("episodes", episodes),
        baselines=baselines,
        last=o.number("last", last),
        metric=metric,
        track=track and from_text.words(track),
        checkpoints=o.count_or_list("checkpoints", checkpoints),
        env_args=o.env_args(env_arg, legend),
        out=out,
        workers=workers,
        scheduler=scheduler,
        **given,
    )
    if csv is not None:
        result.to_csv(csv, table)
    if isinstance(result, game_comparison.GameComparison):
        if bootstrap:
            print("A game has no bootstrap intervals; these are Student's.", file=sys.stderr)
        about = {"command": result.command, "versions": result.versions, "seeds": result.seeds}
        emit(json, lambda: about | {"summary": result.rows()}, lambda: str(result))
    else:
        emit(json, lambda: _data(result, bootstrap), lambda: wording.report(result, bootstrap))
    draw(result, plot, "tracked" if getattr(result.arms[0], "tracked", None) else None)


def _envs(typed: list[str]) -> list[str]:
    """Commas separate envs as spaces do, unless they are in a file's name."""
    split = ([text] if Path(text.partition(":")[0]).exists() else text.split(",") for text in typed)
    return [name.strip() for names in split for name in names if name] or typed


def _learners(algo: str | None, typed: list[str] | None) -> Any:
    """The algorithms of --algo or, with --learner, the learners of both by name."""
    algos = from_text.words(algo or "")
    if not typed:
        return algo and algos
    learners: dict[str, Any] = {}
    example = "'dyna-q=q-learning planning=20'"
    for first, *pairs in [
        *([name] for name in algos),
        *(o.words_of("--learner", example, text) for text in typed),
    ]:
        name, _, spec = first.rpartition("=")
        if (name := name or spec.rpartition(":")[2]) in learners:
            raise ValueError(
                f"two learners are called {name!r}; name them: --learner 'fast={spec} alpha=0.5'"
            )
        if "algo" in (own := o.own_settings(f"the learner {name!r}", pairs)):
            raise ValueError(f"a learner's algorithm follows its name: --learner '{name}={own['algo']}'")
        learners[name] = {"algo": spec, **own}
    return learners


def _baselines(typed: list[str] | None) -> dict[str, str] | None:
    named = [text.rpartition("=") for text in typed or []]
    baselines = {label or spec.rpartition(":")[2]: spec for label, _, spec in named}
    if len(baselines) < len(named):
        raise ValueError("two baselines have one name; label them: --baseline old=old.py:rule")
    return baselines or None


def _data(result: "Comparison", bootstrap: bool) -> dict[str, Any]:
    about = {"finding": result.finding, "command": result.command, "versions": result.versions}
    each = [_data_of_env(result.of(env), bootstrap) for env in result.envs]
    return about | (each[0] if len(each) == 1 else {"summary": result.rows(), "envs": each})


def _data_of_env(result: "Comparison", bootstrap: bool) -> dict[str, Any]:
    first = result.arms[0]
    differences = [
        {"learner": arm.label, "from": first.label, "measure": name, "differs": mean.excludes_zero}
        | mean._asdict()
        for arm, means in zip(result.arms[1:], result.differences, strict=True)
        for name, mean in means.items()
    ]
    return {
        "env": first.env,
        "how": result.task.how,
        result.budget.unit: result.budget.amount,
        "seeds": result.seeds,
        "last": result.window,
        "default_metric": result.default_metric,
        "summary": result.rows(),
        "differences": differences,
        "best": _best(result),
        **({"tracked": [_tracked(arm) for arm in result]} if first.tracked else {}),
    } | ({"bootstrap": result.bootstrap_rows()} if bootstrap else {})


def _tracked(arm: "Arm") -> dict[str, Any]:
    """The mean over runs at each checkpoint."""
    from tdlab.experiments.results.arm import known_mean

    return {"learner": arm.label} | {name: known_mean(runs).tolist() for name, runs in arm.tracked.items()}


def _best(result: "Comparison") -> dict[str, Any] | None:
    from tdlab.experiments.results.selection import Unanswerable

    try:
        best = result.best()
    except Unanswerable:
        return None
    return vars(best) | {"arm": best.arm.label, "rival": best.rival and best.rival.label}
