"""Calls. Every operation, such as `a + b` or `x[i]`, is a call too: of the function in `operator`."""

import functools
import inspect
import types
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from tdlab.jit.rewrite.bytecode import listing_of
from tdlab.jit.rewrite.frames import Frame
from tdlab.jit.rewrite.ownership import Ownership, package_of, unwrapped
from tdlab.jit.rewrite.paths import Lessons, Path, Writer
from tdlab.jit.rewrite.program import Program
from tdlab.jit.rewrite.values import (
    Box,
    Choice,
    Number,
    Raises,
    Split,
    Unsupported,
    class_of,
    is_a,
    items_of,
    tuple_of,
)

Handler = Callable[..., Any]
"""Takes the machine, the function and its arguments. It gives the result, or NotImplemented to pass."""

HANDLERS: dict[Any, list[Handler]] = defaultdict(list)
"""For each function, the ways to write out a call of it."""
REPLACEMENTS: dict[Any, Any] = {}
"""For functions, and for methods as (class, name): the same in Python that the pass can read."""
DEEPEST = 60


def handles(*functions: Any) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        for function in functions:
            HANDLERS[function].append(handler)
        return handler

    return register


def replaces(*functions: Any) -> Callable[[Any], Any]:
    def register(replacement: Any) -> Any:
        REPLACEMENTS.update(dict.fromkeys(functions, replacement))
        return replacement

    return register


@dataclass(frozen=True)
class Primitive:
    """A function that only rewritten code can call. The pass runs `work`, which also takes the machine."""

    work: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.work.__name__} can be called only by rewritten code")


class Closure:
    """The class of a box that holds a function made by the code. Its first key is the code object."""


class Generator:
    """The class of a box that holds a generator that has not started. Its first key is the code object."""


class Bound:
    """The class of a box that holds a method with its object."""


def bound(function: Any, owner: Any) -> Box:
    return Box(Bound, {"function": function, "owner": owner})


def name_of(function: Any) -> str:
    return str(
        getattr(function, "__qualname__", None) or getattr(function, "__name__", class_of(function).__name__)
    )


class Machine(Writer):
    """`step` runs one instruction, and `dispatch` makes a call of anything but a plain Python function."""

    def __init__(
        self,
        program: Program,
        lessons: Lessons,
        hands_over: bool,
        ownership: Ownership,
        step: Callable[["Machine", Frame], None],
        dispatch: Handler,
    ) -> None:
        super().__init__(program, lessons, hands_over)
        self.ownership, self._step, self._dispatch = ownership, step, dispatch
        self.frames: list[Frame] = []
        self.offsets: dict[str, tuple[str, int]] = {}
        """The variables that are known to be another one plus a constant."""
        self.steps = self.draws = 0
        """How many instructions have run, and how many random draws have been written out."""

    @property
    def site(self) -> Hashable:
        return tuple((frame.listing.code, frame.at) for frame in self.frames)

    def reads(self, thing: Any) -> bool:
        """Whether the pass follows the code of a function or class."""
        return self.ownership.owns(thing) or package_of(thing) == "tdlab"

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            return self._call(unwrapped(function), arguments, keywords)
        except Split as split:
            return self._call_for_each(split, [function, *arguments], keywords)

    def truth(self, value: Any) -> bool | Number:
        truth: bool | Number = self.call(bool, value)
        return truth

    def _call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if isinstance(function, Choice):
            raise Split(function)
        if isinstance(function, Primitive):
            return function.work(self, *arguments, **keywords)
        if is_a(function, Bound):
            return self.call(function.items["function"], function.items["owner"], *arguments, **keywords)
        if isinstance(function, types.MethodType) and self.reads(unwrapped(function.__func__)):
            return self.call(function.__func__, function.__self__, *arguments, **keywords)
        if isinstance(function, functools.partial):
            return self.call(function.func, *function.args, *arguments, **function.keywords | keywords)
        if is_a(function, Closure):
            code, parts = next(iter(function.items)), function.items
            defaults = items_of(parts["defaults"]), getattr(parts["keywords"], "items", {})
            cells = items_of(parts["cells"])
            return self._enter(code, parts["scope"], cells, _bind(code, arguments, keywords, *defaults))
        if isinstance(function, types.FunctionType) and self.reads(function):
            code = function.__code__
            variables = _bind(code, arguments, keywords, function.__defaults__, function.__kwdefaults__)
            return self._enter(code, function.__globals__, function.__closure__, variables)
        return self._dispatch(self, function, *arguments, **keywords)

    def _call_for_each(self, split: Split, values: list[Any], keywords: dict[str, Any]) -> Any:
        values, count, options = [*values, *keywords.values()], len(values), len(split.choice.options)
        places = [place for place, value in enumerate(values) if value is split.argument]
        if not places:
            raise Unsupported("a value here can be of several types; give it one type on every path")

        def call_with(option: int) -> None:
            *own, choice = self.path.stack.pop().items.values()
            for place in places:
                own[place] = choice.options[option]
            for place, other in enumerate(own):
                if isinstance(other, Choice) and other.tag == choice.tag:
                    if option >= len(other.options):
                        raise Raises
                    own[place] = other.options[option]
            result = self.call(*own[:count], **dict(zip(keywords, own[count:], strict=True)))
            self.path.stack.append(result)

        self.path.stack.append(Box(tuple, dict(enumerate([*values, split.choice]))))
        ends: list[Path] = []
        for option in range(options - 1):
            chosen, others = self.branch(f"{split.choice.tag} == {option}")
            ends += self.attempt(chosen, functools.partial(call_with, option))
            self.path = others
        ends += self.attempt(self.path, functools.partial(call_with, options - 1))
        results = [path.stack[-1] for path in ends]
        self.merge(ends)
        result = self.path.stack.pop()
        is_one_each = isinstance(result, Choice) and len(result.options) == len(results) == options
        if is_one_each and all(is_a(each, tuple | str) for each in results):  # so the same tag chooses
            return Choice(split.choice.tag, result.options)
        return result

    def _enter(
        self, code: types.CodeType, scope: dict[str, Any], cells: Any, variables: dict[str, Any]
    ) -> Any:
        variables.update(zip(code.co_freevars, cells or (), strict=True))
        if code.co_flags & inspect.CO_GENERATOR:
            return Box(
                Generator, {code: None, "scope": scope, "variables": Box(dict, variables), "used": False}
            )
        return self.run(code, scope, variables)

    def run(
        self, code: types.CodeType, scope: dict[str, Any], variables: dict[str, Any], collects: bool = False
    ) -> Any:
        """Write out a function's body, and give its result."""
        if len(self.frames) >= DEEPEST:
            raise Unsupported("a function calls itself; write it as a loop")
        frame = Frame(self, listing_of(code), scope, functools.partial(self._step, self), self._rounds_left)
        frame.collects, frame.unrolled = collects, self.frames[-1].unrolled if self.frames else 1
        self.path.frames.append(variables)
        self.frames.append(frame)
        place = self.place
        try:
            return frame.run()
        finally:
            self.frames.pop()
            self.place = place

    def call_method(self, owner: Any, name: str, *arguments: Any) -> Any:
        """For the classes of the pass's own library."""
        return self.call(_call_method, owner, name, *arguments)

    def _rounds_left(self) -> int | None:
        rounds = self.call_method(self.path.stack[-1], "left")
        return rounds if isinstance(rounds, int) else None


@Primitive
def _call_method(machine: Machine, owner: Any, name: str, *arguments: Any) -> Any:
    if isinstance(owner, Choice):
        raise Split(owner)
    return machine.call(getattr(owner.cls, name), owner, *arguments)


def _bind(
    code: types.CodeType,
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
    defaults: Any,
    named_defaults: Any,
) -> dict[str, Any]:
    """A call's first variables."""
    count, total = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    names, collectors = code.co_varnames[:total], iter(code.co_varnames[total:])
    given = dict(zip(names[:count], arguments, strict=False))
    named = {name: value for name, value in keywords.items() if name in names[code.co_posonlyargcount :]}
    extra, unknown = arguments[count:], {name: value for name, value in keywords.items() if name not in named}
    variables = dict(zip(reversed(names[:count]), reversed(defaults or ()), strict=False))
    variables |= (named_defaults or {}) | given | named
    if code.co_flags & inspect.CO_VARARGS:
        variables[next(collectors)], extra = tuple_of(extra), ()
    if code.co_flags & inspect.CO_VARKEYWORDS:
        variables[next(collectors)], unknown = Box(dict, unknown), {}
    if extra or unknown or given.keys() & named.keys() or not variables.keys() >= set(names):
        raise Raises(TypeError(f"{code.co_name}({', '.join(names)}) is called with other arguments"))
    return variables
