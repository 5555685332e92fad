import base64
import shlex
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup

import tdlab
from tdlab.views.html import repeat
from tdlab.views.html.report import report

NAME = "<b>R&D</b> at $5 or $6"


def read(path):
    return BeautifulSoup(Path(path).read_text(encoding="utf-8"), "html.parser")


def shown(result):
    return BeautifulSoup(result._repr_html_(), "html.parser")


def rows(page):
    return {row.th.text: [cell.text for cell in row("td")] for row in page("tr")}


def picture(image):
    return base64.b64decode(image["src"].removeprefix("data:image/svg+xml;base64,")).decode()


@pytest.fixture(scope="module")
def result():
    rule = {NAME: lambda state: 0}
    return tdlab.compare("treasure", "sarsa", seeds=10, episodes=30, baselines=rule, progress=False)


@pytest.fixture(scope="module")
def page(result, tmp_path_factory):
    report(result, path := tmp_path_factory.mktemp("report") / "page.html")
    return read(path)


@pytest.fixture
def agent():
    agent = tdlab.QLearning("cliff", alpha=0.5, seed=4)
    agent.learn(episodes=300)
    return agent


def test_the_finding_comes_first_then_figures_tables_and_the_command(result, page):
    order = [part.name for part in page.body(["p", "figure", "table", "pre"])]
    assert list(dict.fromkeys(order)) == ["p", "figure", "table", "pre"]
    assert (page.p.text, page.pre.text) == (result.finding, result.command)
    figure = float(rows(page)["Return while learning"][1].partition("[")[0])
    assert figure == pytest.approx(result["sarsa"].returns.mean(), abs=0.5)


def test_the_page_needs_nothing_else(page):
    assert not page(["script", "link", "a"])
    assert [image["src"][:5] for image in page(src=True)] == ["data:", "data:"]


def test_names_stay_text(result, page):
    for html in (page, shown(result)):
        assert NAME in [cell.text for cell in html("th")]
        assert "R&D" not in [bold.text for bold in html("b")]
    assert "&lt;b&gt;R&amp;D&lt;/b&gt; at $5 or $6</text>" in picture(page.img)


def test_an_agents_page_has_a_command_that_trains_the_same_agent(agent, command):
    agent.save("walker.npz")
    assert command("report walker.npz").out == "Wrote walker.html\n"
    page = read("walker.html")
    assert "is optimal, with a value from the start of -13" in page.p.text
    assert len(page("figure")) == 3
    assert command("", *shlex.split(page.pre.text)[1:], "--save", "again.npz").status == 0
    np.testing.assert_array_equal(tdlab.load("again.npz").q, agent.q)


def test_a_changed_env_is_not_passed_off_as_the_built_in_one():
    agent = tdlab.QLearning("treasure", seed=1, env_args={"step_reward": -2})
    agent.learn(steps=500)
    again = eval(repeat.command(agent), {"tdlab": tdlab})
    np.testing.assert_array_equal(again.q, agent.q)


def test_an_experiments_folder_is_reported_beside_it(command):
    assert (
        command("compare cliff --algo sarsa --alpha 0.1,0.5 --seeds 4 --episodes 20 --out runs").status == 0
    )
    assert command("report runs/").status == 0
    page = read("runs.html")
    assert page.pre.text.startswith("tdlab compare cliff")
    assert ">alpha</text>" in picture(page.img)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report walker.html", "would overwrite"),
        ("report walker.html other.npz", ".html"),
        ("report missing.npz", "missing.npz"),
    ],
)
def test_the_command_refuses_to_lose_anything(agent, command, line, message):
    agent.save("walker.html")
    ran = command(line)
    assert (ran.status, message in ran.err) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["walker.html"]
    assert tdlab.load("walker.html").steps == agent.steps


def test_an_agent_without_an_env_is_reported_unjudged(tmp_path):
    report(tdlab.Sarsa(actions=2), tmp_path / "page.html")
    assert "not evaluated" in read(tmp_path / "page.html").p.text


def test_results_display_in_a_notebook(agent):
    assert rows(shown(agent))["Seed"] == ["4"]
    assert rows(shown(agent.evaluate()))["Value from the start (γ=1)"] == ["-13; optimal -13: no gap"]
    assert rows(shown(tdlab.solve("cliff")))["0"][1] == "-14"
    history = shown(agent.history)
    assert "300 episodes" in history.p.text
    assert "Return per episode" in picture(history.img)
