"""Building HTML. Every string that was not built here is escaped, so users' text never becomes markup."""

import base64
import html
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STYLE = """
.tdlab .wide { overflow-x: auto; margin: 0.8em 0 }
.tdlab table { border-collapse: collapse; font-variant-numeric: tabular-nums; table-layout: auto; margin: 0 }
.tdlab th, .tdlab td { padding: 0.3em 0.7em; text-align: left; border-bottom: 1px solid #8884 }
.tdlab th { font-weight: 600 }
.tdlab tbody th { white-space: nowrap }
.tdlab thead th { border-bottom: 2px solid #8888; vertical-align: bottom }
.tdlab td span { white-space: nowrap }
.tdlab img { max-width: 100%; background: white }
.tdlab .quiet { opacity: 0.72; font-size: 0.9em }
"""


class Html(str):
    """Markup, as opposed to text."""


def joined(*children: Any) -> Html:
    return Html("".join(child if isinstance(child, Html) else html.escape(str(child)) for child in children))


def tag(name: str, /, *children: Any, **attributes: str) -> Html:
    """An element with escaped children and attributes. Write `class_` for `class`."""
    listed = "".join(f' {key.rstrip("_")}="{html.escape(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{listed}>" + ("" if name in ("img", "meta") else f"{joined(*children)}</{name}>"))


def paragraphs(lines: Iterable[str], **attributes: str) -> Html:
    return joined(*(tag("p", line, **attributes) for line in lines))


def table(rows: Iterable[Sequence[Any]], head: Sequence[Any] = ()) -> Html:
    """A table in which the first cell of each row is that row's heading."""
    top = tag("thead", tag("tr", *(tag("th", cell) for cell in head))) if head else ""
    body = (tag("tr", tag("th", name), *(tag("td", cell) for cell in cells)) for name, *cells in rows)
    return tag("div", tag("table", top, tag("tbody", *body)), class_="wide")


def image(figure: "Figure", description: str) -> Html:
    """The figure as an embedded SVG. Its labels stay text, since the browser has more fonts."""
    import matplotlib

    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "tdlab"}):
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return tag(
        "img", src=f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}", alt=description
    )
