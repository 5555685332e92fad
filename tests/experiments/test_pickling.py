"""What reaches a process that has none of the user's files."""

import importlib
import subprocess
import sys

import pytest

from tdlab.experiments.execution import pickling

FILES = {
    "packed/__init__.py": "",
    "packed/half.py": "def of(x): return x / 2",
    "loose/twice.py": "def of(x): return 2 * x",
    "mine.py": """
import functools, loose.twice, packed.half

@functools.lru_cache(8)
def factorial(n):
    return n * factorial(n - 1) if n else 1

def answer():
    return factorial(4), factorial.cache_info().maxsize, packed.half.of(5), loose.twice.of(5)
""",
}

RECEIVER = """
import sys
from tdlab.experiments.execution import pickling
print(pickling.unpack(sys.stdin.buffer.read())())
"""


def test_cached_functions_and_packages_travel_whole(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (file := tmp_path / "client" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "client")
    answer = importlib.import_module("mine").answer
    payload = pickling.pack([answer])[answer]
    done = subprocess.run([sys.executable, "-c", RECEIVER], input=payload, cwd=tmp_path, capture_output=True)
    assert done.stdout.decode().strip() == "(24, 8, 2.5, 10)", done.stderr


def test_another_python_refuses_the_bytecode(monkeypatch):
    payload = pickling.pack(["anything"])["anything"]
    monkeypatch.setattr(pickling, "PYTHON", "3.99")
    with pytest.raises(ValueError, match=r"a worker has Python 3\.99"):
        pickling.unpack(payload)
