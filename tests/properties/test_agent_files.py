"""A saved agent. Compiled code trusts its indices, so one that loads must also be safe to use.

An index that is only a little too large shows with NUMBA_BOUNDSCHECK=1.
"""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from properties.inputs import FLOATS, INTEGERS, WORDS, clear_errors, nested, one_of, seeded, with_slips
from properties.rules import check_model

import tdlab
from tdlab.checkpoint import archive
from tdlab.checkpoint.migrations import MIGRATIONS
from tdlab.spaces.box import Box

OLD = Path(__file__).parents[1] / "agents" / "format_1"
TABLE = "state,action,reward,next_state\na,go,1,b\nb,go,0,a\nb,quit,2,end\n"
KEYS = one_of("range", "labels", "parts", "low", "array", "dtype", "set", "schedule", "features", "growing")
SECTIONS = one_of(
    *[
        "own_loop",
        "simulator",
        "env_stream",
        "fit",
        "loop",
        "control",
        "change",
        "maze",
        "model",
        "gymnasium",
    ],
    *["n_step", "low", "max_steps", "initial_q", "env_args", "features"],
)
VALUES = nested(st.one_of(INTEGERS, FLOATS, WORDS, one_of(None, True, False, "cliff", "S.G")), KEYS)


def fresh_agents(write):
    table = write("table.csv", TABLE)
    for env in (table, "shortcut-maze", "FrozenLake-v1"):
        (agent := tdlab.Sarsa(env, seed=0)).learn(steps=50)
        yield agent
    (agent := tdlab.Sarsa(actions=["go", ("wait", 1)], seed=0)).act("a")
    agent.observe(("b", 2), 1.0, legal=["go"])
    yield agent
    yield tdlab.fit(table, terminal="end")


@pytest.fixture(scope="module")
def originals(write):
    """Sound files. The old ones bring a schedule, traces, a learned model and features."""
    old = ("maze", "traces", "planning", "tiles", "live", "rbf_own_loop")
    files = [(OLD / f"{name}.npz").read_bytes() for name in old]
    for agent in fresh_agents(write):
        agent.save(path := write("sound.npz", b""))
        files.append(path.read_bytes())
    return files


def members_of(file):
    with np.load(io.BytesIO(file)) as opened:
        return dict(opened)


def pick(data, items):
    return items[data.draw(st.integers(0, len(items) - 1))]


def load_and_use(write, members):
    np.savez(path := write("agent.npz", b""), **members)
    agent = None
    with clear_errors(naming="agent.npz"):
        agent = tdlab.load(path)
    if agent is None:
        return
    assert agent.history.steps == agent.steps
    assert repr(agent)
    if (model := agent.task.model_at()) is not None:
        check_model(model)
    states = agent.task.states
    seen = [np.zeros(len(states.low))] if isinstance(states, Box) else agent.states[:2]
    for observation in seen:
        with clear_errors():
            assert agent.predict(observation) in agent.actions
        if agent.turns is not None:
            with clear_errors():
                agent.observe(observation, 1.0)
                assert agent.act(observation) in agent.actions
    with clear_errors(), np.errstate(invalid="ignore"):  # an episode's total may be infinite
        assert agent.learn(steps=200).steps <= 200
    agent.save(path)


@seeded(100)
@given(st.data())
def test_damaged_bytes_are_reported_or_harmless(write, originals, data):
    file = pick(data, originals)
    with clear_errors(naming="agent.npz"):
        agent = tdlab.load(write("agent.npz", data.draw(with_slips(file, st.binary(min_size=1, max_size=2)))))
        np.testing.assert_array_equal(agent.batch.q[0, agent.batch.known], members_of(file)["q"])


@seeded(60)
@given(st.data())
def test_a_damaged_member_of_a_sound_archive_is_reported_or_harmless(write, originals, data):
    with zipfile.ZipFile(io.BytesIO(pick(data, originals))) as opened:
        members = {name: opened.read(name) for name in opened.namelist()}
    name = pick(data, list(members))
    slips = one_of(b"(", b"'", b"9" * 12, b"-", b"O", b"\n", b"\0") | st.binary(min_size=1, max_size=1)
    members[name] = data.draw(with_slips(members[name][:80], slips)) + members[name][80:]
    with zipfile.ZipFile(path := write("agent.npz", b""), "w") as opened:
        for name, content in members.items():
            opened.writestr(name, content)
    with clear_errors(naming="agent.npz"):
        assert tdlab.load(path).actions


@st.composite
def altered(draw, array):
    """With other numbers, another shape or another type."""
    kind, flat = array.dtype.kind, array.flatten()
    if draw(st.integers(0, 2)) and array.size:
        number = draw(FLOATS if kind == "f" else INTEGERS.map(lambda whole: np.uint64(whole % 2**64)))
        flat[draw(st.integers(0, array.size - 1) | one_of(slice(None)))] = np.array(number).astype(
            array.dtype
        )
        return flat.reshape(array.shape)
    shapes = one_of(flat[:0], flat[:1], flat[1:], np.tile(flat, 2), array[None], array.T, flat.sum())
    return draw(shapes | one_of(array.astype(complex), array.astype(str), array + 0.5, array * np.nan))


@pytest.mark.slow
@seeded(250)
@given(st.data())
def test_altered_arrays_are_refused_or_safe(write, originals, data):
    members = members_of(pick(data, originals))
    for name in data.draw(st.lists(st.sampled_from(list(members)), min_size=1, max_size=2, unique=True)):
        array = members.pop(name)
        if data.draw(st.integers(0, 9)):
            members[name] = data.draw(altered(array))
    load_and_use(write, members)


def places_in(node):
    """Each dict or list in it, with each of its keys."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places_in(node[key])


@pytest.mark.slow
@seeded(300)
@given(st.data())
def test_an_altered_header_is_refused_or_safe(write, originals, data):
    members = members_of(pick(data, originals))
    header, other = (
        json.loads(each["header"].tobytes()) for each in (members, members_of(pick(data, originals)))
    )
    node, key = pick(data, list(places_in(header)))
    match data.draw(one_of("replace", "replace", "borrow", "drop", "add")):
        case "replace":
            node[key] = data.draw(VALUES)
        case "borrow":
            node, key = pick(
                data,
                [(header, name) for name in other if name != "algo"]
                + [(header["env"], name) for name in other["env"]],
            )
            node[key] = (other if node is header else other["env"])[key]
        case "drop":
            del node[key]
        case "add":
            pick(data, [header, header["env"], header["settings"]])[data.draw(SECTIONS)] = data.draw(VALUES)
    load_and_use(write, members | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


def test_loading_and_saving_again_changes_nothing(write, originals):
    for file in originals:
        tdlab.load(path := write("agent.npz", file)).save(path)
        with archive.reading(io.BytesIO(file), "", MIGRATIONS) as (header, before):
            after = members_of(path.read_bytes())
        assert header == json.loads(after.pop("header").tobytes())
        del after["format_version"]
        del before["run.status"], after["run.status"]  # a loaded run asks whether its parts have room
        np.testing.assert_equal(after, before)
