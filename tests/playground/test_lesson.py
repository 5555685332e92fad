"""The page's main test, in Chromium and in Firefox. It uses only what both of their drivers can do."""

import pytest
from playground import firefox
from playground.tabs import eventually

import tdlab

END = "\ue010"
"""WebDriver's code for the End key."""


class ChromiumTab:
    """A page of Playwright's, with the methods of `firefox.Tab`."""

    def __init__(self, page):
        self._page, self.reload, self.evaluate = page, page.reload, page.evaluate

    def drag(self, start, end):
        mouse = self._page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end)
        mouse.up()
        mouse.move(0, 0)

    def type(self, key):
        self._page.keyboard.press("End" if key == END else key)


class Teacher:
    def __init__(self, tab):
        self.tab = tab
        self.settle()

    def get(self, selector, member="textContent"):
        return self.tab.evaluate(f"document.querySelector({selector!r})?.{member}")

    def sees(self, selector, text, member="textContent"):
        assert eventually(lambda: text in (self.get(selector, member) or "")), self.get(selector, member)

    def settle(self):
        self.sees("main", "false", "ariaBusy")

    def place(self, selector, across=0.5, down=0.5):
        box = self.get(selector, "getBoundingClientRect().toJSON()")
        return round(box["x"] + across * box["width"]), round(box["y"] + down * box["height"])

    def click(self, selector):
        self.tab.drag(*[self.place(selector)] * 2)
        self.settle()

    def type(self, key, into=None):
        if into:
            self.get(into, "focus()")
        self.tab.type(key)
        self.settle()


@pytest.fixture(params=["chromium", "firefox"])
def teacher(request, url, tmp_path):
    if request.param == "chromium":
        yield Teacher(ChromiumTab(request.getfixturevalue("page")))
        return
    if firefox.find() is None:
        pytest.skip(firefox.MISSING)
    with firefox.launched(tmp_path) as tab:
        tab.goto(url)
        yield Teacher(tab)
        assert tab.errors == []


@pytest.mark.slow(keep=1)
def test_a_lesson_from_painting_to_a_reload(teacher):
    first, second = ".learner:first-child", ".learner:last-child"
    teacher.click("[value=wall]")
    teacher.tab.drag(*(teacher.place(f"{first} canvas", 5.5 / 12, row / 4) for row in (1.5, 2.5)))
    teacher.type(END, into="#alpha")
    teacher.type("q", into=f"{first} select")
    teacher.type("s")
    teacher.sees(f"{first} .counts", "0 episodes · 1 step")
    teacher.type("e")
    maze = tdlab.Maze(["." * 12, *[".....#......"] * 2, "SCCCCCCCCCCG"], goal_reward=-1)
    [steps] = tdlab.QLearning(maze, alpha=1, seed=0).learn(episodes=1).lengths
    teacher.sees(f"{second} .counts", f"1 episode · {steps:,} steps")
    teacher.sees("#run", "Run")

    teacher.type(END, into="#speed")
    teacher.type("p", into=f"{first} select")
    teacher.click("[data-send=restart]")
    teacher.sees(f"{second} .readout", "The greedy path takes 17 steps")
    teacher.type(" ")
    assert teacher.get("#run") == "Run"
    assert "17 steps" in teacher.get(f"{second} .readout")

    command = teacher.get("#command")
    assert "--algo q-learning --alpha 1" in command
    teacher.tab.reload()
    teacher.settle()
    assert (teacher.get("#command"), teacher.get("#alpha", "value")) == (command, "1")
