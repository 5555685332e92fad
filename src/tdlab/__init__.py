"""SARSA, Q-learning and their family: exact, compiled, and honest about the result."""

import importlib
import pkgutil
import re
from typing import Any

from tdlab.base import interrupts, streams
from tdlab.base.version import VERSION
from tdlab.config.algorithms import ALGORITHMS

__version__ = VERSION

# The public names are listed in __init__.pyi. Each is imported when it is first used, so that
# `tdlab --help` does not wait for Numba.
_STUB = pkgutil.get_data(__name__, "__init__.pyi").decode()
_MODULES = {name: module for module, name in re.findall(r"^from (\S+) import \(?\s*(\w+) as", _STUB, re.M)}
_MODULES |= {algorithm.class_name: _MODULES["Agent"] for algorithm in ALGORITHMS.values()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tdlab' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_MODULES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__


interrupts.exit_at_once_if_command()  # before the first slow import
streams.spell_out_missing_symbols()
importlib.import_module("tdlab.envs.builtin.registry").register()
