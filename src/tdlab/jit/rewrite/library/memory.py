"""Reading and writing values at an address, as rows of words."""

from collections.abc import Hashable
from typing import Any

from tdlab.jit.rewrite import storage
from tdlab.jit.rewrite.machine import Machine, Primitive
from tdlab.jit.rewrite.values import split_choices

RESERVED = -(2**63) + 2**40
"""No key starts with a word below this. Python uses those words to number the keys that have no form."""


@Primitive
def read_state(machine: Machine, name: Hashable, address: Any) -> Any:
    """The first word is 0, unless the state has no form and only Python holds it."""
    machine.require(f"load({address.code}, 0) == 0")
    state = storage.from_words(machine, name, lambda place: f"load({address.code}, {place + 1})")
    return storage.with_arrays(machine, state)


@Primitive
def write_state(machine: Machine, name: Hashable, address: Any, state: Any) -> None:
    """No check fails once a word has been written."""
    split_choices([state])
    words = storage.to_words(machine, name, storage.Opener(machine.ownership, False, machine).open(state))
    for place, word in enumerate(["0", *words]):
        machine.emit(f"store({address.code}, {place}, {word})")


@Primitive
def write_key(machine: Machine, name: Hashable, address: Any, value: Any) -> None:
    """Equal values give equal words, so that a table can find a value's row by them."""
    split_choices([value])
    opened = storage.Opener(machine.ownership, True, machine).open(value)
    words = storage.to_words(machine, name, opened, by_value=True) or ["0"]
    machine.require(f"{words[0]} >= {RESERVED}")
    for place, word in enumerate(words):
        machine.emit(f"store({address.code}, {place}, {word})")
