import collections
import gc
import json
import signal
import sys
from typing import NamedTuple

import pytest

from tdlab.base import progress
from tdlab.cli.main import main

COLLECT_AFTER = 50_000
gc.set_threshold(COLLECT_AFTER)  # much of the time goes to compiling, which makes many objects


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests that are marked slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("quick"):
        return
    cases, quick, slow = collections.Counter(), [], []
    for item in items:
        mark = item.get_closest_marker("slow")
        cases[item.function] += 1
        (slow if mark and cases[item.function] > mark.kwargs.get("keep", 0) else quick).append(item)
    config.hook.pytest_deselected(items=slow)
    items[:] = quick


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A process started in the background ignores Ctrl-C, and so would its children."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=refuse)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `tdlab` in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(progress, "announce_compiling", False)

    def run(line, *more):
        with pytest.raises(SystemExit) as exit_:
            main([*line.split(), *more])
        gc.set_threshold(COLLECT_AFTER)  # the command raises it, since it expects to end
        return Ran(exit_.value.code, *capsys.readouterr())

    return run
