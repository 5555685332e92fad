"""Each kind of result as HTML, for a notebook's cell and for the report."""

from typing import Any

from tdlab.agents.agent import Agent
from tdlab.base.markup import Html, joined, paragraphs, table, tag
from tdlab.dp.solver import Solution
from tdlab.evaluation.result import Evaluation
from tdlab.experiments.results import conclusion
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.text import arms_shown, remarks_on, shared_settings, table_cells
from tdlab.offline.summary import FitSummary
from tdlab.spaces.by_label import named

MOST_STATES = 12


def verdict(result: Evaluation | FitSummary) -> Html:
    """The rows that it prints, whose two columns are set apart by spaces, and its remarks."""
    lines = [line.strip() for line in str(result).splitlines() if line not in result.notes]
    rows = [line.split("  ", maxsplit=1) for line in lines[isinstance(result, FitSummary) :] if "  " in line]
    return joined(table((name, text.strip()) for name, text in rows), paragraphs(result.notes))


def about_agent(agent: Agent) -> Html:
    learned = f"{agent.steps:,} steps, {agent.episodes:,} episodes"
    env = f"{agent.task.name} ({agent.task.how})"
    rows = {"Env": env, "Algorithm": agent.algo, "Settings": agent.settings, "Learned from": learned}
    return table([*rows.items(), ("Seed", agent.seed)])


def measures_table(result: Comparison) -> Html:
    """Of one env: the table and the remarks that the terminal shows, without the finding."""
    shown, found = arms_shown(result), conclusion.of(result)
    head, *cells = table_cells(result, shown)
    rows = [[name, *map(_figure, figures)] for name, *figures in cells]
    remarks = [remark for remark in remarks_on(result, shown) if remark not in found]
    remarks += [f"With {settings}." for settings in shared_settings(result) if settings]
    return joined(table(rows, head), paragraphs(remarks, class_="quiet"))


def _figure(cell: str) -> Html:
    """Its interval is quieter, and goes below it where the table is short of room."""
    value, bracket, interval = cell.partition("[")
    return joined(tag("span", value.strip()), " ", tag("span", bracket, interval, class_="quiet"))


def solution(best: Solution) -> Html:
    rows, more = best.rows(MOST_STATES)
    remarks = [f"{more:,} more states are in values and policy."] if more else []
    if best.model.grid is None and (terminal := best.terminal):
        remarks.append(f"Terminal states: {named(terminal, MOST_STATES)}.")
    if best.assumed:
        remarks.append(best.assumed)
    return joined(
        tag("p", tag("b", "Solution" if best.exact else "Solution (estimate)"), f": {best.facts()}"),
        table(
            [(state, action, f"{value:.6g}") for state, action, value in rows],
            ("State", "Best action", "Value"),
        ),
        paragraphs(remarks, class_="quiet"),
    )


def headline(result: Any) -> Html:
    """From a `repr` of the form <Name: facts>."""
    name, _, facts = repr(result).strip("<>").partition(": ")
    return tag("p", tag("b", name), f": {facts}")
