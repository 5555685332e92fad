"""Colour for the text that results print as."""

from rich.console import Console
from rich.text import Text

STYLES = {
    r"###": "grey42 on grey42",
    r"[⇑⇓⇐⇒⇖⇗⇙⇘]": "bold cyan",
    r"(?<= )G(?= )": "bold green",
    r"X(?=[^\w ])|(?<= )[HC](?= )": "bold red",
    r"\[-?\d[^\]]*\]": "dim",
}


def show(text: str) -> None:
    """Print a result. Names in it stay text: they are not read as markup."""
    console = Console()
    if not console.is_terminal:
        print(text)
        return
    styled = Text(text)
    for pattern, style in STYLES.items():
        styled.highlight_regex(pattern, style)
    console.print(styled, soft_wrap=True)
