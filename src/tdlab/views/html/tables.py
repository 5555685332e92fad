"""Agents and comparisons as HTML tables, for a notebook and for the report."""

from tdlab.agents.agent import Agent
from tdlab.base.markup import Html, joined, paragraphs, table, tag
from tdlab.experiments.results import conclusion
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.text import arms_shown, remarks_on, shared_settings, table_cells


def about_agent(agent: Agent) -> Html:
    learned = f"{agent.steps:,} steps, {agent.episodes:,} episodes"
    env = f"{agent.task.name} ({agent.task.how})"
    rows = {"Env": env, "Algorithm": agent.algo, "Settings": agent.settings, "Learned from": learned}
    return table([*rows.items(), ("Seed", agent.seed)])


def measures_table(result: Comparison) -> Html:
    """One env's table and remarks as the terminal shows them, but without the finding."""
    shown, found = arms_shown(result), conclusion.of(result)
    head, *cells = table_cells(result, shown)
    rows = [[name, *map(_cell, means)] for name, *means in cells]
    remarks = [remark for remark in remarks_on(result, shown) if remark not in found]
    remarks += [f"With {settings}." for settings in shared_settings(result) if settings]
    return joined(table(rows, head), paragraphs(remarks, class_="quiet"))


def _cell(cell: str) -> Html:
    """A mean and its interval. The interval is paler, and wraps below the mean in a narrow table."""
    value, bracket, interval = cell.partition("[")
    return joined(tag("span", value.strip()), " ", tag("span", bracket, interval, class_="quiet"))
