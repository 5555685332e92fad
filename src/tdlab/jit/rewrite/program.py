"""The pass's output: numbered blocks of simple statements, and the constant tables that they read."""

import hashlib
import itertools
import linecache
import os
import re
from typing import Any, NamedTuple

import numpy as np

from tdlab.jit.rewrite.values import Unsupported

NAME = re.compile(r"\b(?:v\d+|table_\w+)\b")
MOST_STATEMENTS = 20_000


class Statement(NamedTuple):
    """`code` is an expression, an assignment to an item, `return x`, or one of these:

    - `goto(block)` and `branch(condition, block, block)`;
    - `require(condition, failure)` and `fail(failure)`, where a failure is an index into `failures`.
    """

    code: str
    target: str | None = None
    has_effect: bool = True
    place: tuple[str, int] | None = None
    """The user's file and line."""


def described(place: tuple[str, int] | None) -> str:
    """For a message: " at shop.py:12 (the line's text)"."""
    if place is None:
        return ""
    text = linecache.getline(*place).strip()[:80]
    return f" at {os.path.basename(place[0])}:{place[1]}" + (f" ({text})" if text else "")


class Program:
    def __init__(self, parameters: tuple[str, ...]) -> None:
        self.parameters = parameters
        self.blocks: list[list[Statement]] = [[]]
        self.tables: dict[str, Any] = {}
        self.failures: list[tuple[type[BaseException], str]] = []
        self._variables = 0

    def name(self) -> str:
        self._variables += 1
        return f"v{self._variables}"

    def block(self) -> int:
        self.blocks.append([])
        return len(self.blocks) - 1

    def table(self, array: Any) -> str:
        """The name of a constant array. It is a hash of the content, and so part of the cache's key."""
        if array.dtype.kind not in "biuf" or array.dtype.name == "float16" or not array.dtype.isnative:
            raise Unsupported(f"an array of {array.dtype} cannot be compiled; use a list, or plain numbers")
        if isinstance(array, np.ma.MaskedArray | np.matrix):
            raise Unsupported(f"a {type(array).__name__} cannot be compiled; use a plain array")
        array = np.array(array, order="C")
        digest = hashlib.sha256(repr((array.dtype.name, array.shape)).encode())
        digest.update(array.data)
        self.tables.setdefault(name := f"table_{digest.hexdigest()[:32]}", array)
        return name

    def failure(self, error: type[BaseException], message: str) -> int:
        if (error, message) not in self.failures:
            self.failures.append((error, message))
        return self.failures.index((error, message))

    def prune(self) -> None:
        """Drop the statements and tables that nothing depends on."""
        sources: dict[str | None, list[str]] = {}
        for statement in itertools.chain(*self.blocks):
            target = None if statement.has_effect else statement.target
            sources.setdefault(target, []).extend(NAME.findall(statement.code))
        needed, waiting = set(), sources[None]
        while waiting:
            if (name := waiting.pop()) not in needed:
                needed.add(name)
                waiting += sources.get(name, [])
        self.blocks = [[s for s in block if s.has_effect or s.target in needed] for block in self.blocks]
        self.tables = {name: table for name, table in self.tables.items() if name in needed}
        if sum(map(len, self.blocks)) > MOST_STATEMENTS:
            raise Unsupported("it is too long once its calls and small loops are written out")

    def __str__(self) -> str:
        lines = [f"def program({', '.join(self.parameters)}):"]
        for number, block in enumerate(self.blocks):
            lines.append(f"{number}:")
            lines += [f"    {s.target} = {s.code}" if s.target else f"    {s.code}" for s in block]
        lines += [f"{error.__module__}.{error.__qualname__}: {message}" for error, message in self.failures]
        return "\n".join(lines)
