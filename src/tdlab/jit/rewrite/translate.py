"""The pass's entry: from a function to its program."""

import sys
from collections.abc import Callable
from typing import Any

from tdlab.jit.rewrite import control, subscripts  # noqa: F401  (it registers its handlers)
from tdlab.jit.rewrite.dispatch import dispatch
from tdlab.jit.rewrite.machine import Machine
from tdlab.jit.rewrite.ownership import Ownership
from tdlab.jit.rewrite.paths import Lessons, Path, Restart
from tdlab.jit.rewrite.program import Program, described
from tdlab.jit.rewrite.values import Uncompilable, Unsupported, as_number

MOST_ATTEMPTS = 60
NEWEST_PYTHON = (3, 14)
"""A later one may give a known instruction another meaning. Raise it only with the tests."""


def translate(
    body: Callable[[Machine], Any], parameters: tuple[str, ...], ownership: Ownership, *, hands_over: bool
) -> tuple[Program, Lessons]:
    """The program that returns what `body` gives: a `Number`, made by the machine's calls.

    If it `hands_over`, the caller lets Python repeat any call that fails. Otherwise a failed check raises.
    Raises Uncompilable.
    """
    if sys.version_info[:2] > NEWEST_PYTHON:
        raise Uncompilable("it does not compile: tdlab does not know the bytecode of this version of Python")
    lessons = Lessons()
    for _ in range(MOST_ATTEMPTS):
        program = Program(parameters)
        machine = Machine(program, lessons, hands_over, ownership, control.step, dispatch)
        try:
            machine.attempt(Path(0, [], []), lambda m=machine: m.emit(f"return {_code_of(body(m))}"))  # type: ignore[misc]
            program.prune()
        except Restart:
            continue
        except Unsupported as error:
            raise Uncompilable(f"it does not compile: {error}") from None
        except RecursionError:
            raise Uncompilable("it does not compile: its calls or its data are nested too deeply") from None
        except Uncompilable:
            raise
        except Exception as error:  # code that the pass has not foreseen still runs, as Python
            reason = f"tdlab cannot follow this code ({type(error).__name__}); write it more simply"
            raise Uncompilable(f"it does not compile{described(machine.place)}: {reason}") from error
        return program, lessons
    raise Uncompilable(
        "it does not compile: its states or lists keep changing their form; give them a fixed length"
    )


def _code_of(result: Any) -> str:
    return (as_number(result) or result).code
