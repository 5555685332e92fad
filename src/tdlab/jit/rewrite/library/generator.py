"""NumPy's `Generator`. It checks its arguments as NumPy does, and then calls NumPy's own C functions."""

import math
import operator
from typing import Any

import numpy as np

from tdlab.jit.rewrite.functions import inline
from tdlab.jit.rewrite.library.iteration import Range, is_known, unsupported
from tdlab.jit.rewrite.library.numeric import NUMBERS
from tdlab.jit.rewrite.machine import Machine, Primitive
from tdlab.jit.rewrite.values import is_constant, items_of, split_choices

LARGEST_MEAN = 9.2e18


def _require(is_valid: Any) -> None:
    if not is_valid:
        raise ValueError("a distribution's argument is out of range")


def _distribution(name: str, parameters: str, is_valid: Any, kind: str = "float64") -> Any:
    """A method with NumPy's parameters, such as "loc=0 scale=1", all of which are floats."""
    names = tuple(parameter.partition("=")[0] for parameter in parameters.split())
    defaults = {
        name: float(value) for name, _, value in (p.partition("=") for p in parameters.split()) if value
    }
    function = f"{'real' if kind == 'float64' else 'whole'}_random_{name}"
    template = f"{function}((bit_generator({{}}), {'{}, ' * len(names)}))"

    def draw(rng: Any, *values: Any) -> Any:
        reals = [float(value) for value in values]
        _require(is_valid(*reals))
        return inline(template, kind, rng.address, *reals)

    def method(rng: Any, *arguments: Any, **keywords: Any) -> Any:
        given = {**defaults, "size": None, **dict(zip((*names, "size"), arguments, strict=False)), **keywords}
        if len(given) != len(names) + 1 or len(arguments) > len(given):
            unsupported("a distribution takes only its parameters and size")
        return _sampled(rng, draw, kind, given["size"], *[given[name] for name in names])

    return method


def _sampled(rng: Any, draw: Any, kind: str, size: Any, *parameters: Any) -> Any:
    """One draw, or an array of them."""
    are_numbers = all(isinstance(parameter, NUMBERS) for parameter in parameters)
    if size is None and are_numbers:
        return draw(rng, *parameters)
    if size is None:
        size = sum(
            np.asarray(parameter) for parameter in parameters if not isinstance(parameter, NUMBERS)
        ).shape  # type: ignore[union-attr]
    drawn = np.zeros(size, kind)
    spread = [
        p if isinstance(p, NUMBERS) else np.broadcast_to(np.asarray(p), drawn.shape).flatten()
        for p in parameters
    ]
    flat = drawn.reshape(-1)
    _require(len(flat) > 0)
    for index in range(len(flat)):
        flat[index] = draw(rng, *[p if isinstance(p, NUMBERS) else p[index] for p in spread])
    return drawn


def _is_not_negative(x: Any) -> Any:
    """NumPy refuses −0.0 too."""
    return math.copysign(1.0, x) > 0 and x >= 0


def _random(rng: Any) -> Any:
    return inline("next_real(bit_generator({}))", "float64", rng.address)


def _uniform(rng: Any, low: Any, high: Any) -> Any:
    span = float(high) - float(low)
    _require(_is_not_negative(span) and math.isfinite(span))
    return float(low) + span * _random(rng)


def _below(rng: Any, low: Any, high: Any) -> Any:
    _require(low < high)
    template = "whole_random_bounded_uint64((bit_generator({}), {}, {}, 0, 0))"
    return inline(template, "int64", rng.address, int(low), int(high) - 1 - int(low))


def _poisson(rng: Any, lam: Any) -> Any:
    """A small mean is drawn as NumPy draws it, but with `exp` computed in advance where it can be."""
    lam = float(lam)
    _require(0 <= lam <= LARGEST_MEAN)
    if not (is_known(lam) and 0 < lam < 10):
        return inline("whole_random_poisson((bit_generator({}), {}))", "int64", rng.address, lam)
    count, product, least = 0, _random(rng), math.exp(-lam)
    while product > least:
        count, product = inline("{} + 1", "int64", count), product * _random(rng)
    return count


def _binomial(rng: Any, n: Any, p: Any) -> Any:
    n, p = operator.index(n), float(p)
    _require(n >= 0 and 0 <= p <= 1)
    return inline("whole_random_binomial((bit_generator({}), {}, {}, scratch()))", "int64", rng.address, p, n)


class Rng:
    def __init__(self, address: Any) -> None:
        self.address = address

    standard_normal = _distribution("standard_normal", "", lambda: True)
    standard_exponential = _distribution("standard_exponential", "", lambda: True)
    standard_cauchy = _distribution("standard_cauchy", "", lambda: True)
    standard_gamma = _distribution("standard_gamma", "shape", _is_not_negative)
    standard_t = _distribution("standard_t", "df", lambda df: df > 0)
    normal = _distribution("normal", "loc=0 scale=1", lambda loc, scale: _is_not_negative(scale))
    lognormal = _distribution("lognormal", "mean=0 sigma=1", lambda mean, sigma: _is_not_negative(sigma))
    laplace = _distribution("laplace", "loc=0 scale=1", lambda loc, scale: _is_not_negative(scale))
    logistic = _distribution("logistic", "loc=0 scale=1", lambda loc, scale: _is_not_negative(scale))
    gumbel = _distribution("gumbel", "loc=0 scale=1", lambda loc, scale: _is_not_negative(scale))
    vonmises = _distribution("vonmises", "mu kappa", lambda mu, kappa: _is_not_negative(kappa))
    exponential = _distribution("exponential", "scale=1", _is_not_negative)
    rayleigh = _distribution("rayleigh", "scale=1", _is_not_negative)
    weibull = _distribution("weibull", "a", _is_not_negative)
    pareto = _distribution("pareto", "a", lambda a: a > 0)
    power = _distribution("power", "a", lambda a: a > 0)
    chisquare = _distribution("chisquare", "df", lambda df: df > 0)
    gamma = _distribution(
        "gamma", "shape scale=1", lambda shape, scale: _is_not_negative(shape) and _is_not_negative(scale)
    )
    beta = _distribution("beta", "a b", lambda a, b: a > 0 and b > 0)
    f = _distribution("f", "dfnum dfden", lambda a, b: a > 0 and b > 0)
    wald = _distribution("wald", "mean scale", lambda mean, scale: mean > 0 and scale > 0)
    triangular = _distribution("triangular", "left mode right", lambda a, b, c: a <= b <= c and a < c)
    noncentral_chisquare = _distribution(
        "noncentral_chisquare", "df nonc", lambda df, c: df > 0 and _is_not_negative(c)
    )
    noncentral_f = _distribution(
        "noncentral_f", "dfnum dfden nonc", lambda a, b, c: a > 0 and b > 0 and _is_not_negative(c)
    )
    geometric = _distribution("geometric", "p", lambda p: 0 < p <= 1, "int64")
    logseries = _distribution("logseries", "p", lambda p: 0 <= p < 1, "int64")
    zipf = _distribution("zipf", "a", lambda a: a > 1, "int64")
    negative_binomial = _distribution(
        "negative_binomial",
        "n p",
        lambda n, p: n > 0 and 0 < p <= 1 and (n + 10 * math.sqrt(n)) / p < LARGEST_MEAN,
        "int64",
    )

    def random(self, size: Any = None) -> Any:
        return _sampled(self, _random, "float64", size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return _sampled(self, _uniform, "float64", size, low, high)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return _sampled(self, _poisson, "int64", size, lam)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return _sampled(self, _binomial, "int64", size, n, p)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: Any = False
    ) -> Any:
        if np.dtype(dtype) != np.int64:
            unsupported("rng.integers compiles only for int64; convert its result")
        low, high = (0, low) if high is None else (low, high)
        low, high = (
            (int(low) if isinstance(low, NUMBERS) else low),
            (int(high) if isinstance(high, NUMBERS) else np.asarray(high)),
        )
        drawn = _sampled(self, _below, "int64", size, low, high + 1 if endpoint else high)
        return np.int64(drawn) if isinstance(drawn, int) and dtype is not int else drawn

    def shuffle(self, x: Any) -> None:
        for last in range(len(x) - 1, 0, -1):
            other = inline("whole_random_interval((bit_generator({}), {}))", "int64", self.address, last)
            x[last], x[other] = x[other].copy() if isinstance(x[other], np.ndarray) else x[other], x[last]

    def permutation(self, x: Any) -> Any:
        self.shuffle(order := np.arange(x) if isinstance(x, NUMBERS) else np.array(x))  # type: ignore[arg-type]
        return order

    def choice(self, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        count = operator.index(a) if isinstance(a, NUMBERS) else len(a)  # type: ignore[arg-type]
        _require(count > 0)
        if not replace:
            if p is not None or size is None:
                unsupported("rng.choice without replacement compiles only with size, and without p")
            index = self._distinct(count, operator.index(size))
        elif p is None:
            index = _sampled(self, _below, "int64", size, 0, count)
        else:
            _require(len(p) == count)
            index = _sampled(self, lambda rng: _weighted(rng, p), "int64", size)
        if isinstance(a, NUMBERS):
            return index
        return _as_item(a, index) if size is None else np.asarray(a)[index]

    def _distinct(self, count: Any, size: Any) -> Any:
        """Floyd's algorithm and then a shuffle, which is NumPy's way for all but large samples."""
        _require(0 < size <= count and (count <= 10_000 or size <= count // 50))
        chosen = np.full(size, -1)
        for place in range(len(chosen)):
            drawn = _below(self, 0, count - size + place + 1)
            chosen[place] = count - size + place if drawn in chosen else drawn
        for last in range(len(chosen) - 1, 0, -1):
            other = _below(self, 0, last + 1)
            chosen[last], chosen[other] = chosen[other], chosen[last]
        return chosen


def _weighted(rng: Any, p: Any) -> Any:
    total = 0.0
    for probability in p:
        _require(probability >= 0)
        total += float(probability)
    _require(abs(total - 1) < 1.4e-8)
    drawn, so_far, index = _random(rng), 0.0, 0
    for probability in p:
        so_far += float(probability)
        index = inline("{} + np.int64({})", "int64", index, so_far / total <= drawn)
    return index


def _as_item(items: Any, index: Any) -> Any:
    """`np.asarray(items)[index]`, without the array where the items are constants."""
    if isinstance(items, (range, Range)):
        return np.int64(items[index])
    return constant_array(items)[index]


@Primitive
def constant_array(machine: Machine, items: Any) -> Any:
    split_choices([items])
    listed = items_of(items)
    if listed is None or not is_constant(*listed):
        return machine.call(np.asarray, items)
    array = np.array(listed)
    return array if array.dtype.kind in "biuf" else tuple(array)
