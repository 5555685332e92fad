"""Progress and `watch` in a notebook that has no widgets."""

import sys
from types import SimpleNamespace

import pytest

import tdlab
from tdlab.base import progress


@pytest.fixture
def outputs(monkeypatch):
    """For each output that the cell displays, all that it has shown."""
    made = []

    def display(forms, raw, display_id):
        made.append(shown := [forms])
        return SimpleNamespace(update=lambda forms, raw: shown.append(forms))

    shell = SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    return made


def test_progress_is_one_output_that_is_cleared_at_the_end(outputs, monkeypatch):
    monkeypatch.setattr(progress, "BAR_AFTER", 0)
    with progress.Progress("Learning", 2000, "steps") as bar:
        bar.update(1000)
    ((first, last),) = outputs
    assert first["text/plain"] == "Learning: 1,000 of 2,000 steps"
    assert '<progress value="1000" max="2000">' in first["text/html"]
    assert not any(last.values())


def test_watch_redraws_one_output_at_each_step(outputs):
    tdlab.watch("cliff", steps=3, delay=0, seed=0)
    (frames,) = outputs
    assert len({frame["text/html"] for frame in frames}) == 3
