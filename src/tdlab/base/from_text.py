"""Reading values from text, as typed on the command line or in a file. `name` is for the error message."""

import ast
import csv
import re
from typing import Any

TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def number(name: str, text: str) -> float:
    """A number, also in forms such as 1e6, 10M, 50k, 1_000 and 2,500. Digits alone give an int."""
    plain = text.strip()
    if has_thousands(plain):
        plain = plain.replace(",", "")
    plain = re.sub("[kK]$", "e3", re.sub("M$", "e6", plain))
    try:
        return int(plain) if plain.isdigit() else float(plain)
    except ValueError:
        raise ValueError(f"{name} must be a number, not {text!r}") from None


def has_thousands(text: str) -> bool:
    """Whether the text looks like a number with thousands separators, such as 2,500."""
    return re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text) is not None


def numbers(name: str, text: str) -> list[float]:
    """Numbers separated by commas or spaces, with or without brackets around them."""
    items = re.split(r"\s*,\s*|\s+", text.strip().strip("[]()").strip().removesuffix(","))
    return [] if items == [""] else [number(f"each item of {name}", item) for item in items]


def truth(name: str, text: str) -> bool:
    if (word := text.strip().lower()) not in TRUTHS:
        raise ValueError(f"{name} must be true or false (or yes, no, on, off), not {text!r}")
    return TRUTHS[word]


def number_or_truth(name: str, text: str) -> float:
    return truth(name, text) if text.strip().lower() in TRUTHS else number(name, text)


def literal(text: str) -> Any:
    """A Python literal, with true, false and none in any case. Any other text is returned as it is."""
    try:
        return ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
    except (ValueError, SyntaxError):
        return text


def words(text: str) -> list[str]:
    """The items between commas. A comma between double quotes is part of its item."""
    return [word.strip() for word in next(csv.reader([text], skipinitialspace=True), [])]


def sweep(name: str, text: str) -> list[str]:
    """The values between commas, or an empty list if the text is a single value such as 0.1 or 10,000."""
    if has_thousands(text) and ",0" not in text:
        as_one = text.replace(",", "")
        raise ValueError(f"{name} {text} could be one number or a list; type {as_one}, or {text}, for a list")
    return [] if "," not in text or has_thousands(text) else [word for word in words(text) if word]


def pair(name: str, text: str) -> tuple[str, str]:
    """The two sides of key=value. Hyphens in the key become underscores."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise ValueError(f"{name} must look like key=value, not {text!r}")
    return key.replace("-", "_"), value
