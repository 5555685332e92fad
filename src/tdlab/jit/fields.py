"""Reading and writing, in compiled code, a field whose name Python chooses beforehand."""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.extending import intrinsic


def getter(name: str) -> Callable[[Any], Any]:
    """A compiled `owner.name`, for a record or a part."""

    def get(typing: Any, owner: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return context.get_getattr(owner, name)(context, builder, owner, arguments[0], name)

        return typing.resolve_getattr(owner, name)(owner), generate

    return cast(Callable[[Any], Any], intrinsic(get))


def setter(name: str) -> Callable[[Any, Any], None]:
    """A compiled `record.name = value`."""

    def assign(typing: Any, record: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            context.get_setattr(name, signature)(builder, arguments)

        return types.void(record, record.typeof(name)), generate

    return cast(Callable[[Any, Any], None], intrinsic(assign))
