"""Generated programs give the same results, and the same exceptions, compiled and in Python."""

import math
import os
import random
import warnings

import numpy as np
import pytest

import tdlab
from tdlab.envs.simulator.compiling import Compiled
from tdlab.envs.simulator.simulator import SimulatorEnv
from tdlab.kernel.dynamics.simulator import FAILED

PROGRAMS = 25
"""In one simulator, whose action chooses among them, so that they take one compilation."""
WHOLES = [0, 1, -1, 2, 3, -7, 25, 63, 64, 2**31, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)]
REALS = [0.0, -0.0, 0.5, 1.0, 2.5, -1.5, 2.675, 0.1, 1e-300, 1e308, 710.0, 2.0**63, math.inf, math.nan]
ATOMS = ["i", "j", "x", "i", "j", "x", "n", "flag", "0", "1", "2", "-3", "0.5", "2.0", "True"]
BINARY = [
    f"({{}} {symbol} {{}})"
    for symbol in [
        "+",
        "-",
        "*",
        "/",
        "//",
        "%",
        "+",
        "-",
        "*",
        "<",
        "<=",
        "==",
        "!=",
        "and",
        "or",
        "&",
        "|",
        "^",
        ">>",
    ]
]
OTHERS = [
    *("({} ** ({} % 70 - 5))", "({} << ({} % 70 - 2))", "(-{})", "(~{})", "(not {})", "({} if {} else {})"),
    *("abs({})", "int({})", "float({})", "round({})", "round({}, 2)", "min({}, {})", "max({}, {})"),
    *(
        "math.floor({})",
        "math.sqrt({})",
        "math.log({})",
        "math.exp({})",
        "divmod({}, {})[1]",
        "({} < {} < {})",
    ),
    *(
        "LIST[{}]",
        "DICT[{}]",
        "DICT.get({}, {})",
        "ARRAY[i % 3]",
        "BYTES[j % 2]",
        "({} in (1, 2.5))",
        "({}, {})[j % 3]",
    ),
    *(
        "rng.binomial(j % 50 - 1, {})",
        "rng.normal(1, {})",
        "rng.poisson({})",
        "sum(k * {} for k in range(3))",
    ),
    "min(k for k in (i, j) if k > {})",
]
STATEMENTS = [
    "y = {}",
    "if {}:\n        y = {}",
    "y = 0\n    if {}:\n        y = {}\n    elif {}:\n        return {}",
    "y = 1\n    for k in range(j % 5):\n        if k == {}:\n            continue\n        y *= {}",
    "y, k = {}, 0\n    while k < 3 and y:\n        y, k = y - {}, k + 1",
]


def expression(chooser, depth):
    if depth == 0:
        return chooser.choice(ATOMS)
    template = chooser.choice(chooser.choice([BINARY, OTHERS]))
    return template.format(
        *(expression(chooser, chooser.randrange(depth)) for _ in range(template.count("{}")))
    )


def source(chooser):
    lines = []
    for number in range(PROGRAMS):
        template = chooser.choice(STATEMENTS)
        statement = template.format(*(expression(chooser, 2) for _ in range(template.count("{}"))))
        result = chooser.choice(BINARY[:6]).format("y", expression(chooser, 1))
        lines.append(f"def program_{number}(i, j, x, n, flag, rng):\n    {statement}\n    return {result}")
    lines.append(f"PROGRAMS = [{', '.join(f'program_{number}' for number in range(PROGRAMS))}]")
    return "\n".join(lines)


def simulator_of(text):
    scope = {
        "math": math,
        "LIST": [4, 0.5, -2],
        "DICT": {0: 1, 1: 2.5, 25: -1},
        "ARRAY": np.array([0, 1.5, -2]),
    }
    exec(text, scope := scope | {"BYTES": np.array([3, 250], np.uint8)})
    programs = scope["PROGRAMS"]

    def step(state, action, rng):
        return (*state[:5], programs[action](*state[:5], rng)), 0.0, False

    return tdlab.Simulator(
        lambda rng: (0, 0, 0.0, np.int64(0), np.False_, 0), step, PROGRAMS, observe=lambda state: 0
    )


def outcome(work):
    try:
        result = work()
    except Exception as error:
        return type(error), str(error)
    return type(result), repr(result)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("TDLAB_EXAMPLES", 1))))
def test_compiled_and_python_runs_are_identical(seed):
    chooser = random.Random(seed)
    warnings.simplefilter("ignore")
    simulator = simulator_of(text := source(chooser))
    compiled, python = Compiled(simulator, {}), SimulatorEnv(simulator)
    env = compiled.env([seed])
    addresses = [a.ctypes.data for a in (env.state, env.words, env.stream, env.legal, env.reward, env.before)]

    def compiled_step(action):
        env.before[:] = env.stream
        if compiled.for_table.call(action, *addresses) == FAILED:
            raise compiled.errors.pop(addresses[0])
        return compiled.get_state(env.state[0])[-1]

    def python_step(action):
        python.step(action)
        return python.state[-1]

    python.words, results = env.stream[0], 0
    for call in range(200 * PROGRAMS):
        i, j, n = (chooser.choice(WHOLES[: chooser.choice([7, 99])]) for _ in range(3))
        python.state = state = i, j, chooser.choice(REALS), np.int64(n), np.bool_(call % 3), 0
        compiled.set_state(env.state[0], state)
        action, before = call % PROGRAMS, compiled.handed_over
        expected = outcome(lambda: python_step(action))  # noqa: B023
        assert outcome(lambda: compiled_step(action)) == expected, (text.split("def ")[action + 1], state)  # noqa: B023
        assert env.stream[0].tolist() == python.words
        results += compiled.handed_over == before
    assert results > 50 * PROGRAMS  # so it is not Python that is being compared with itself
