"""The options that commands share, and reading their text."""

import ast
import functools
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from tdlab.base import checks, files
from tdlab.cli import overwriting
from tdlab.config.algorithms import ALGORITHMS
from tdlab.config.settings import SETTINGS


def option(meaning: str, metavar: str | None = None, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=meaning, metavar=metavar, **{"show_default": False, **more})


Env = Annotated[
    str, typer.Argument(help="A built-in name, a Gymnasium id (also module:Id), a file, or file.py:name.")
]
EnvOrAgent = Annotated[
    str,
    typer.Argument(
        help="A built-in name, a Gymnasium id (also module:Id), a file, or a saved agent to resume."
    ),
]
Algo = Annotated[
    str | None, option(f"{', '.join(ALGORITHMS)} or file.py:Name. By default q-learning.", "NAME")
]
Steps = Annotated[str | None, option("Learn for so many steps, such as 5000, 1e6 or 10M.", "N")]
Episodes = Annotated[str | None, option("Learn for so many episodes.", "N")]
Seed = Annotated[int | None, option("Drawn and printed if left out.", "N")]
Save = Annotated[Path | None, option("Save the agent as one .npz file.", "FILE")]
Plot = Annotated[
    Path | None, option("Draw the result as PNG, SVG or PDF; an agent's episode also as GIF.", "FILE")
]
EnvAgain = Annotated[
    str | None, option("The env of a saved agent, if it is not in the file.", "ENV", "--env")
]
RuleAgain = Annotated[str | None, option("If it was saved with one of your own.", "FILE.py:NAME")]
EnvArg = Annotated[
    list[str] | None,
    option("A maze's setting or an argument of gymnasium.make. May be repeated.", "KEY=VALUE"),
]
Legend = Annotated[
    str | None, option("A map's own letters, such as 'w=wall,a=start,g=goal,-=floor'.", "TEXT")
]
Json = Annotated[bool, option("Print strict JSON.", None, "--json")]


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each setting. Those that were typed arrive, as text, in `settings`."""

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        typed = {name: value for name in SETTINGS if (value := values.pop(name)) is not None}
        typed |= dict(_pairs("--set", values.pop("own")))
        command(**values, settings=typed)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
    own_settings = option(
        "A setting of your own rule or policy.", "KEY=VALUE", "--set", rich_help_panel="Settings"
    )
    annotations: dict[str, Any] = {}
    for name, field in SETTINGS.items():
        is_flag = field.metadata["kind"] is bool
        details = option(field.metadata["meaning"], None if is_flag else "VALUE", rich_help_panel="Settings")
        annotations[name] = Annotated[bool | None, details] if is_flag else Annotated[str | None, details]
    annotations["own"] = Annotated[list[str] | None, own_settings]
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]
    wrapper.__signature__ = inspect.Signature(own + flags)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own + flags}
    return wrapper


def read_settings(typed: dict[str, Any], sweeps: bool = False) -> dict[str, Any]:
    """With `sweeps`, commas make a list."""
    settings: dict[str, Any] = {}
    for name, text in typed.items():
        if isinstance(text, bool) or name in ("low", "high"):
            settings[name] = text
        elif sweeps and (words := listed(name, text)):
            settings[name] = [_setting(name, word) for word in words]
        else:
            settings[name] = _setting(name, text)
    return settings


def _setting(name: str, text: str) -> Any:
    if name in SETTINGS and SETTINGS[name].metadata["kind"] is str:
        return text.strip()
    word = text.strip().lower()
    return word == "true" if word in ("true", "false") else number(name, text)


def listed(name: str, text: str) -> list[str]:
    """The words between commas, unless the text is one value."""
    if checks.has_thousands(text) and ",0" not in text:
        as_one = text.replace(",", "")
        raise ValueError(f"{name} {text} could be one number or a list; type {as_one}, or {text}, for a list")
    return [] if "," not in text or checks.has_thousands(text) else [word for word in text.split(",") if word]


def number(name: str, text: str | None) -> Any:
    return None if text is None else checks.count(f"--{name.replace('_', '-')}", text)


def _pairs(flag: str, pairs: list[str] | None) -> Iterator[tuple[str, str]]:
    for pair in pairs or []:
        key, equals, text = (word.strip() for word in pair.partition("="))
        if not (key and equals):
            raise ValueError(f"{flag} must look like key=value, not {pair!r}")
        yield key.replace("-", "_"), text


def env_args(pairs: list[str] | None, legend: str | None) -> dict[str, Any]:
    args: dict[str, Any] = {} if legend is None else {"legend": legend}
    for key, text in _pairs("--env-arg", pairs):
        try:
            value = ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
        except (ValueError, SyntaxError):
            value = text
        args[key] = value
    return args


def check_plot(path: Path | None, gif: bool = True) -> None:
    if path is not None:
        from tdlab.views.plots import kinds

        check_output(path)
        kinds.check_path(path, gif)


def check_output(path: Path | None) -> None:
    """Call it before anything is read: it refuses a path that cannot be written, or proves to be an input."""
    if path is not None:
        files.check_writable(path)
        overwriting.watch(path)
