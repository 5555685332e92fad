"""The docs are true: their code and commands run, their links lead somewhere, and the reference is whole."""

import ast
import inspect
import json
import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer.main

import tdlab
from tdlab.cli.main import app
from tdlab.config.algorithms import ALGORITHMS
from tdlab.config.settings import SETTINGS

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]}
TUTORIAL, REFERENCE = DOCS / "tutorial.md", PAGES[DOCS / "reference.md"]
BUILD = runpy.run_path(str(DOCS / "build_tutorial.py"))

NOT_RUN = re.compile(r"^tdlab play|--scheduler|\.py:|^tdlab reproduce cliff$")
"""They serve for ever, need a cluster, compile a user's code or take long. Only their flags are checked."""


def each_page(wanted=lambda page: True):
    return pytest.mark.parametrize("page", list(filter(wanted, PAGES)), ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page):
    """The `tdlab` lines of its shell blocks, without comments and redirections."""
    lines = "".join(blocks(page, "sh")).splitlines()
    return [re.split(" [#>] ", line)[0].strip() for line in lines if line.startswith("tdlab ")]


def commands_to_run(page):
    return [line for line in commands(page) if not NOT_RUN.search(line)]


@pytest.mark.slow(keep=1)
@each_page(lambda page: page != TUTORIAL and (blocks(page, "python") or commands_to_run(page)))
def test_a_pages_code_and_commands_run(page, command):
    """In an empty folder, with the files that the page shows in blocks such as ```toml sweep.toml."""
    for name, text in re.findall(r"```\w+ (\S+)\n(.*?)```", PAGES[page], re.DOTALL):
        Path(name).write_text(text, encoding="utf-8")
    if code := "\n".join(blocks(page, "python")):
        (script := Path("page.py").absolute()).write_text(code, encoding="utf-8")
        exec(compile(code, script, "exec"), scope := {"__name__": "page"})
        assert "tdlab" in scope
    for line in commands_to_run(page):
        words = shlex.split(line)[1:]
        ran = command("", *words)
        assert ran.status == 0, f"{line}\n{ran.err}"
        written = [words[i + 1] for i, word in enumerate(words) if word in ("--save", "--plot", "--csv")]
        assert all(Path(file).stat().st_size for file in written)


@each_page()
def test_a_page_names_only_commands_flags_and_examples_that_exist(page):
    known = typer.main.get_command(app).commands
    for line in commands(page) + re.findall(r"`(tdlab [a-z][^`]*)`", PAGES[page]):
        _, name, *words = line.split()
        flags = {flag for option in known[name].params for flag in option.opts + option.secondary_opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags, line
    for file, name in re.findall(r"(examples/\w+\.py):?(\w*)", PAGES[page]):
        source = (ROOT / file).read_text(encoding="utf-8")
        assert not name or re.search(rf"^(def |class )?{name}\b", source, re.MULTILINE), f"{file}:{name}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page()
def test_a_pages_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = page.parent / (file or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", PAGES[ROOT / "README.md"], re.MULTILINE)
    assert sorted(ROOT / page for page in listed) == sorted(DOCS.glob("*.md"))


@pytest.mark.slow
def test_the_tutorial_shows_what_its_code_prints_and_draws(tmp_path):
    page = PAGES[TUTORIAL]
    assert len(BUILD["STEP"].findall(page)) == len(blocks(TUTORIAL, "python"))
    assert BUILD["rerun"](page, tmp_path) == page, "run docs/build_tutorial.py, then check the page's prose"
    assert len(list(tmp_path.glob("images/*.png"))) == page.count("![")


def test_the_notebook_is_the_tutorial():
    notebook = json.loads((DOCS / "tutorial.ipynb").read_text(encoding="utf-8"))
    assert notebook == BUILD["notebook"](PAGES[TUTORIAL]), "run docs/build_tutorial.py"
    code = ["".join(cell["source"]) + "\n" for cell in notebook["cells"] if cell["cell_type"] == "code"]
    assert code == blocks(TUTORIAL, "python")


def test_the_reference_has_every_name_with_its_arguments():
    rows = dict(re.findall(r"^\| `(\w+)(?:\(([^`]*)\))?` \|", REFERENCE, re.MULTILINE))
    assert set(tdlab.__all__) - set(rows) == set()
    assert [algo for algo in ALGORITHMS if f'`"{algo}"`' not in REFERENCE] == []
    for name in tdlab.__all__:
        value = getattr(tdlab, name)
        if rows[name] or inspect.isfunction(value):
            parameters = inspect.signature(value).parameters
            shown = dict(re.findall(r"(\w+)=?([^,]*)", rows[name]))
            if "settings" in shown:
                unlisted = {*SETTINGS} - shown.keys() | {"settings"}
                parameters = {key: parameters[key] for key in parameters.keys() - unlisted}
                del shown["settings"]
            defaults = {key: None if p.default is p.empty else p.default for key, p in parameters.items()}
            assert {key: eval(text or "None") for key, text in shown.items()} == defaults, name


def test_the_reference_has_every_setting_with_its_default():
    section = REFERENCE.partition("| Setting | Default |")[2].partition("\n\n")[0]
    shown = {name: ast.literal_eval(text) for name, text in re.findall(r"\| `(\w+)` \| `(.*?)` \|", section)}
    assert shown == {name: field.default for name, field in SETTINGS.items()}


def test_every_command_and_maze_setting_is_listed():
    names = typer.main.get_command(app).commands
    assert [name for name in names if f"| `tdlab {name}" not in PAGES[DOCS / "command.md"]] == []
    names = tdlab.Maze("SG").settings
    assert [name for name in names if f"| `{name}` |" not in PAGES[DOCS / "mazes.md"]] == []
