"""The command that writes a page about an agent or an experiment."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tdlab
from tdlab.cli import options as o
from tdlab.cli import train
from tdlab.cli.output import emit


def report(
    source: Annotated[str, typer.Argument(help="A saved agent, or an experiment's folder.")],
    page: Annotated[
        Path | None, typer.Argument(help="By default the same name, ending in .html.", show_default=False)
    ] = None,
    env_again: o.EnvAgain = None,
    algo: o.RuleAgain = None,
    explore: o.RuleAgain = None,
    features: o.RuleAgain = None,
    env_arg: o.EnvArg = None,
    legend: o.Legend = None,
    json: o.Json = False,
) -> None:
    """Write one self-contained HTML page: the finding, figures, tables and the command."""
    from tdlab.views.html import report

    page = page or _beside(Path(source))
    o.check_output(page)
    report.check_path(page)
    report.report(
        _load(source, env_again, o.env_args(env_arg, legend), algo=algo, explore=explore, features=features),
        page,
    )
    emit(json, lambda: {"report": str(page)}, lambda: f"Wrote {page}")


def _beside(source: Path) -> Path:
    if not source.is_dir():
        return source.with_suffix(".html")
    return Path(f"{source if source.name.strip('.') else source.resolve()}.html")


def _load(source: str, env: str | None, env_args: dict[str, Any], **own: str | None) -> Any:
    if not Path(source).is_dir():
        return train.load(source, env, env_args, **own)
    if env or env_args or any(own.values()):
        raise ValueError(
            f"{source} holds all that its report needs; --env and the like go with a saved agent"
        )
    return tdlab.load(source)
