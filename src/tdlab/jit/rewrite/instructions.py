"""What each bytecode instruction does to the stack and the variables, in Python 3.11 to 3.14."""

import builtins
import functools
import operator
import sys
import types
from collections.abc import Callable
from dis import Instruction
from typing import Any

from tdlab.jit.rewrite import containers, objects
from tdlab.jit.rewrite.arithmetic import COMPARISONS, SYMBOLS
from tdlab.jit.rewrite.frames import Frame
from tdlab.jit.rewrite.library import classes, iteration, sequences
from tdlab.jit.rewrite.machine import Closure, Machine
from tdlab.jit.rewrite.values import (
    NULL,
    UNSET,
    Box,
    Choice,
    Raises,
    Unsupported,
    is_constant,
    items_of,
    tuple_of,
)

INSTRUCTIONS: dict[str, Callable[[Machine, Frame, Instruction], Any]] = {}

BINARY = {symbol: function for function, symbol in (SYMBOLS | COMPARISONS).items()}
BINARY |= {f"{symbol}=": getattr(operator, f"i{f.__name__.rstrip('_')}") for f, symbol in SYMBOLS.items()}
BINARY |= {"@": sequences.matrix_product, "[]": operator.getitem}

CALLS: dict[str, tuple[Any, int]] = {
    "UNARY_NEGATIVE": (operator.neg, 1),
    "UNARY_POSITIVE": (operator.pos, 1),
    "UNARY_INVERT": (operator.invert, 1),
    "UNARY_NOT": (classes.negation, 1),
    "TO_BOOL": (bool, 1),
    "BINARY_SUBSCR": (operator.getitem, 2),
    "BINARY_SLICE": (sequences.get_slice, 3),
    "GET_ITER": (iteration.cursor, 1),
    "LIST_TO_TUPLE": (tuple, 1),
    "INTRINSIC_LIST_TO_TUPLE": (tuple, 1),
    "INTRINSIC_UNARY_POSITIVE": (operator.pos, 1),
    "FORMAT_SIMPLE": (format, 1),
    "FORMAT_WITH_SPEC": (format, 2),
}
"""Instructions that replace so many values on the stack by a function of them."""
ADDITIONS = {
    "LIST_APPEND": (containers.append, 1),
    "LIST_EXTEND": (iteration.extended, 1),
    "MAP_ADD": (operator.setitem, 2),
    "DICT_UPDATE": (sequences.update, 1),
    "DICT_MERGE": (sequences.merge_keywords, 1),
}
"""Instructions that put so many values into a container further down the stack."""


def runs(names: str) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        INSTRUCTIONS.update(dict.fromkeys(names.split(), function))
        return function

    return register


def pop(machine: Machine, count: int) -> list[Any]:
    stack = machine.path.stack
    taken, stack[len(stack) - count :] = stack[len(stack) - count :], []
    return taken


def push(machine: Machine, *values: Any) -> None:
    machine.path.stack += values


@runs("NOP RESUME PRECALL EXTENDED_ARG COPY_FREE_VARS NOT_TAKEN")
def _nothing(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    pass


@runs(" ".join([*CALLS, "CALL_INTRINSIC_1"]))
def _operation(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    if (name := instruction.argrepr or instruction.opname) not in CALLS:
        raise Unsupported("this kind of statement cannot be compiled")
    function, count = CALLS[name]
    push(machine, machine.call(function, *pop(machine, count)))


@runs(" ".join(ADDITIONS))
def _addition(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    function, count = ADDITIONS[instruction.opname]
    values = pop(machine, count)
    machine.call(function, machine.path.stack[-instruction.argval], *values)


@runs("BINARY_OP COMPARE_OP")
def _binary(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    symbol = instruction.argrepr.removeprefix("bool(").removesuffix(")")
    result = machine.call(BINARY[symbol], *pop(machine, 2))
    push(machine, result if symbol == instruction.argrepr else machine.truth(result))


@runs("IS_OP CONTAINS_OP")
def _test(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    left, right = pop(machine, 2)
    is_identity = instruction.opname == "IS_OP"
    result = (
        machine.call(operator.is_, left, right)
        if is_identity
        else machine.call(operator.contains, right, left)
    )
    push(machine, machine.call(classes.negation if instruction.arg else bool, result))


@runs("POP_TOP POP_ITER END_FOR")
def _drop(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    pop(machine, 2 if instruction.opname == "END_FOR" and sys.version_info < (3, 13) else 1)


@runs("COPY")
def _copy(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    push(machine, machine.path.stack[-instruction.argval])


@runs("SWAP")
def _swap(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    stack, other = machine.path.stack, -instruction.argval
    stack[-1], stack[other] = stack[other], stack[-1]


@runs("LOAD_CONST LOAD_SMALL_INT PUSH_NULL RETURN_GENERATOR LOAD_ASSERTION_ERROR")
def _constant(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    implied = {"PUSH_NULL": NULL, "LOAD_ASSERTION_ERROR": AssertionError}
    push(machine, implied.get(instruction.opname, instruction.argval))


@runs("LOAD_COMMON_CONSTANT")
def _common_constant(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    """Python 3.14 writes out `any`, `all` and `tuple` if the name is this constant. None keeps the call."""
    push(machine, AssertionError if instruction.argrepr == "AssertionError" else None)


def _assigned(machine: Machine, value: Any, name: str) -> Any:
    """A variable's value, checked to be set."""
    error = UnboundLocalError(f"the variable {name!r} has no value")
    if value is UNSET:
        raise Raises(error)
    if not isinstance(value, Choice):
        return value
    for place, option in enumerate(value.options):
        if option is UNSET:
            machine.require(f"{value.tag} != {place}", error)
    return value.without(UNSET, machine.let)


@runs(
    "LOAD_FAST LOAD_FAST_CHECK LOAD_CLOSURE LOAD_FAST_LOAD_FAST "
    "LOAD_FAST_BORROW LOAD_FAST_BORROW_LOAD_FAST_BORROW"
)
@runs("STORE_FAST STORE_FAST_STORE_FAST STORE_FAST_LOAD_FAST")
def _variables(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    names = instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]
    verbs, variables = (
        [word for word in instruction.opname.split("_") if word in ("LOAD", "STORE")],
        machine.path.frames[-1],
    )
    for verb, name in zip(verbs, names, strict=True):
        if verb == "STORE":
            [variables[name]] = pop(machine, 1)
        else:
            push(machine, _assigned(machine, variables.get(name, UNSET), name))


@runs("LOAD_FAST_AND_CLEAR DELETE_FAST")
def _clear(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    value = machine.path.frames[-1].pop(instruction.argval, UNSET)
    if instruction.opname == "DELETE_FAST":
        _assigned(machine, value, instruction.argval)
    else:
        push(machine, value)


@runs("MAKE_CELL")
def _make_cell(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    variables = machine.path.frames[-1]
    variables[instruction.argval] = Box(types.CellType, {"value": variables.get(instruction.argval, UNSET)})


@runs("LOAD_DEREF")
def _load_cell(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    cell = machine.path.frames[-1][instruction.argval]
    if isinstance(cell, Choice):
        raise Unsupported("this function can come from several places; choose between their results instead")
    value = (
        cell.items["value"]
        if isinstance(cell, Box)
        else UNSET
        if cell == types.CellType()
        else cell.cell_contents
    )
    push(machine, _assigned(machine, value, instruction.argval))


@runs("STORE_DEREF")
def _store_cell(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    [containers.changeable(machine.path.frames[-1][instruction.argval])["value"]] = pop(machine, 1)


@runs("LOAD_GLOBAL")
def _load_global(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    name = instruction.argval
    if (value := frame.scope.get(name, vars(builtins).get(name, UNSET))) is UNSET:
        raise Raises(NameError(f"name {name!r} is not defined"))
    value = classes.Unanswered if value is NotImplemented else value
    for_call = (value, NULL) if sys.version_info >= (3, 13) else (NULL, value)
    push(machine, *(for_call if (instruction.arg or 0) & 1 else [value]))


@runs("IMPORT_NAME")
def _import(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    level, names = pop(machine, 2)
    module = __import__(instruction.argval, frame.scope, None, names, level)
    if machine.ownership.owns(module):
        raise Unsupported(
            "a module of your own is imported inside a function; import it at the top of the file"
        )
    push(machine, module)


@runs("LOAD_ATTR LOAD_METHOD LOAD_SUPER_ATTR IMPORT_FROM")
def _load_attribute(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    name = instruction.opname
    if name == "LOAD_SUPER_ATTR":
        owner = machine.call(*pop(machine, 3))
    else:
        owner = machine.path.stack[-1] if name == "IMPORT_FROM" else machine.path.stack.pop()
    is_method = name == "LOAD_METHOD" or (sys.version_info >= (3, 12) and (instruction.arg or 0) & 1)
    if is_method and name != "IMPORT_FROM":
        if isinstance(owner, Choice) and not is_constant(*owner.options):
            push(machine, functools.partial(objects.invoke, instruction.argval), owner)
        else:
            push(machine, machine.call(getattr, owner, instruction.argval), NULL)
    else:
        push(machine, machine.call(getattr, owner, instruction.argval))


@runs("STORE_ATTR")
def _store_attribute(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    value, owner = pop(machine, 2)
    machine.call(setattr, owner, instruction.argval, value)


@runs("STORE_SUBSCR STORE_SLICE")
def _store_item(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    if instruction.opname == "STORE_SLICE":
        push(machine, machine.call(slice, *pop(machine, 2)))
    value, container, key = pop(machine, 3)
    machine.call(operator.setitem, container, key, value)


@runs("BUILD_TUPLE BUILD_LIST BUILD_SET BUILD_SLICE BUILD_STRING")
def _build(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    items, kind = pop(machine, instruction.argval), instruction.opname.removeprefix("BUILD_")
    if kind == "SET" and not is_constant(*items):
        raise Unsupported("a set can hold only constants; use a tuple")
    if kind in ("SLICE", "STRING"):
        push(machine, machine.call(slice if kind == "SLICE" else sequences.concatenated, *items))
    else:
        push(
            machine,
            containers.new_list(machine, items)
            if kind == "LIST"
            else set(items)
            if kind == "SET"
            else tuple_of(items),
        )


@runs("SET_UPDATE")
def _fill_set(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    if not is_constant(items := machine.path.stack.pop()):
        raise Unsupported("a set can hold only constants; use a tuple")
    machine.path.stack[-instruction.argval] = machine.path.stack[-instruction.argval] | set(items)


@runs("BUILD_MAP BUILD_CONST_KEY_MAP")
def _build_dict(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    if instruction.opname == "BUILD_MAP":
        keys, values = (flat := pop(machine, 2 * instruction.argval))[::2], flat[1::2]
    else:
        *values, keys = pop(machine, instruction.argval + 1)
    if not is_constant(*keys):
        raise Unsupported("the keys of a dict must be known in advance; use a list or an array")
    push(machine, Box(dict, dict(zip(keys, values, strict=True))))


@runs("FORMAT_VALUE")
def _format(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    convert, has_format = instruction.argval
    push(machine, machine.call(sequences.formatted, convert, *pop(machine, 2 if has_format else 1)))


@runs("UNPACK_SEQUENCE")
def _unpack(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    value = machine.path.stack.pop()
    if (items := items_of(value)) is None or len(items) != instruction.argval:
        items = items_of(machine.call(iteration.unpacked, value, instruction.argval)) or []
    push(machine, *reversed(items))


@runs("UNPACK_EX")
def _unpack_with_star(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    after, before = divmod(instruction.argval, 256)
    push(
        machine,
        *reversed(items_of(machine.call(iteration.starred, machine.path.stack.pop(), before, after)) or []),
    )


@runs("GET_LEN MATCH_SEQUENCE")
def _match(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    subject = machine.path.stack[-1]
    push(
        machine,
        machine.call(len, subject)
        if instruction.opname == "GET_LEN"
        else machine.call(isinstance, subject, tuple | list | range),
    )


FUNCTION_PARTS = {8: "cells", 4: "annotations", 2: "keywords", 1: "defaults"}


@runs("MAKE_FUNCTION SET_FUNCTION_ATTRIBUTE")
def _make_function(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    function = machine.path.stack.pop()
    if instruction.opname == "MAKE_FUNCTION":
        function = Box(
            Closure, {function: None, "scope": frame.scope, **dict.fromkeys(FUNCTION_PARTS.values())}
        )
    for flag, part in FUNCTION_PARTS.items():
        if (instruction.arg or 0) & flag:
            function.items[part] = machine.path.stack.pop()
    push(machine, function)


@runs("KW_NAMES")
def _keywords(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    frame.keywords = frame.listing.code.co_consts[instruction.arg or 0]


@runs("CALL CALL_KW")
def _call(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    names, frame.keywords = (
        machine.path.stack.pop() if instruction.opname == "CALL_KW" else frame.keywords,
        (),
    )
    keywords = dict(zip(names, pop(machine, len(names)), strict=True))
    values = [value for value in pop(machine, instruction.argval - len(names) + 2) if value is not NULL]
    push(machine, machine.call(*values, **keywords))


@runs("CALL_FUNCTION_EX")
def _call_with_stars(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    count = 4 if instruction.arg is None or instruction.arg & 1 else 3
    push(machine, machine.call(sequences.call_with_stars, *(v for v in pop(machine, count) if v is not NULL)))
