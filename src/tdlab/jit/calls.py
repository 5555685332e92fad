"""Calls from compiled code to plain functions and methods, each compiled once for each set of types.

Numba's `overload` compiles a function again for each caller that has other options, and registering a
method with it costs a good part of compiling that method.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import njit, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import register_model


def template(function: Callable[..., Any], options: dict[str, Any]) -> type:
    """What Numba asks for the signature and the code of a call."""

    @functools.cache
    def compiled() -> Any:
        return njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)(function)

    class Call(AbstractTemplate):  # type: ignore[misc]
        key, this = function, None

        def generic(self, arguments: Any, keywords: Any) -> Any:
            owner = () if self.this is None else (self.this,)
            signature = types.Dispatcher(compiled()).get_call_type(
                self.context, (*owner, *arguments), keywords
            )
            return signature.as_method() if owner else signature

        @classmethod
        def get_impl_key(cls, signature: Any) -> Any:
            return compiled().get_overload(signature)

    return Call


def register(name: Callable[..., Any], function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let compiled code that calls `name` call `function`, compiled with these options."""
    infer_global(name, types.Function(template(function, options)))


class Method(types.BoundFunction):  # type: ignore[misc]
    """The type of `part.method`, made from a `template` and the type of the part."""

    def get_impl_key(self, signature: Any) -> Any:
        return self.template.get_impl_key(signature)


register_model(Method)(lambda models, method: models[method.this])
