"""Forms: one value, made of new variables, that can stand for each of several values.

They serve where paths meet, at the head of a loop, and for a state that is kept between calls.
"""

import types
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tdlab.jit.rewrite.program import Program
from tdlab.jit.rewrite.values import (
    Array,
    Box,
    Choice,
    Growing,
    Number,
    Value,
    as_number,
    class_of,
    is_a,
    items_of,
    options_of,
    tuple_of,
)

ZEROS = {"bool": "False", "int64": "0", "float64": "0.0"}
BY_EQUALITY = (str, bytes, int, range, frozenset, types.MethodType, types.BuiltinMethodType)
MOST_LENGTHS = 3
"""A list that can have more lengths than this at one place becomes a `Growing` one."""

Members = list[tuple[int, Any]]
"""Values, each with the number of the path that it comes from."""


class Misfit(ValueError):
    """A value does not have a form."""


def family(value: Any, by_value: bool = False) -> Hashable:
    """Equal for values that can share their variables. `by_value`, so can all numbers, and all tuples."""
    if (number := as_number(value)) is not None:
        return Number if by_value else (Number, number.kind)
    if is_a(value, tuple):
        return tuple if by_value else class_of(value), len(contents(value))
    if isinstance(value, Box) and value.cls is np.ndarray:  # a stored array keeps one dtype and shape
        return Array, len(value.items), family(value.items[0])
    if isinstance(value, Box):
        return value.cls, frozenset(value.items) if by_value else tuple(value.items)
    if isinstance(value, Array):
        return Array, value.kind, len(value.shape)
    if isinstance(value, Growing):
        return Growing, value.site
    cls: Any = type(value)
    return (cls, value) if isinstance(value, BY_EQUALITY) else id(value)


def contents(value: Any) -> dict[Any, Any]:
    return value.items if isinstance(value, Box) else dict(enumerate(items_of(value) or ()))


def is_same(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if (number := as_number(one)) is not None:
        return number == as_number(other)
    return isinstance(one, Array | Growing) and isinstance(other, Array | Growing) and one == other


@dataclass
class Form:
    """`value` stands for any of the values that it was made from, once `moves` has set its variables."""

    value: Any = None
    by_value: bool = False
    """Whether equal values, such as 0 and 0.0, must give equal variables, as the keys of a table must."""
    variables: dict[str, str] = field(default_factory=dict)
    """Each with the code for its value when it is not in use."""
    growing: list[Hashable] = field(default_factory=list)
    """The sites of lists that had too many lengths."""

    def moves(
        self, value: Any, select: Callable[[str, str, str], str], exact: bool = False
    ) -> dict[str, str]:
        """The code to assign to each variable. With `exact`, those not in use are sure to be 0."""
        return self.variables | _Fitter(self, select, exact).fit(self.value, value)

    def outline(self) -> Hashable:
        """Equal for forms that differ only in the names of their variables."""
        boxes: dict[int, int] = {}

        def name(code: str) -> str:
            return "" if code in self.variables else code

        def visit(value: Any) -> Hashable:
            if isinstance(value, Choice):
                return name(value.tag), tuple(map(visit, value.options))
            if (number := as_number(value)) is not None:
                return number.kind, name(number.code), name(number.numpy)
            if isinstance(value, Array | Growing):
                return family(value), name(value.code), getattr(value, "shared", None)
            if is_a(value, tuple) and isinstance(value, Box):
                return family(value), tuple(map(visit, value.items.values()))
            if not isinstance(value, Box):
                return tuple(map(visit, value)) if isinstance(value, tuple) else family(value)
            if id(value) in boxes:
                return boxes[id(value)]
            boxes[id(value)] = len(boxes)
            return family(value), value.locked, tuple(map(visit, value.items.values()))

        return visit(self.value)


def join(program: Program, values: list[Any], *, stored: bool = False, by_value: bool = False) -> Form:
    """The form of these values. One that is `stored` has a variable for each number, and no shared boxes."""
    joiner = _Joiner(program, len(values), stored, Form(by_value=by_value))
    joiner.form.value = joiner.join(list(enumerate(values)))
    return joiner.form


def _choose_alike(values: list[Any]) -> bool:
    """Whether they are all choices by one tag, among options of the same families."""
    if not all(isinstance(value, Choice) for value in values):
        return False
    return len({(value.tag, *map(family, value.options)) for value in values}) == 1


class _Joiner:
    def __init__(self, program: Program, paths: int, stored: bool, form: Form) -> None:
        self.program, self.paths, self.stored, self.form = program, paths, stored, form
        self.boxes: dict[Hashable, Box] = {}
        self.owners: dict[tuple[int, int], Box] = {}

    def variable(self, zero: str) -> str:
        self.form.variables[name := self.program.name()] = zero
        return name

    def is_everywhere(self, members: Members) -> bool:
        """Whether a variable that all these members use is set on every path."""
        return not self.stored and len({path for path, _ in members}) == self.paths

    def join(self, members: Members) -> Any:
        first = members[0][1]
        has_boxes = any(isinstance(option, Box) for option in options_of(first))
        is_known = self.is_everywhere(members) or not (self.stored or isinstance(first, Value))
        if is_known and not has_boxes and all(is_same(first, value) for _, value in members):
            return first
        if self.is_everywhere(members) and _choose_alike([value for _, value in members]):
            columns = [
                [(path, value.options[n]) for path, value in members] for n in range(len(first.options))
            ]
            return Choice(first.tag, tuple(map(self.join_family, columns)))
        groups: dict[Hashable, Members] = {}
        for path, value in members:
            for option in options_of(value):
                groups.setdefault(family(option, self.form.by_value), []).append((path, option))
        options = tuple(map(self.join_family, groups.values()))
        sites = [option.site for option in options if isinstance(option, Box) and option.cls is list]
        self.form.growing += [site for site in sites if sites.count(site) > MOST_LENGTHS]
        return options[0] if len(options) == 1 else Choice(self.variable("0"), options)

    def join_family(self, members: Members) -> Any:
        values = [value for _, value in members]
        first = values[0]
        if as_number(first) is not None:
            return self.join_numbers(members)
        if isinstance(first, Array | Growing):
            if self.is_everywhere(members) and all(value == first for value in values):
                return first
            if isinstance(first, Growing):
                return Growing(self.variable("None"), first.site)
            name = self.variable(
                f"np.empty({(0,) * len(first.shape)}, np.{np.dtype(first.kind).type.__name__})"
            )
            return Array(name, first.kind, first.shape, any(value.shared for value in values))
        if is_a(first, tuple):
            cls = next((class_of(value) for value in values if class_of(value) is not tuple), tuple)
            return tuple_of(self.join_items(members).values(), cls)
        return self.join_boxes(members) if isinstance(first, Box) else first

    def join_numbers(self, members: Members) -> Any:
        numbers: list[Any] = [as_number(value) for _, value in members]
        first, is_known = members[0][1], self.is_everywhere(members)
        if self.form.by_value:
            kind = max((number.storage for number in numbers), key=list(ZEROS).index)
            return Number(self.variable(ZEROS[kind]), kind)
        if len(set(numbers)) == 1 and not self.stored and (is_known or not isinstance(first, Value)):
            return first
        flags = {number.numpy for number in numbers}
        flag = numbers[0].numpy if len(flags) == 1 and (is_known or flags <= {"True", "False"}) else None
        return Number(
            self.variable(ZEROS[numbers[0].storage]), numbers[0].kind, flag or self.variable("False")
        )

    def join_items(self, members: Members) -> dict[Any, Any]:
        parts = [(path, contents(value)) for path, value in members]
        return {key: self.join([(path, items[key]) for path, items in parts]) for key in parts[0][1]}

    def join_boxes(self, members: Members) -> Box:
        """Two names that share a box on every path go on sharing it. If only on some, both are locked."""
        first, identities = members[0][1], frozenset((path, id(box)) for path, box in members)
        if self.stored:
            return Box(first.cls, self.join_items(members), first.site)
        if identities not in self.boxes:
            joined = self.boxes[identities] = Box(
                first.cls, {}, first.site, any(b.locked for _, b in members)
            )
            for identity in identities:
                if (owner := self.owners.setdefault(identity, joined)) is not joined:
                    owner.locked = joined.locked = True
            joined.items = self.join_items(members)
        return self.boxes[identities]


class _Fitter:
    def __init__(self, form: Form, select: Callable[[str, str, str], str], exact: bool) -> None:
        self.form, self.select, self.exact = form, select, exact
        self.entered: set[tuple[int, int]] = set()

    def fit(self, pattern: Any, value: Any) -> dict[str, str]:
        is_kept = isinstance(pattern, Choice) and pattern.tag not in self.form.variables
        if pattern is value and (is_kept or not isinstance(pattern, Value)):
            return {}
        if is_kept:
            pairs = zip(pattern.options, value.options, strict=True)
            return {name: code for pair in pairs for name, code in self.fit(*pair).items()}
        if isinstance(pattern, Choice) or isinstance(value, Choice):
            return self.fit_options(pattern, value)
        if family(pattern, self.form.by_value) != family(value, self.form.by_value):
            raise Misfit
        moves: dict[str, str] = {}
        if isinstance(pattern, Number) and (number := as_number(value)) is not None:
            if list(ZEROS).index(number.storage) > list(ZEROS).index(pattern.storage):
                raise Misfit
            if (
                pattern.numpy in ("True", "False")
                and pattern.numpy != number.numpy
                and not self.form.by_value
            ):
                raise Misfit
            widened = f"np.{pattern.storage}({number.code})"
            moves[pattern.code] = number.code if number.storage == pattern.storage else widened
            moves[pattern.numpy] = number.numpy
        elif isinstance(pattern, Array | Growing):
            moves[pattern.code] = value.code
        elif isinstance(pattern, Box | tuple) and (pair := (id(pattern), id(value))) not in self.entered:
            self.entered.add(pair)
            items = contents(value)
            for key, item in contents(pattern).items():
                moves |= self.fit(item, items[key])
            self.entered.remove(pair)
        return {name: code for name, code in moves.items() if name in self.form.variables}

    def fit_options(self, pattern: Any, value: Any) -> dict[str, str]:
        targets, by_value = options_of(pattern), self.form.by_value
        places = {family(option, by_value): place for place, option in enumerate(targets)}
        found = [places.get(family(option, by_value)) for option in options_of(value)]
        keeps_tag = isinstance(value, Choice) and found == list(range(len(found)))
        moves: dict[str, str] = {}
        for number, (option, place) in enumerate(zip(options_of(value), found, strict=True)):
            if place is None:
                raise Misfit
            part = self.fit(targets[place], option)
            if isinstance(pattern, Choice) and not keeps_tag:
                part[pattern.tag] = str(place)
            for name, code in part.items():
                other = moves.get(name, self.form.variables[name] if self.exact else code)
                is_sure = other == code or not isinstance(value, Choice)
                moves[name] = code if is_sure else self.select(f"{value.tag} == {number}", code, other)
        if isinstance(pattern, Choice) and keeps_tag:
            moves[pattern.tag] = value.tag
        return moves


def substituted(pattern: Any, codes: dict[str, str]) -> Any:
    """A new copy of a stored form's value, with other variables."""
    if isinstance(pattern, Number):
        return Number(codes[pattern.code], pattern.kind, codes.get(pattern.numpy, pattern.numpy))
    if isinstance(pattern, Choice):
        return Choice(codes[pattern.tag], tuple(substituted(option, codes) for option in pattern.options))
    if isinstance(pattern, Box):
        items = {key: substituted(item, codes) for key, item in pattern.items.items()}
        return Box(pattern.cls, items, pattern.site)
    return pattern
