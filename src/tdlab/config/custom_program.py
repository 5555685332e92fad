"""Rewriting the method of a user's rule or policy, and the arguments that it sees while that is done."""

import dataclasses
import inspect
import operator
from typing import Any

from tdlab.jit.rewrite.functions import inline
from tdlab.jit.rewrite.machine import Machine
from tdlab.jit.rewrite.ownership import Ownership
from tdlab.jit.rewrite.program import Program
from tdlab.jit.rewrite.translate import translate
from tdlab.jit.rewrite.values import Array, Box, Number, storage_of
from tdlab.kernel.custom import Extra, RunView
from tdlab.kernel.run import Transition


def _state(state: Any) -> Any:
    if not 0 <= operator.index(state) < inline("len(values.q) // (values.groups * values.width)", "int64"):
        raise IndexError("there is no such state")
    return int(state)


def _action(action: Any) -> Any:
    if not 0 <= operator.index(action) < inline("np.int64(values.actions)", "int64"):
        raise IndexError("there is no such action")
    return int(action)


class Values:
    @property
    def actions(self) -> Any:
        return inline("np.int64(values.actions)", "int64")

    def get(self, state: Any, action: Any) -> Any:
        return inline("values.get({}, {})", "float64", _state(state), _action(action))

    def allows(self, state: Any, action: Any) -> Any:
        return inline("values.allows({}, {}) != 0", "bool", _state(state), _action(action))

    def best(self, state: Any) -> Any:
        return inline("values.best({})", "float64", _state(state))

    def mean(self, state: Any) -> Any:
        return inline("values.mean({})", "float64", _state(state))

    def count_legal(self, state: Any) -> Any:
        return inline("np.int64(values.count_legal({}))", "int64", _state(state))

    def first_greedy(self, state: Any) -> Any:
        return inline("np.int64(values.first_greedy({}))", "int64", _state(state))


class Policy:
    def probability(self, values: Any, run: Any, state: Any, action: Any) -> Any:
        return inline("policy.probability(values, run, {}, {})", "float64", _state(state), _action(action))

    def expectation(self, values: Any, run: Any, state: Any) -> Any:
        return inline("policy.expectation(values, run, {})", "float64", _state(state))


def kind_of(annotation: Any) -> str:
    """The dtype of a setting or a field."""
    return {"bool": "bool", "int": "int64"}.get(str(getattr(annotation, "__name__", annotation)), "float64")


def _argument(machine: Machine, cls: type, name: str) -> Any:
    def number(code: str, annotation: Any) -> Number:
        return Number(machine.let(f"np.{storage_of(kind := kind_of(annotation))}({code})"), kind)

    if name == "self":
        fields = {
            field.name: Array(
                machine.let(f"self.{field.name}"), "float64", (1,) * (1 + field.default.per_action)
            )
            if isinstance(field.default, Extra)
            else number(f"self.{field.name}", field.type)
            for field in dataclasses.fields(cls)
        }
        return Box(cls, fields, locked=True)
    if name in ("values", "policy"):
        return Box(Values if name == "values" else Policy, {}, locked=True)
    if record := {"run": RunView, "t": Transition}.get(name):
        kinds = inspect.get_annotations(record)
        kinds = {field: getattr(kind, "__forward_arg__", kind) for field, kind in kinds.items()}
        return Box(
            record,
            dict(enumerate(number(f"{name}.{field}", kind) for field, kind in kinds.items())),
            locked=True,
        )
    return number(name, int if name in ("state", "action") else float)


def program_of(cls: type, method: str, parameters: tuple[str, ...]) -> Program:
    """Raises Uncompilable."""

    def body(machine: Machine) -> Any:
        arguments = [_argument(machine, cls, name) for name in parameters]
        result = machine.call(getattr(cls, method), *arguments)
        return machine.call(float, 0 if method == "note" else result)

    program, _ = translate(body, parameters, Ownership([cls]), hands_over=False)
    return program
