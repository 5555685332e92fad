"""How soon the playground's controls answer while both learners run at full speed."""

import statistics

import tdlab
from benchmarks.scores import Section
from tdlab.playground.server import Playground
from tdlab.playground.setup import Setup
from tests.playground import chromium

REPEATS = 30

# Each works a control as a user would, with a value that depends on the turn.
CONTROLS = {
    "a slider": """epsilon.value = 0.1 + 0.01 * (turn % 2); epsilon.dispatchEvent(new Event("input"))""",
    "a reward": """step_reward.value = -1 - (turn % 2); step_reward.dispatchEvent(new Event("change"))""",
    "painting": """
        brushes.querySelector(turn % 2 ? "[value=floor]" : "[value=wall]").click();
        learners.querySelector("canvas").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }))""",
    "an overlay": """views.querySelector(turn % 2 ? "[value=values]" : "[value=error]").click()""",
    "pause and run": "run.click()",
}

# The page is busy from when it sends a message until it has drawn a frame that takes the message in.
TIMED = """async (turn) => {
    const main = document.querySelector("main"), started = performance.now();
    CONTROL;
    if (main.ariaBusy !== "true") throw new Error("the control sent nothing");
    await new Promise((drawn) => new MutationObserver((_, observer) => {
        if (main.ariaBusy === "false") drawn(observer.disconnect());
    }).observe(main, { attributes: true }));
    return performance.now() - started;
}"""


def playground():
    for side in (5, 50):
        _on_a_maze(side)


def _on_a_maze(side):
    section = Section(
        f"From a control to its drawn answer, at full speed on a {side}×{side} maze", target="100 ms"
    )
    if chromium.find() is None:
        section.line(chromium.MISSING)
        return
    maze = tdlab.Maze([".S" + "." * (side - 2), *["." * side] * (side - 2), "." * (side - 1) + "G"])
    with Playground(Setup(maze)).in_background() as url, chromium.launched() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        page.goto(url)
        page.wait_for_selector("main[aria-busy=false]")
        page.locator("#speed").press("End")
        page.get_by_label("Error").check()
        page.click("#run")
        for compiled in ["text=Q minus the exact values", r"text=/\d,\d{3},\d{3} steps/"]:
            page.wait_for_selector(compiled)
        page.get_by_label("Values").check()
        for name, control in CONTROLS.items():
            times = []
            for turn in range(REPEATS):
                page.wait_for_timeout(100)
                times.append(page.evaluate(TIMED.replace("CONTROL", control), turn))
            section.line(f"{name:<20}median {statistics.median(times):4.0f} ms, worst {max(times):4.0f} ms")
