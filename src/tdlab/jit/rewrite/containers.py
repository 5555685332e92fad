"""Tuples, lists and dicts: their lengths and items. The library builds their methods on these."""

import operator
from collections.abc import Mapping, Sequence, Set
from typing import Any

from tdlab.jit.rewrite import lookups, storage
from tdlab.jit.rewrite.functions import index_code
from tdlab.jit.rewrite.machine import Machine, Primitive, handles
from tdlab.jit.rewrite.values import (
    Box,
    Choice,
    Growing,
    Number,
    Raises,
    Split,
    Unsupported,
    class_of,
    is_a,
    is_constant,
    is_immutable,
    items_of,
    split_choices,
    tuple_of,
)

OUT_OF_RANGE = IndexError("index out of range")


def new_list(machine: Machine, items: Sequence[Any]) -> Any:
    if (site := machine.site) not in machine.lessons.growing:
        return Box(list, dict(enumerate(items)), site)
    form = machine.lessons.forms.get(site)
    made = Growing(machine.let(f"[{_row(['0'] * len(form.variables) if form else [])}]"), site)
    machine.emit(f"{made.code}.pop()")
    for item in items:
        append.work(machine, made, item)
    return made


def _row(words: list[str]) -> str:
    return f"({', '.join([*words, '0'])},)"


def _row_of(machine: Machine, growing: Growing, item: Any) -> str:
    if not is_immutable(item):
        raise Unsupported("a list whose length varies can hold only numbers, strings and tuples")
    return _row(storage.to_words(machine, growing.site, item))


def changeable(container: Any) -> Any:
    """The items of a box that the code may change."""
    if not isinstance(container, Box):
        name = class_of(container).__name__
        raise Unsupported(f"it changes a {name} that outlives the call; keep whatever changes in the state")
    if container.locked:
        raise Unsupported(f"it changes a {container.cls.__name__} that another name may share; change a copy")
    return container.items


@Primitive
def append(machine: Machine, target: Any, item: Any) -> None:
    split_choices([target])
    if isinstance(target, Growing):
        machine.emit(f"{target.code}.append({_row_of(machine, target, item)})")
    else:
        changeable(target)[len(target.items)] = item


@Primitive
def drop_last(machine: Machine, target: Any) -> None:
    split_choices([target])
    if isinstance(target, Growing):
        machine.emit(f"{target.code}.pop()")
    else:
        changeable(target).popitem()


@Primitive
def as_tuple(machine: Machine, items: Any, cls: Any = tuple) -> Any:
    split_choices([items])
    if (listed := items_of(items)) is None:
        raise Unsupported("the length of this tuple varies; use a list, or give it a fixed length")
    return tuple_of(listed, cls)


@Primitive
def keys_of(machine: Machine, mapping: Any) -> Any:
    split_choices([mapping])
    return tuple(mapping.items if isinstance(mapping, Box) else mapping)


@handles(len)
def _length(machine: Machine, function: Any, value: Any) -> Any:
    if isinstance(value, Growing):
        return Number(machine.let(f"len({value.code})"), "int64")
    return len(value.items) if isinstance(value, Box) and is_a(value, tuple | list | dict) else NotImplemented


def checked_index(machine: Machine, index: Any, length: Any) -> str:
    """Code for an index from 0, given one that may count from the end."""
    code = index_code(machine, index)
    if not code.isdigit():
        code = machine.select(f"{code} < 0", f"{code} + {length}", code)
    machine.require(f"np.uint64({code}) < np.uint64({length})", OUT_OF_RANGE)
    return code


def _known_index(index: Any, length: int) -> int:
    try:
        return range(length)[operator.index(index)]
    except (IndexError, TypeError) as error:
        raise Raises(OUT_OF_RANGE if isinstance(error, IndexError) else error) from None


def _key_index(machine: Machine, keys: Sequence[Any], key: Any) -> str:
    index = lookups.position(machine, keys, key)
    machine.require(f"{index} >= 0", KeyError("the key is missing"))
    if not keys:
        raise Raises(KeyError("the key is missing"))
    return index


@handles(operator.getitem)
def _item(machine: Machine, function: Any, container: Any, key: Any) -> Any:
    if is_a(container, Mapping):
        items = container.items if isinstance(container, Box) else container
        if is_constant(key):
            if key not in items:
                raise Raises(KeyError(key))
            return items[key]
        keys, index = list(items), _key_index(machine, list(items), key)
        values = list(items.values())
    elif is_a(key, slice) or not is_a(container, tuple | list | str):
        if is_constant(key) and isinstance(key, slice) and (listed := items_of(container)) is not None:
            return new_list(machine, listed[key]) if is_a(container, list) else tuple_of(listed[key])
        return NotImplemented
    elif isinstance(container, Growing):
        row = machine.let(f"{container.code}[{checked_index(machine, key, f'len({container.code})')}]")
        return storage.from_words(machine, container.site, lambda place: f"{row}[{place}]")
    else:
        values = list(container) if isinstance(container, str) else items_of(container) or []
        if is_constant(key) or not values:
            return values[_known_index(key if is_constant(key) else 0, len(values))]
        keys, index = list(range(len(values))), checked_index(machine, key, len(values))
    if (item := lookups.pick(machine, index, values)) is NotImplemented:
        if not any(isinstance(value, Choice) for value in values):
            return Choice(index, tuple(values))
        raise Split(key, Choice(index, tuple(keys)))
    return item


def item_of_choice(machine: Machine, container: Any, key: Any) -> Any:
    """`table[i][j]` as one lookup, where `table[i]` is a choice among constants. Otherwise NotImplemented."""
    if not isinstance(container, Choice) or not is_constant(*container.options):
        return NotImplemented
    rows, tag = container.options, container.tag
    if all(isinstance(row, Mapping) for row in rows):
        entries = {(place, name): value for place, row in enumerate(rows) for name, value in row.items()}
        return _item(machine, None, entries, tuple_of([Number(tag, "int64"), key]))
    if not isinstance(key, Number) or not all(isinstance(row, tuple | list | str) and row for row in rows):
        return NotImplemented
    lengths = list(map(len, rows))
    index = checked_index(machine, key, lookups.from_table(machine, tag, lengths))
    start = lookups.from_table(machine, tag, [sum(lengths[:place]) for place in range(len(rows))])
    return lookups.gather(machine, machine.let(f"{start} + {index}"), [item for row in rows for item in row])


@handles(operator.setitem)
def _set_item(machine: Machine, function: Any, container: Any, key: Any, value: Any) -> Any:
    if not is_a(container, list | dict) or is_a(key, slice):
        return NotImplemented
    if isinstance(container, Growing):
        index = checked_index(machine, key, f"len({container.code})")
        return machine.emit(f"{container.code}[{index}] = {_row_of(machine, container, value)}")
    items = changeable(container)
    if is_constant(key):
        items[key if container.cls is dict else _known_index(key, len(items))] = value
        return None
    keys = list(items)
    index = (
        _key_index(machine, keys, key) if container.cls is dict else checked_index(machine, key, len(keys))
    )
    if not all(map(is_immutable, [value, *items.values()])):
        raise Split(key, Choice(index, tuple(keys)))
    for place, name in enumerate(keys):
        items[name] = lookups.pick(
            machine, machine.let(f"np.int64({index} == {place})"), [items[name], value]
        )
    return None


@handles(operator.contains)
def _contains(machine: Machine, function: Any, container: Any, key: Any) -> Any:
    if is_a(container, dict) and isinstance(container, Box):
        container = tuple(container.items)
        if is_constant(key):
            return key in container
    is_plain = isinstance(key, Number) or class_of(key) is tuple or hasattr(class_of(key), "_fields")
    if is_plain and isinstance(container, Mapping | Set | tuple | list):
        return Number(machine.let(f"{lookups.position(machine, list(container), key)} >= 0"), "bool")
    return NotImplemented
