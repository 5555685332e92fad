"""How agents, histories and comparisons display in a notebook. This starts no learning or evaluating."""

from typing import Any

from tdlab.agents.agent import Agent
from tdlab.base import markup
from tdlab.base.markup import Html, joined, tag
from tdlab.dp.solver import Solution
from tdlab.engine.history import History
from tdlab.evaluation.result import Evaluation
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.text import scope
from tdlab.offline.agent import FittedAgent
from tdlab.views.html import tables as displays


def html(result: Any) -> str:
    """For `_repr_html_`."""
    return str(tag("div", tag("style", Html(markup.STYLE)), body(result), class_="tdlab"))


def body(result: Any) -> Html:
    match result:
        case Comparison():
            parts = map(result.of, result.envs)
            tables = (joined(tag("p", scope(part)), displays.measures_table(part)) for part in parts)
            return joined(tag("p", tag("b", result.finding)), *tables)
        case FittedAgent():
            return joined(
                tag("p", tag("b", repr(result).partition("\n")[0])), displays.verdict(result.summary)
            )
        case Agent():
            return displays.about_agent(result)
        case Evaluation():
            return displays.verdict(result)
        case Solution():
            return displays.solution(result)
        case History():
            return joined(displays.headline(result), _curve(result) if len(result) > 1 else "")
    return tag("pre", repr(result))


def _curve(history: History) -> Html:
    from tdlab.views.plots import curves, figures

    panel = curves.of_history(history, metric=curves.history_metric(history))._replace(size=(6, 3.2))
    return markup.image(figures.drawn([panel]), "Learning curve")
