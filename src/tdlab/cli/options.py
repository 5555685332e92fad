"""The options that commands share, and reading their text."""

import contextlib
import functools
import inspect
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from tdlab.base import files, from_text
from tdlab.cli import overwriting
from tdlab.config.algorithms import ALGORITHMS
from tdlab.config.policy_settings import POLICIES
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
Steps = Annotated[str | None, option("Learn for this many steps, such as 5000, 1e6 or 10M.", "N")]
Episodes = Annotated[str | None, option("Learn for this many episodes.", "N")]
Seed = Annotated[int | None, option("By default a random seed, which is printed.", "N")]
Save = Annotated[Path | None, option("Save the agent as one .npz file.", "FILE")]
Plot = Annotated[
    Path | None, option("Draw the result as PNG, SVG or PDF; an agent's episode also as GIF.", "FILE")
]
EnvAgain = Annotated[
    str | None, option("The env of a saved agent, if it is not in the file.", "ENV", "--env")
]
RuleAgain = Annotated[
    str | None, option("Your own class or function, if the agent was saved with one.", "FILE.py:NAME")
]
EnvArg = Annotated[
    list[str] | None,
    option("A maze's setting or an argument of gymnasium.make. May be repeated.", "KEY=VALUE"),
]
Legend = Annotated[
    str | None, option("A map's own letters, such as 'w=wall,a=start,g=goal,-=floor'.", "TEXT")
]
Track = Annotated[
    str | None,
    option(
        "Record these at checkpoints: greedy_return, gap, value_error, q_change, regret or FILE.py:NAME.",
        "NAMES",
    ),
]
Checkpoints = Annotated[
    str | None, option("For --track: how many, or which ones with commas. By default 20.", "N")
]
Json = Annotated[bool, option("Print strict JSON.", None, "--json")]


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each setting. Those that were typed arrive, as text, in `settings`."""

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        typed = {name: value for name in SETTINGS if (value := values.pop(name)) is not None}
        typed |= dict(from_text.pair("--set", text) for text in values.pop("own") or [])
        command(**values, settings=typed)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
    set_option = option(
        "A setting of your own rule or policy.", "KEY=VALUE", "--set", rich_help_panel="Settings"
    )
    annotations: dict[str, Any] = {}
    for name, setting in SETTINGS.items():
        is_flag = setting.kind is bool
        details = option(setting.meaning, None if is_flag else "VALUE", rich_help_panel="Settings")
        annotations[name] = Annotated[bool | None, details] if is_flag else Annotated[str | None, details]
    annotations["own"] = Annotated[list[str] | None, set_option]
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]
    wrapper.__signature__ = inspect.Signature(own + flags)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own + flags}
    return wrapper


def read_settings(typed: dict[str, Any], sweeps: bool = False) -> dict[str, Any]:
    """The values of the typed settings. With `sweeps`, commas separate values to compare."""
    settings: dict[str, Any] = {}
    for name, text in typed.items():
        if name in POLICIES and text.lower().endswith(".npz"):
            from tdlab.loading import load

            settings[name] = load(text)
        elif (
            isinstance(text, bool)
            or (name in SETTINGS and SETTINGS[name].sequence == "value")
            or name == "algo"
        ):
            settings[name] = text
        elif name == "initial_q" and text.lstrip().startswith(("{", "[")):
            settings[name] = from_text.literal(text.strip())
        elif sweeps and (words := from_text.sweep(name, text)):
            settings[name] = [_setting(name, word) for word in words]
        else:
            settings[name] = _setting(name, text)
    return settings


def words_of(flag: str, example: str, text: str) -> list[str]:
    """An option's text, split as a shell would."""
    with contextlib.suppress(ValueError):  # a quote is left open
        if words := shlex.split(text):
            return words
    raise ValueError(f"{flag} must look like {example}, not {text!r}")


def own_settings(owner: str, pairs: list[str]) -> dict[str, Any]:
    """The settings of one learner or player, from its KEY=VALUE words."""
    settings: dict[str, str] = {}
    for pair in pairs:
        key, value = from_text.pair(f"each setting of {owner}", pair)
        if key in settings:
            raise ValueError(f"{owner} has {key} twice; to sweep it, use commas")
        settings[key] = value
    return read_settings(settings, sweeps=True)


def _setting(name: str, text: str) -> Any:
    if name in SETTINGS and SETTINGS[name].kind is str:
        return text.strip()
    return from_text.number_or_truth(_flag(name), text)


def number(name: str, text: str | None) -> Any:
    return None if text is None else from_text.number(_flag(name), text)


def count_or_list(name: str, text: str | None) -> Any:
    return [number(name, word) for word in from_text.sweep(name, text or "")] or number(name, text)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def env_args(pairs: list[str] | None, legend: str | None) -> dict[str, Any]:
    """The env's arguments, from --env-arg and --legend."""
    typed = dict(from_text.pair("--env-arg", text) for text in pairs or [])
    args: dict[str, Any] = {} if legend is None else {"legend": legend}
    return args | {key: from_text.literal(text) for key, text in typed.items()}


def check_plot(path: Path | None, gif: bool = True) -> None:
    if path is not None:
        from tdlab.views.plots import kinds

        check_output(path)
        kinds.check_path(path, gif)


def check_output(path: Path | None) -> None:
    """Refuse a path that cannot be written, or that is later read as an input. Call this before reading."""
    if path is not None:
        files.check_writable(path)
        overwriting.watch(path)
