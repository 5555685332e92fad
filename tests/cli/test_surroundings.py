"""Streams that are not Unicode, containers, and Numba switched off."""

import contextlib
import io
import os
import subprocess
import sys

import pytest

import tdlab
from tdlab.base import memory, streams

GB = 10**9


def python(*arguments, **variables):
    return subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, capture_output=True, timeout=120
    )


def printed(thing, encoding, errors="strict"):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding, errors)) as stream:
        streams.spell_out_missing_symbols()
        print(thing, end="", flush=True)
    return stream.buffer.getvalue()


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("ascii", r"gamma=1, lambda=-2, Delta 3x4 ^> caf\xe9 \u65e5"),
        ("cp1252", r"gamma=1, lambda=-2, Delta 3×4 ^> café \u65e5"),
        ("utf-8", "γ=1, λ=−2, Δ 3×4 ↑⇒ café 日"),
    ],
)
def test_only_missing_symbols_are_spelled_out(encoding, expected):
    assert printed("γ=1, λ=−2, Δ 3×4 ↑⇒ café 日", encoding).decode(encoding) == expected


def test_an_update_does_not_read_as_a_comparison():
    assert printed(" ←  ← \nQ(S,A) ← 1", "ascii") == b" <  < \nQ(S,A) <- 1"


def test_the_users_own_handler_is_kept():
    assert printed("γ", "ascii", "replace") == b"?"


def test_a_result_prints_on_a_stream_that_was_put_in_after_the_import():
    solution = tdlab.solve("cliff")
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "cp1252")) as stream:
        print(solution, flush=True)
    assert b"gamma" in stream.buffer.getvalue()
    assert "γ" in repr(solution)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "import tdlab; print([tdlab.train('cliff', steps=100).evaluate()])"],
        ["-m", "tdlab", "train", "cliff", "--steps", "100"],
    ],
)
def test_both_streams_stay_readable(arguments):
    done = python(*arguments, PYTHONIOENCODING="ascii")
    assert done.returncode == 0
    assert "gamma" in done.stdout.decode("ascii")
    assert "\\" not in (done.stdout + done.stderr).decode("ascii")


def test_an_export_to_standard_output_keeps_its_labels(tmp_path):
    model = tdlab.Model.from_table({"α": {"→": [(1, "α", 1, True)]}})
    tdlab.QLearning(model).save(tmp_path / "a.npz")
    exported = python("-m", "tdlab", "export", tmp_path / "a.npz", PYTHONIOENCODING="cp1252").stdout
    assert '"α","→"' in exported.decode()


def test_numba_switched_off_gets_one_line():
    done = python("-m", "tdlab", "train", "cliff", NUMBA_DISABLE_JIT="1")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert b"NUMBA_DISABLE_JIT" in line
    done = python("-c", "import tdlab; tdlab.solve('cliff')", NUMBA_DISABLE_JIT="1")
    assert done.stderr.splitlines()[-1].endswith(line.removeprefix(b"tdlab: "))


def v1(folder, limit, used, cached=0):
    stat = f"inactive_file 0\ntotal_inactive_file {cached}"
    entries = {"limit_in_bytes": limit, "usage_in_bytes": used, "stat": stat}
    return {f"memory/{folder}/memory.{name}": text for name, text in entries.items()}


def v2(folder, limit, used, cached=0):
    entries = {"max": limit, "current": used, "stat": f"anon 5\nactive_file {cached}"}
    return {f"./{folder}/memory.{name}": text for name, text in entries.items()}


@pytest.mark.parametrize(
    ("membership", "groups", "free"),
    [
        ("0::/", v2("", 3 * GB, GB), 2 * GB),
        ("0::/", v2("", 3 * GB, 3 * GB, cached=GB), GB),
        ("0::/", v2("", GB, 2 * GB), 0),
        ("0::/", v2("", "max", GB), 64 * GB),
        ("0::/job/step", v2("job", 4 * GB, GB) | v2("job/step", "max", GB), 3 * GB),
        ("0::/job/step", v2("job", 4 * GB, GB) | v2("job/step", 2 * GB, GB), GB),
        ("5:cpu:/\n4:memory:/docker/abc\n0::/", v1("", 3 * GB, 2 * GB, cached=GB), 2 * GB),
        ("4:memory:/job", v1("", 2**63 - 4096, GB) | v1("job", 2 * GB, GB), GB),
        ("", {}, 64 * GB),
    ],
)
def test_free_memory_is_what_the_tightest_limit_leaves(tmp_path, monkeypatch, membership, groups, free):
    for name, text in {"membership": membership, **groups}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Machine", (), {"available": 64 * GB}))
    assert memory.free() == free
    with pytest.raises(ValueError, match=f"{free / GB:.1f} GB is free"):
        memory.require("the table", free + GB, "make it smaller")
