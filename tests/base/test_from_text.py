"""Reading values from typed text."""

import pytest

from tdlab.base import from_text


@pytest.mark.parametrize(
    ("read", "text", "value"),
    [
        (from_text.number, " 2,500 ", 2500),
        (from_text.number, "50k", 50_000),
        (from_text.number, "-1e-3", -0.001),
        (from_text.numbers, "[0, 1 2]", [0, 1, 2]),
        (from_text.numbers, "1,200", [1, 200]),
        (from_text.numbers, "()", []),
        (from_text.truth, " No", False),
        (from_text.sweep, "10,000", []),
        (from_text.sweep, "0.1, 0.5,", ["0.1", "0.5"]),
        (from_text.pair, "max-steps = a=b", ("max_steps", "a=b")),
    ],
)
def test_text_is_read(read, text, value):
    assert read("x", text) == value


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (from_text.number, "1,5", "must be a number"),
        (from_text.numbers, "1,,2", "must be a number"),
        (from_text.truth, "maybe", "true or false"),
        (from_text.sweep, "100,200", "one number or a list"),
        (from_text.pair, "=1", "key=value"),
    ],
)
def test_unclear_text_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read("x", text)
