"""Run tutorial.md, and rewrite what follows from it: its printed results, its pictures and its notebook.

python docs/build_tutorial.py
"""

import contextlib
import io
import json
import re
from pathlib import Path

import matplotlib.pyplot as plt

PAGE = Path(__file__).with_name("tutorial.md")
NOTEBOOK = PAGE.with_suffix(".ipynb")
STEP = re.compile(
    r"```python\n(?P<code>.*?)```\n\n```text\n(?P<printed>.*?)```\n(?:\n!\[[^\]]*\]\((?P<picture>[^)]*)\)\n)?",
    re.DOTALL,
)
"""A block of code, what it prints, and perhaps what it draws."""


def rerun(page, folder):
    """The page with what its code prints now. Its pictures are written under the folder."""
    scope = {}

    def run(step):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(step["code"], scope)
        if step["picture"]:
            (number,) = plt.get_fignums()
            (picture := folder / step["picture"]).parent.mkdir(exist_ok=True)
            plt.figure(number).savefig(picture, dpi=90)
        plt.close("all")
        before, after = page[step.start() : step.start("printed")], page[step.end("printed") : step.end()]
        return before + printed.getvalue() + after

    plt.close("all")
    return STEP.sub(run, page)


def notebook(page):
    """The page's text and code as cells. Running them gives the results and pictures."""
    pieces = STEP.split(page)
    cells = [_cell("markdown", pieces[0])]
    for code, text in zip(pieces[1::4], pieces[4::4], strict=True):
        cells += [_cell("code", code) | {"execution_count": None, "outputs": []}, _cell("markdown", text)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}


def _cell(kind, source):
    return {"cell_type": kind, "metadata": {}, "source": source.strip().splitlines(keepends=True)}


if __name__ == "__main__":
    page = rerun(PAGE.read_text(encoding="utf-8"), PAGE.parent)
    PAGE.write_text(page, encoding="utf-8")
    NOTEBOOK.write_text(json.dumps(notebook(page), indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
