"""Dataclasses, enums and other objects as hashable data that a file can hold without their classes."""

import dataclasses
import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, repr=False)
class Record:
    """The name of a class, with an object's fields. A member of an enum has the one field `name`."""

    cls: str
    fields: tuple[tuple[str, Any], ...]

    def __repr__(self) -> str:
        return f"{self.cls}({', '.join(f'{name}={value!r}' for name, value in self.fields)})"

    def __getattr__(self, name: str) -> Any:
        for field, value in vars(self).get("fields", ()):
            if field == name:
                return value
        raise AttributeError(name)


def fields_of(value: Any) -> dict[str, Any] | None:
    """Of a record, a dataclass or a member of an enum. Otherwise None."""
    if isinstance(value, Record):
        return dict(value.fields)
    if isinstance(value, enum.Enum):
        return {"name": value.name}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def record_of(value: Any, convert: Callable[[Any], Any], fields: Mapping[str, Any] | None = None) -> Record:
    name = value.cls if isinstance(value, Record) else type(value).__name__
    return Record(
        name, tuple((key, convert(item)) for key, item in (fields or fields_of(value) or {}).items())
    )


def revived(value: Any, classes: Mapping[str, Any]) -> Any:
    """The value with its records made into objects of these classes, by name."""
    if isinstance(value, tuple | list):
        items = [revived(item, classes) for item in value]
        return items if isinstance(value, list) else getattr(value, "_make", tuple)(items)
    if isinstance(value, dict):
        return {key: revived(item, classes) for key, item in value.items()}
    if not isinstance(value, Record) or (cls := classes.get(value.cls)) is None:
        return value
    if issubclass(cls, enum.Enum):
        return cls.__members__.get(value.name, value)
    made = cls.__new__(cls)
    for name, item in value.fields:
        object.__setattr__(made, name, revived(item, classes))
    return made


def holds_record(value: Any) -> bool:
    if isinstance(value, tuple | list | dict):
        return any(map(holds_record, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Record)
