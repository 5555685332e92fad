"""How agents and comparisons display in a notebook. This starts no learning or evaluating."""

from tdlab.agents.agent import Agent
from tdlab.base.markup import Html, joined, tag
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.text import scope
from tdlab.offline.agent import FittedAgent
from tdlab.views.html import tables


def body(source: Agent | Comparison) -> Html:
    if isinstance(source, Comparison):
        parts = map(source.of, source.envs)
        sections = (joined(tag("p", scope(part)), tables.measures_table(part)) for part in parts)
        return joined(tag("p", tag("b", source.finding)), *sections)
    if isinstance(source, FittedAgent):
        return joined(tag("p", tag("b", repr(source).partition("\n")[0])), source.summary._html())
    return tables.about_agent(source)
