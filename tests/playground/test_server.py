"""The server and the command, with no browser."""

import gc
import http.client
import multiprocessing
import re
import socket
import subprocess
import sys
import threading
import webbrowser

import numpy as np
import pytest
from playground.tabs import PATIENCE, eventually, floats
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import tdlab
from tdlab.playground import server
from tdlab.playground.learner import DisplayedLearner
from tdlab.playground.server import Playground


def get(url, path="/", **headers):
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=PATIENCE)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as reply:
        connection.close()
        return reply


def test_it_serves_only_its_own_page(url):
    assert url.startswith("http://127.0.0.1:")
    assert "default-src 'self'" in get(url).headers["Content-Security-Policy"]
    assert get(url, Host="localhost:9000", Origin="http://localhost:9000").status == 200
    assert get(url, Host="other.example").status == 403
    assert get(url, Host="localhost.other.example").status == 403
    assert get(url, Origin="http://other.example").status == 403
    assert get(url, "/../server.py").status == 404


@pytest.mark.parametrize("origin", ["http://other.example", "http://127.0.0.1:1", "null"])
def test_another_origin_gets_no_session(url, origin):
    with pytest.raises(InvalidStatus, match="403"):
        connect(url.replace("http", "ws") + "/session", origin=origin, proxy=None).close()


MALFORMED = {
    "{": "JSON object",
    "[1]": "JSON object",
    "[" * 100_000: "JSON object",
    " " * 300_000: "larger than the limit",
    b"\0": "must be text",
    "{}": "unknown message",
    '{"type": "close"}': "unknown message",
    '{"type": "step", "id": "one"}': "id must be a whole number",
    '{"type": "set", "name": "alpha"}': "takes name, value",
    '{"type": "set", "name": "alpha", "value": NaN}': "from 0 to 1",
    '{"type": "set", "name": "alpha", "value": "visits:1"}': "must be a number",
    '{"type": "set", "name": "explore", "value": "mine.py:Mine"}': "unknown setting",
    '{"type": "method", "side": 0, "name": "mine.py:Mine"}': "unknown method",
    '{"type": "method", "side": 2, "name": "sarsa"}': "side must be at most 1",
    '{"type": "preset", "name": "maze.txt"}': "unknown preset",
    '{"type": "preset", "name": "mine:Env-v0"}': "unknown preset",
    '{"type": "paint", "cells": [48], "kind": "wall", "stroke": 1}': "at most 47",
    '{"type": "paint", "cells": [36], "kind": "wall", "stroke": 1}': "needs a start",
    '{"type": "speed", "value": 0}': "at least 1",
    '{"type": "open", "content": "!", "name": "a.txt"}': "base64",
}


def test_bad_input_gets_a_message_and_changes_nothing(tab):
    setup = tab.send("step")["setup"]
    for text in MALFORMED:
        tab.socket.send(text)
    bad_mazes = {
        b"..G": "no start",
        b"S" + b"." * 60: "up to 60×60",
        b"S" * 21: "20 starts",
        b"S?": "mine.txt:1:2",
    }
    for content in bad_mazes:
        tab.open(content)
    frame = tab.send("step")
    for problem, wanted in zip(tab.problems, [*MALFORMED.values(), *bad_mazes.values()], strict=True):
        assert wanted in problem
    assert (frame["setup"], frame["learners"][0]["steps"]) == (setup, 2)


def test_running_equals_the_library_however_it_is_cut_up(tab):
    tab.send("speed", value=None)
    tab.send("run")
    tab.until(lambda frame: frame["learners"][0]["steps"] > 100_000)
    shown = tab.send("pause")["learners"][0]
    agent = tdlab.Sarsa("cliff", alpha=0.3, seed=0)
    history = agent.learn(steps=shown["steps"])
    assert np.array_equal(floats(shown["q"]), agent.q.ravel())
    ends, means = (floats(shown["curves"]["returns"][name]) for name in ("episodes", "means"))
    assert means == pytest.approx(
        [block.mean() for block in np.split(history.returns, ends[:-1].astype(int))]
    )


def test_the_optimum_follows_the_maze(tab):
    def optimum():
        return tab.until(lambda frame: frame["optimum"])["optimum"]

    assert optimum() == {"returns": -13, "lengths": 13, "note": "", "largestValue": 113}
    tab.send("paint", cells=[29], kind="wall", stroke=1)
    assert optimum()["returns"] == -15
    tab.send("set", name="gamma", value=0)
    assert optimum()["returns"] is optimum()["lengths"] is None
    tab.send("set", name="gamma", value=1)
    tab.send("set", name="step_reward", value=1)
    assert re.match(r"There is no optimum: at γ = 1 the return from \(\d,\d+\)", optimum()["note"])


def test_a_walled_in_goal_is_not_compared(tab):
    tab.send("paint", cells=[35], kind="wall", stroke=1)
    assert not tab.send("episode")["running"]
    tab.send("compare")
    assert (
        "out of reach" in tab.until(lambda frame: not frame["comparison"]["running"])["comparison"]["problem"]
    )


def test_a_downloaded_maze_opens_as_it_was(tab):
    tab.open(
        'name = "a \\"b\\" ü"\nkings_moves = true\nwind = [0, 1]\nmap = ["S.", "XG"]'.encode(), "mine.toml"
    )
    setup = tab.frame["setup"]
    tab.send("preset", name="cliff")
    assert tab.open(setup["file"]["text"].encode(), "mine.toml")["setup"] == setup
    assert (setup["name"], setup["wind"], len(setup["moves"])) == ('a "b" ü', [0, 1], 8)
    assert tab.open("S,.\r\n#,G".encode("utf-16"))["setup"]["rows"] == ["S.", "#G"]


def test_the_error_of_values_that_have_converged_is_zero(tab):
    tab.open(b"S..G")
    for name, value in {"gamma": 0.9, "epsilon": 1}.items():
        tab.send("set", name=name, value=value)
    tab.send("view", name="error")
    tab.send("speed", value=None)
    tab.send("run")
    frame = tab.until(lambda frame: frame["optimum"] and frame["learners"][1]["steps"] > 20_000)
    assert not floats(frame["learners"][1]["overlay"]).any()


@pytest.mark.slow
def test_a_closed_tab_stops_its_work_and_frees_its_memory(tab):
    def what_is_left():
        gc.collect()
        threads = [thread for thread in threading.enumerate() if thread.name.startswith("tdlab-")]
        return threads + [thing for thing in gc.get_objects() if type(thing) is DisplayedLearner]

    others = set(multiprocessing.active_children())
    tab.send("run")
    tab.send("compare")
    [comparing] = set(multiprocessing.active_children()) - others
    assert what_is_left()
    tab.socket.close()
    assert eventually(lambda: not what_is_left())
    assert comparing.exitcode is not None


def test_the_command_opens_a_browser_on_its_port_unless_told_not_to(command, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    monkeypatch.setattr(Playground, "serve", lambda playground: None)
    assert command("play --no-browser").status == 0
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on port {port}" in command(f"play --port {port}").err
    assert f"127.0.0.1:{port}" in command(f"play --port {port}").out
    assert eventually(lambda: opened) == [f"http://127.0.0.1:{port}"]


def test_it_takes_its_usual_port_if_that_is_free(cliff, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(server, "USUAL_PORT", port := taken.getsockname()[1])
        with Playground(cliff, None).in_background() as url:
            assert not url.endswith(f":{port}")
    with Playground(cliff, None).in_background() as url:
        assert url.endswith(f":{port}")


@pytest.mark.parametrize("env", ["gridworld", "blocking-maze", "FrozenLake-v1"])
def test_the_command_refuses_what_is_no_maze(command, env):
    ran = command(f"play {env} --no-browser")
    assert (ran.status, "is not a fixed maze" in ran.err) == (2, True)


def test_without_the_extra_the_command_says_how_to_get_it():
    program = "import sys; sys.modules['starlette'] = sys.modules['uvicorn'] = None; import tdlab.__main__"
    ran = subprocess.run([sys.executable, "-c", program, "play"], capture_output=True, text=True)
    assert (ran.returncode, 'pip install ".[play]"' in ran.stderr) == (2, True)
