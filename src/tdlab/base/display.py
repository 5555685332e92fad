"""The base class of results that print in a terminal and display in a notebook."""

from tdlab.base import markup, streams
from tdlab.base.markup import Html, tag


class Displayed:
    """A subclass gives its text in `__repr__` and its HTML in `_html`. Neither may start any learning."""

    def _html(self) -> Html:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return str(tag("div", tag("style", Html(markup.STYLE)), self._html(), class_="tdlab"))

    def __str__(self) -> str:
        streams.spell_out_missing_symbols()  # standard output may have been replaced since the import
        return repr(self)
