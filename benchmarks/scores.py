"""Printing each figure beside its baseline, and ranking the gaps to their targets."""

import statistics

_margins = []
"""For each figure with a target: how far it is on the right side of it, as a factor, and what it is."""


class Section:
    """Figures that share a target: a ratio that should be `at_least` or `at_most` so much."""

    def __init__(self, title, *, at_least=None, at_most=None, target="none"):
        self.title, self.at_least, self.at_most, self.ratios = title, at_least, at_most, []
        target = f"at least {at_least}×" if at_least else f"at most {at_most}×" if at_most else target
        print(f"\n{title} (target: {target})", flush=True)

    def rates(self, name, ours, theirs):
        self._ratio(name, ours / theirs, f"{ours / 1e6:9.2f}M/s against {theirs / 1e6:8.3f}M/s")

    def times(self, name, ours, theirs):
        self._ratio(name, ours / theirs, f"{ours:10.3f} s against {theirs:9.3f} s")

    def line(self, text):
        print(f"  {text}", flush=True)

    def overall(self):
        self.line(f"{'geometric mean':<81}{statistics.geometric_mean(self.ratios):8.2f}×")

    def _ratio(self, name, ratio, figures):
        self.line(f"{name:<48}{figures} {ratio:8.2f}×")
        self.ratios.append(ratio)
        if self.at_least or self.at_most:
            margin = ratio / self.at_least if self.at_least else self.at_most / ratio
            _margins.append((margin, f"{self.title}: {name}"))


def rank_gaps():
    gaps = sorted(entry for entry in _margins if entry[0] < 1)
    print(
        f"\n{len(gaps)} of {len(_margins)} figures are short of their target"
        + ", the worst first" * bool(gaps)
    )
    for margin, name in gaps:
        print(f"  {margin:4.0%} of it  {name}")
