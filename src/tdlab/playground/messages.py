"""The format of messages to and from the page: strict JSON objects, with arrays and files in base64."""

import base64
import json
import math
from typing import Any

import numpy as np

from tdlab.base.arrays import Array

LONGEST_MESSAGE = 2**18


def read(text: str | None) -> dict[str, Any]:
    if text is None:
        raise ValueError("a message must be text")
    if len(text) > LONGEST_MESSAGE:
        raise ValueError(f"the message is larger than the limit of {LONGEST_MESSAGE // 1024} KB")
    try:
        message = json.loads(text)
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise ValueError("a message must be a JSON object")
    return message


def write(kind: str, **fields: Any) -> str:
    return json.dumps({"type": kind, **fields}, allow_nan=False)


def finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


def content(data: bytes) -> str:
    return base64.b64encode(data).decode()


def floats(array: Array) -> str:
    """An array as base64 of float64. Nothing is rounded, so the page sees the same ties as the agent."""
    return content(np.ascontiguousarray(array, "<f8").tobytes())


def curve(episodes: Array, means: Array) -> dict[str, str]:
    return {"episodes": floats(episodes), "means": floats(means)}
