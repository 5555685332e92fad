"""A second module of the user's, which reads a file as it is imported."""

from pathlib import Path

PRICE = float(Path(__file__).with_name("price.txt").read_text())


def profit(sold, ordered):
    return PRICE * sold - 2.0 * ordered
