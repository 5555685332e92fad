"""The options that commands share, and reading their text."""

import ast
import functools
import inspect
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from tdlab import files
from tdlab.agents.settings import ALGORITHMS, SETTINGS


def option(meaning: str, metavar: str | None = None, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=meaning, metavar=metavar, **{"show_default": False, **more})


Env = Annotated[str, typer.Argument(help="A built-in name, a Gymnasium id (also module:Id) or a file.")]
EnvOrAgent = Annotated[
    str,
    typer.Argument(
        help="A built-in name, a Gymnasium id (also module:Id), a file, or a saved agent to resume."
    ),
]
Algo = Annotated[str | None, option(f"{', '.join(ALGORITHMS)}. By default q-learning.", "NAME")]
Steps = Annotated[str | None, option("Learn for so many steps, such as 5000, 1e6 or 10M.", "N")]
Episodes = Annotated[str | None, option("Learn for so many episodes.", "N")]
Seed = Annotated[int | None, option("Drawn and printed if left out.", "N")]
Save = Annotated[Path | None, option("Save the agent as one .npz file.", "FILE")]
EnvAgain = Annotated[
    str | None, option("The env of a saved agent, if it is not in the file.", "ENV", "--env")
]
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
        command(**values, settings=typed)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
    flags = []
    for name, field in SETTINGS.items():
        is_flag = field.metadata["kind"] is bool
        details = option(field.metadata["meaning"], None if is_flag else "VALUE", rich_help_panel="Settings")
        annotation = Annotated[bool | None, details] if is_flag else Annotated[str | None, details]
        flags.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    wrapper.__signature__ = inspect.Signature(own + flags)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own + flags}
    return wrapper


def read_settings(typed: dict[str, Any], sweeps: bool = False) -> dict[str, Any]:
    """With `sweeps`, commas make a list."""
    settings: dict[str, Any] = {}
    for name, text in typed.items():
        if isinstance(text, bool):
            settings[name] = text
        elif sweeps and "," in text:
            settings[name] = [_setting(name, word) for word in text.split(",")]
        else:
            settings[name] = _setting(name, text)
    return settings


def _setting(name: str, text: str) -> Any:
    kind = SETTINGS[name].metadata["kind"]
    return text.strip() if kind is str else number(name, text)


def has_thousands(text: str) -> bool:
    """Whether the commas are those of a round number such as 10,000, and make no list."""
    return re.fullmatch(r"[1-9]\d{0,2}(,\d{3})*,000", text) is not None


def number(name: str, text: str | None) -> Any:
    """Also in the forms 1e6, 10M, 50k, 1_000 and 1,000,000."""
    if text is None:
        return None
    plain = text.replace(",", "") if has_thousands(text) else text.strip()
    try:
        return int(plain) if plain.isdigit() else float(re.sub("[kK]$", "e3", re.sub("M$", "e6", plain)))
    except ValueError:
        raise ValueError(f"--{name.replace('_', '-')} must be a number, not {text!r}") from None


def env_args(pairs: list[str] | None, legend: str | None) -> dict[str, Any]:
    args: dict[str, Any] = {} if legend is None else {"legend": legend}
    for pair in pairs or []:
        key, equals, text = (word.strip() for word in pair.partition("="))
        if not (key and equals):
            raise ValueError(f"--env-arg must look like key=value, not {pair!r}")
        try:
            value = ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
        except (ValueError, SyntaxError):
            value = text
        args[key.replace("-", "_")] = value
    return args


def check_output(path: Path | None, *inputs: str | None) -> None:
    """Refuse, before any work, an output that cannot be written or would replace one of the inputs."""
    if path is not None:
        files.check_writable(path)
        for source in filter(None, inputs):
            if path.exists() and os.path.exists(source) and path.samefile(source):
                raise ValueError(
                    f"writing {path} would overwrite {source}, which this command reads; name another file"
                )
