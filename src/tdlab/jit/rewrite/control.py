"""Running one instruction, and the instructions that decide which comes next."""

import operator
import sys
from dis import Instruction
from typing import Any

from tdlab.jit.rewrite.frames import Frame
from tdlab.jit.rewrite.instructions import INSTRUCTIONS, pop, push, runs
from tdlab.jit.rewrite.machine import Machine
from tdlab.jit.rewrite.paths import Path
from tdlab.jit.rewrite.program import described
from tdlab.jit.rewrite.values import (
    Raises,
    Uncompilable,
    Unsupported,
)

JUMPED = object()
"""What an instruction gives once it has sent its paths on by itself."""
MOST_STEPS = 400_000


def step(machine: Machine, frame: Frame) -> None:
    """Run the frame's current instruction on the machine's path."""
    listing, path = frame.listing, machine.path
    instruction, is_doomed = listing.instructions[frame.at], frame.at in listing.doomed
    line = instruction.positions and instruction.positions.lineno
    if line and frame.scope.get("__name__", "").partition(".")[0] != "tdlab" and not _is_generated(frame):
        machine.place = listing.code.co_filename, line
    if is_doomed and machine.hands_over:
        raise Raises
    errors = (
        [v for v in path.stack[frame.base :] if isinstance(v, type) and issubclass(v, Exception)]
        if is_doomed
        else []
    )
    try:
        _check(machine, frame, instruction)
        if INSTRUCTIONS[instruction.opname](machine, frame, instruction) is not JUMPED:
            frame.go(frame.at + 1)
    except Unsupported as error:
        if errors and machine.path is path:  # only the error's message cannot be compiled
            raise Raises(errors[0].__new__(errors[0])) from None
        raise Uncompilable(f"it does not compile{described(machine.place)}: {error}") from None


def _is_generated(frame: Frame) -> bool:
    """Whether it is a method that `dataclasses` wrote."""
    return frame.listing.code.co_qualname.startswith("__create_fn__")


def _check(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    machine.steps += 1
    if machine.steps > MOST_STEPS:
        raise Unsupported("it is too long once its calls and small loops are written out")
    if frame.listing.catches and not machine.hands_over:
        raise Unsupported("`try` cannot be compiled here; test for the case with `if`")
    if frame.listing.handlers_store:
        raise Unsupported("its `except` changes an object; test for the case with `if`")
    if instruction.opname == "STORE_GLOBAL":
        raise Unsupported(f"it changes the global {instruction.argval}; keep whatever changes in the state")
    if instruction.opname not in INSTRUCTIONS:
        raise Unsupported(
            "this kind of statement cannot be compiled; use assignments, if, for, while and calls"
        )


@runs("RETURN_VALUE RETURN_CONST")
def _return(machine: Machine, frame: Frame, instruction: Instruction) -> Any:
    frame.leave(machine.path.stack.pop() if instruction.opname == "RETURN_VALUE" else instruction.argval)
    return JUMPED


@runs("RAISE_VARARGS")
def _raise(machine: Machine, frame: Frame, instruction: Instruction) -> None:
    error = pop(machine, instruction.argval)[0] if instruction.arg else None
    raise Raises(error() if isinstance(error, type) else error if isinstance(error, BaseException) else None)


def _fork(machine: Machine, condition: Any) -> tuple[Path | None, Path | None]:
    """The path on which a value is true, and that on which it is false."""
    if isinstance(truth := machine.truth(condition), bool):
        return (machine.path, None) if truth else (None, machine.path)
    return machine.branch(truth.code)


@runs("JUMP_FORWARD JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT")
def _jump(machine: Machine, frame: Frame, instruction: Instruction) -> Any:
    frame.go(frame.listing.target(frame.at))
    return JUMPED


@runs(
    " ".join(
        f"POP_JUMP{way}_IF_{test}"
        for way in ("", "_FORWARD", "_BACKWARD")
        for test in ("TRUE", "FALSE", "NONE", "NOT_NONE")
    )
)
@runs("JUMP_IF_TRUE_OR_POP JUMP_IF_FALSE_OR_POP")
def _branch(machine: Machine, frame: Frame, instruction: Instruction) -> Any:
    name, keeps = instruction.opname, instruction.opname.endswith("OR_POP")
    value = machine.path.stack[-1] if keeps else machine.path.stack.pop()
    jumping, staying = _fork(machine, machine.call(operator.is_, value, None) if "NONE" in name else value)
    if "FALSE" in name or "NOT_NONE" in name:
        jumping, staying = staying, jumping
    if jumping:
        frame.go(frame.listing.target(frame.at), jumping)
    if staying:
        if keeps:
            staying.stack.pop()
        frame.go(frame.at + 1, staying)
    return JUMPED


@runs("FOR_ITER")
def _next_round(machine: Machine, frame: Frame, instruction: Instruction) -> Any:
    going, done = _fork(
        machine, machine.call(operator.gt, machine.call_method(machine.path.stack[-1], "left"), 0)
    )
    if done:
        done.stack[-1:] = [None, None] if sys.version_info >= (3, 12) else []
        frame.go(frame.listing.target(frame.at), done)
    if going:
        machine.path = going
        push(machine, machine.call_method(going.stack[-1], "take"))
        frame.go(frame.at + 1)
    return JUMPED


@runs("YIELD_VALUE")
def _yield(machine: Machine, frame: Frame, instruction: Instruction) -> Any:
    """The item goes to the function that `iteration.drain` was given, which may stop the generator."""
    item = machine.path.stack.pop()
    stopping, going = _fork(machine, machine.call(machine.path.stack[frame.base - 1], item))
    if stopping:
        frame.leave(None, stopping)
    if going:
        going.stack.append(None)
        frame.go(frame.at + 1, going)
    return JUMPED
