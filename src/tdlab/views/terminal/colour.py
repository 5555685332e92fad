"""Colour for the text that results print as."""

import os
import sys

STYLES = {
    r"###": "grey42 on grey42",
    r"[⇑⇓⇐⇒⇖⇗⇙⇘]": "bold cyan",
    r"(?<= )G(?= )": "bold green",
    r"X(?=[^\w ])|(?<= )[HC](?= )": "bold red",
    r"\[-?\d[^\]]*\]": "dim",
}


def show(text: str) -> None:
    """Print a result. Names in it stay text: they are not read as markup."""
    if not (sys.stdout.isatty() or os.environ.keys() & {"FORCE_COLOR", "TTY_COMPATIBLE"}):
        print(text)  # Rich would print the same, and is slow to import
        return
    from rich.console import Console
    from rich.text import Text

    styled = Text(text)
    for pattern, style in STYLES.items():
        styled.highlight_regex(pattern, style)
    Console().print(styled, soft_wrap=True)
