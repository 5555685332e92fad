"""The page as a teacher uses it: no work is lost, what it says is true, and it can be read."""

import re
import shlex
import shutil
import tomllib

import pytest
from playwright.sync_api import expect

from tdlab.playground.server import Playground

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def test_painting_is_undone_by_strokes_and_outlives_the_presets(page):
    def walls():
        page.settle()
        return tomllib.loads(page.download("Download maze").read_text())["map"].count("#")

    page.paint("Wall", (0, 2), (0, 6))
    page.paint("Wall", (1, 2))
    page.press("Step")
    page.press("Cliff")
    assert walls() == 6
    page.keyboard.press("Control+z")
    assert walls() == 5
    expect(page.part(".counts")).to_contain_text("1 step")
    page.press("Windy")
    page.press("Undo")
    assert walls() == 5
    page.press("Undo")
    assert walls() == 0
    expect(page.button("Undo")).to_be_disabled()


def test_a_link_is_only_text_and_a_faulty_one_is_explained(open_page, url):
    page = open_page(url, "#map=S.G&name=<img src=x>&methods=sarsa,dyna-q")
    expect(page.locator("#look-for")).to_contain_text("<img src=x>")
    expect(page.locator("#command")).to_contain_text("tdlab compare img-src-x-")
    page.evaluate("location.hash = 'map=S.G&alpha=7&methods=sarsa,sarsa'")
    expect(page.locator("#notice")).to_contain_text("this link cannot be opened: α must be from 0 to 1")
    expect(page.part("select", 1)).to_have_value("dyna-q")


def test_a_walled_in_goal_is_named(page):
    page.paint("Wall", (2, 11))
    expect(page.locator("#obstacle")).to_contain_text("The goal is out of reach")
    page.press("Episode")
    expect(page.locator("#notice")).to_contain_text("no episode can end")
    page.press("Undo")
    expect(page.locator("#obstacle")).to_be_hidden()
    assert page.locator("#notice").is_hidden()


@pytest.mark.slow
def test_a_long_episode_shows_its_result_and_the_boards_number(page):
    page.press("Treasure")
    page.part("select").select_option("monte-carlo")
    page.part("select", 1).select_option("double-q-learning")
    page.press("Episode")
    expect(page.part(".update")).to_contain_text("Later visits in the episode update this pair again")
    expect(page.part(".update", 1)).to_contain_text("The board shows the mean of both halves")
    page.press("Windy")
    page.press("Episode")
    expect(page.part(".readout")).to_contain_text(re.compile(r"The episode ended after [\d,]{3,} steps"))


@pytest.mark.slow
def test_the_settings_reach_their_ends_and_the_chart_keeps_to_the_truth(page):
    page.locator("#alpha").press("Home")
    page.press("Step")
    expect(page.part(".update")).to_contain_text(re.compile(r"= 0 \+ 0 × .* = 0$"))
    page.locator("#gamma").press("Home")
    expect(page.locator("#optimum-note")).to_contain_text("No optimum is marked")
    page.get_by_label("Step reward").fill("")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text("the step reward needs a number")
    smooth = "async (values) => [...(await import('./chart.js')).smoothed(Float64Array.from(values))]"
    assert page.evaluate(smooth, [1] * 50 + [9] * 50)[:50] == [1] * 50


def test_a_stopped_server_turns_the_controls_off_and_the_maze_still_downloads(open_page, cliff):
    with Playground(cliff).in_background() as url:
        page = open_page(url, permissions=["clipboard-write"])
        page.paint("Wall", (0, 0))
        page.press("Run")
    expect(page.button("Run")).to_be_disabled()
    expect(page.locator("#alpha")).to_be_disabled()
    page.press("Copy command")
    expect(page.locator("#notice")).to_contain_text("Copied")
    expect(page.locator("#disconnected")).to_be_visible()
    assert tomllib.loads(page.download("Download maze").read_text())["map"].startswith("#.")


@pytest.mark.slow
def test_the_command_of_a_painted_maze_gives_the_pages_table_and_verdict(page, command):
    page.press("Dyna maze")
    page.paint("Wall", (5, 8), width=9)
    page.press("Run 1,000 seeds")
    _, verb, name, *words = shlex.split(page.locator("#command").text_content())
    with page.expect_download() as download:
        page.press("Download maze")
    shutil.copy(download.value.path(), download.value.suggested_filename)
    result = command(verb, name, *words, "--json").json
    assert [row["algo"] for row in result["summary"]] == ["q-learning", "dyna-q"]
    [gap] = [row["value"] for row in result["differences"] if row["measure"] == result["default_metric"]]
    expect(page.locator("#verdict")).to_contain_text(f"Q-learning takes {-gap:.4g} more steps per episode")
    for row in result["summary"]:
        expect(page.locator("tbody")).to_contain_text(f"{row['mean_length']:.4g}")


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["Cliff", "Windy"])
def test_a_projector_shows_the_numbers_the_update_and_the_chart(open_page, url, preset):
    page = open_page(url, viewport={"width": 1024, "height": 768})
    page.press(preset)
    for method in ["n-step-sarsa", "double-q-learning", "dyna-q"]:
        page.part("select").select_option(method)
        for _ in range(5):
            page.keyboard.press("s")
        expect(page.part(".counts")).to_contain_text("5 steps")
        assert page.part(".step").evaluate("(box) => box.scrollHeight <= box.clientHeight")
        expect(page.locator("#curves")).to_be_in_viewport(ratio=1)
    expect(page.locator("#best-value")).to_be_visible()


@pytest.mark.slow
def test_on_a_phone_a_tapped_cell_stays_chosen(open_page, url):
    page = open_page(url, **PHONE)
    page.part("canvas").tap(position=page.cell(3, 0))
    page.button("Step").tap()
    expect(page.part(".counts")).to_contain_text("1 step")
    expect(page.part(".readout")).to_contain_text("(3,0) start: up")
    expect(page.part(".summary")).to_contain_text("This episode: 1 step")
