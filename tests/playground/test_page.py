"""The page, in Chromium."""

import os
import re
import signal
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import numpy as np
import pytest
from playground.tabs import PATIENCE
from playwright.sync_api import expect

import tdlab
from tdlab.agents.agent import make_agent
from tdlab.agents.stepping import step_by_step
from tdlab.engine.budget import Budget
from tdlab.views.terminal import equations


def test_a_steps_numbers_are_the_librarys(page):
    page.locator("#alpha").fill("0.7")
    page.press("Episode")
    expect(page.button("Run")).to_be_visible()
    page.press("Step")
    for side, algo in enumerate(["sarsa", "q-learning"]):
        agent = make_agent(algo, "cliff", alpha=0.7, seed=0)
        agent.learn(episodes=1)
        [step] = step_by_step(agent, Budget("steps", 1))
        shown = [page.part(name, side).text_content() for name in (".transition", ".update")]
        assert "\n".join(shown) == "\n".join(equations.lines(agent, step))
        expect(page.part(".counts", side)).to_have_text(f"1 episode · {agent.steps:,} steps")
        expect(page.part(".choice", side)).to_have_text(re.compile("A was (greedy|exploratory)"))
        assert np.array_equal(tdlab.load(page.download("Download agent", side)).q, agent.q)


def test_painting_a_wall_changes_the_path_while_they_learn(page):
    page.locator("#speed").fill("9")
    page.press("Run")
    expect(page.part(".readout", 1)).to_contain_text("The greedy path takes 13 steps")
    page.get_by_label("Wall").check()
    page.part("canvas").drag_to(
        page.part("canvas"), source_position=page.cell(2, 5), target_position=page.cell(1, 5)
    )
    page.mouse.move(0, 0)
    expect(page.part(".readout", 1)).to_contain_text("The greedy path takes 17 steps")
    page.press("Pause")
    assert tomllib.loads(page.download("Download maze").read_text())["map"].split() == [
        "." * 12,
        ".....#......",
        ".....#......",
        "SCCCCCCCCCCG",
    ]


def test_two_tabs_are_independent(open_page, url):
    first, second = open_page(url), open_page(url)
    first.press("Windy")
    first.press("Step")
    first.press("Step")
    second.press("Step")
    expect(first.part(".counts")).to_have_text("0 episodes · 2 steps")
    expect(second.part(".counts")).to_have_text("0 episodes · 1 step")
    expect(second.locator("#command")).to_contain_text("compare cliff")


def test_the_keyboard_is_enough(page):
    page.keyboard.press("s")
    expect(page.part(".counts")).to_contain_text("1 step")
    page.get_by_label("Off").focus()
    for key in ["ArrowRight", "ArrowRight", "Tab", "Tab", "Tab", "ArrowDown", "ArrowRight", "Enter"]:
        page.keyboard.press(key)
    expect(page.part(".readout", 1)).to_have_text("(1,1) trap: up 0, down 0, left 0, right 0")
    page.keyboard.press(" ")
    expect(page.button("Pause")).to_be_visible()


def test_a_phone_in_the_dark_fits_and_paints_by_touch(open_page, url):
    page = open_page(url, viewport={"width": 360, "height": 700}, has_touch=True, color_scheme="dark")
    page.get_by_label("Goal", exact=True).tap()
    page.part("canvas").tap(position=page.cell(0, 3))
    expect(page.part(".readout")).to_have_text("(0,3) goal")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    dark = page.part("canvas").screenshot()
    page.button("Switch between light and dark").tap()
    assert page.part("canvas").screenshot() != dark


def test_overlays_show_visits_and_errors(page):
    page.press("Step")
    page.get_by_label("Visits").check()
    page.part("canvas").hover(position=page.cell(3, 0))
    expect(page.part(".readout")).to_have_text("(3,0) start: 1 visit")
    page.get_by_label("Error").check()
    page.part("canvas").hover(position=page.cell(2, 11))
    expect(page.part(".readout", 1)).to_have_text("(2,11) floor: up 3, down 1, left 3, right 2")


@pytest.mark.slow
def test_a_thousand_seeds_give_the_verdict_of_the_copied_command(open_page, url, command):
    page = open_page(url, permissions=["clipboard-read", "clipboard-write"])
    page.press("Treasure")
    page.press("Run 1,000 seeds")
    page.press("Copy command")
    expect(page.locator("#notice")).to_have_text("Copied.")
    result = command(page.evaluate("navigator.clipboard.readText()").removeprefix("tdlab"), "--json").json
    gap, low, high = (result["differences"][0][name] for name in ("value", "low", "high"))
    expect(page.locator("#verdict")).to_have_text(
        f"Yes. While learning, Q-learning earns {gap:.4g} more per episode than SARSA "
        f"(95% interval {low:.4g} to {high:.4g})."
    )


@pytest.mark.slow
def test_files_and_their_faults_are_shown_as_text(page):
    page.upload("mine.toml", b'name = "<b>mine</b>"\nmap = ["S..", "..G"]')
    expect(page.locator("#look-for")).to_contain_text("<b>mine</b>")
    page.upload("<u>week 3.txt", b"S.G")
    expect(page.locator("#look-for")).to_contain_text("<u>week 3.txt")
    page.upload("startless.txt", b"..G")
    expect(page.locator("#notice")).to_contain_text("startless.txt: the map has no start")
    page.upload("<i>huge.txt", b"." * 300_000)
    expect(page.locator("#notice")).to_contain_text("<i>huge.txt is larger than")
    page.get_by_label("Goal reward").fill("1e30")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("the goal reward must be from")
    expect(page.get_by_label("Goal reward")).to_have_value("100")


@pytest.mark.slow
def test_only_the_tab_that_compiles_says_so(open_page, url, monkeypatch):
    before = set(threading.enumerate())
    first = open_page(url)
    its_threads = set(threading.enumerate()) - before
    second = open_page(url)
    monkeypatch.setattr("tdlab.playground.server.waits_for_compiler", its_threads.__contains__)
    expect(first.locator("#compiling")).to_be_visible()
    second.press("Step")
    expect(second.locator("#compiling")).to_be_hidden()


@pytest.mark.slow
def test_it_works_from_an_installed_wheel(open_page, tmp_path):
    def python(*words, **options):
        subprocess.run([sys.executable, "-m", *words], check=True, capture_output=True, **options)

    python("hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=Path(__file__).parents[2])
    [wheel], site = tmp_path.glob("*.whl"), tmp_path / "site"
    python("pip", "install", "--no-deps", "--no-index", "--no-compile", "--target", site, wheel)
    (site / "tdlab/playground/static/mark.txt").write_text("from the wheel")
    line = [sys.executable, site / "bin/tdlab", "play", "windy", "--no-browser", "--port", "0"]
    env = os.environ | {"PYTHONPATH": str(site)}
    with subprocess.Popen(line, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            page = open_page(url)
            assert page.evaluate("fetch('mark.txt').then((reply) => reply.text())") == "from the wheel"
            page.press("Step")
            expect(page.part(".transition")).to_contain_text("S=(3,0)")
            server.send_signal(signal.SIGINT)
            assert server.wait(PATIENCE) == 0
            expect(page.locator("#disconnected")).to_be_visible()
        finally:
            server.kill()
