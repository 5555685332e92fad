"""What the readers' properties share: odd values, slips in a file, and what makes an error clear."""

import contextlib
import dis
import os
import warnings

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st


def seeded(examples):
    """The same examples at every run. `TDLAB_EXAMPLES=50` tries fifty times as many."""
    return settings(
        max_examples=examples * int(os.environ.get("TDLAB_EXAMPLES", 1)),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )


@contextlib.contextmanager
def clear_errors(naming=""):
    """Lets pass a ValueError or TypeError that tdlab worded itself, but none that escapes from a library."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            yield
    except (ValueError, TypeError) as error:
        *_, last = _tracebacks(error.__traceback__)
        instruction = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]]
        is_ours = last.tb_frame.f_globals["__name__"].startswith("tdlab.") and instruction == "RAISE_VARARGS"
        if not is_ours or naming not in str(error):
            raise


def _tracebacks(link):
    while link:
        yield link
        link = link.tb_next


def one_of(*values):
    return st.sampled_from(values)


INTEGERS = st.integers(-2, 9) | one_of(255, 2**31 - 1, 2**31, 2**32, 2**62, 2**63 - 1, -(2**63), 2**64)
FLOATS = one_of(0.0, 0.1, 0.5, 1.0, -1.5, 5e-324, 1e308, -1e308, float("inf"), -float("inf"), float("nan"))
WORDS = one_of("", " ", "x", "1", "0,1", "true", "a=b", "é", "\0", "~x", "a:b", "/", "x" * 300)


def nested(leaves, keys):
    """Values, and lists and dicts of them."""
    return leaves | st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=2),
        max_leaves=4,
    )


@st.composite
def with_slips(draw, whole, pieces, most=3):
    """Text or bytes in which a few stretches are dropped, doubled, or replaced by one of the `pieces`."""
    for _ in range(draw(st.integers(0, most))):
        start = draw(st.integers(0, len(whole)))
        end = start + draw(one_of(0, 1, 1, 2, 8, len(whole)))
        whole = whole[:start] + draw(pieces | one_of(whole[:0], whole[start:end] * 2)) + whole[end:]
    return whole


@st.composite
def saved(draw, text):
    """The bytes of a file, which are now and then no text at all."""
    text = text.replace("\n", draw(one_of("\n", "\r\n", "\r")))
    data = text.encode(draw(one_of("utf-8", "utf-8-sig", "utf-16", "cp1252")), "replace")
    return draw(with_slips(data, st.binary(max_size=2), most=draw(one_of(0, 0, 0, 1))))
