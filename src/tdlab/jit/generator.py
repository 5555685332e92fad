"""A NumPy `Generator` inside compiled code, whose state is a row of a run's array.

It calls NumPy's own SFC64, so a simulator draws the same numbers compiled as in Python. Its type is a
subclass of Numba's, so the two common calls that Numba lacks can be added for simulators alone.
"""

import ctypes
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.datamodel import default_manager
from numba.extending import intrinsic, overload_method, register_model

NUMBAS = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")


class RngType(types.NumPyRandomGeneratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Generator")
        self.name = "Generator"


RNG = RngType()
register_model(RngType)(lambda manager, _: default_manager.lookup(NUMBAS))


@intrinsic  # type: ignore[untyped-decorator]
def generator_at(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rng, interface = cgutils.create_struct_proxy(NUMBAS)(context, builder), np.random.SFC64(0).ctypes
        bits = cgutils.create_struct_proxy(default_manager.lookup(NUMBAS).get_type("bit_generator"))(
            context, builder
        )
        bits.state = bits.state_address = arguments[0]
        for name in ("next_uint64", "next_uint32", "next_double"):
            function = ctypes.cast(getattr(interface, name), ctypes.c_void_p).value
            setattr(bits, f"fnptr_{name}", context.get_constant(types.uintp, function))
        rng.bit_generator = bits._getvalue()
        return rng._getvalue()

    return RNG(types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _as_numbas(typing: Any, rng: Any) -> Any:
    return NUMBAS(rng), lambda context, builder, signature, arguments: arguments[0]


def _absent(kind: Any) -> bool:
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


@overload_method(RngType, "integers", strict=False)  # type: ignore[untyped-decorator]
def _integers(rng: Any, low: Any, high: Any = None, size: Any = None, endpoint: Any = False) -> Any:
    """Numba's needs both bounds."""
    if _absent(high):
        return lambda rng, low, high=None, size=None, endpoint=False: _as_numbas(rng).integers(
            0, low, size, np.int64, endpoint
        )
    return lambda rng, low, high=None, size=None, endpoint=False: _as_numbas(rng).integers(
        low, high, size, np.int64, endpoint
    )


@overload_method(RngType, "choice", strict=False)  # type: ignore[untyped-decorator]
def _choice(rng: Any, a: Any, p: Any = None) -> Any:
    """One draw, made in the way that NumPy makes it."""
    if not isinstance(a, types.Integer):
        return lambda rng, a, p=None: a[rng.choice(len(a), p=p)]
    if _absent(p):
        return lambda rng, a, p=None: rng.integers(a)

    def weighted(rng, a, p=None):  # type: ignore[no-untyped-def]
        chances = np.asarray(p)
        cumulative = chances.cumsum()
        if len(chances) != a or chances.min() < 0 or not abs(cumulative[-1] - 1) < 1.5e-8:
            raise ValueError("p must be probabilities")
        return np.searchsorted(cumulative / cumulative[-1], rng.random(), side="right")

    return weighted
