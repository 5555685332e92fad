"""Reading the legal actions that the user's own loop passes."""

from typing import Any

import numpy as np

from tdlab.kernel.values.masks import packed
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import legal_mask


def contains(sets: bytes, action: int) -> bool:
    """Whether the action's bit is set."""
    return bool(sets[action // 8] >> action % 8 & 1)


class LegalSets:
    """Converts `legal=` to a byte per group of actions, and caches the result."""

    def __init__(self, actions: Space) -> None:
        self._actions, self.all = actions, packed(np.ones(actions.count, bool)).tobytes()
        self._seen: dict[Any, bytes] = {}

    def of(self, legal: Any) -> bytes:
        if legal is None:
            return self.all
        if not (isinstance(legal, list | tuple | range | np.ndarray) and len(legal)):
            return self._read(legal)
        # True equals 1, so the kind of the items is part of the key.
        key = (legal.dtype, legal.tobytes()) if isinstance(legal, np.ndarray) else (type(legal[0]), *legal)
        try:
            return self._seen[key]
        except KeyError:
            if len(self._seen) > 10**5:
                self._seen.clear()
            return self._seen.setdefault(key, self._read(legal))
        except TypeError:  # labels such as lists
            return self._read(legal)

    def _read(self, legal: Any) -> bytes:
        mask = legal_mask(legal, self._actions)
        if not mask.any():
            raise ValueError(
                "there is no legal action; if the episode is over, pass terminated=True to observe"
            )
        return packed(mask).tobytes()
