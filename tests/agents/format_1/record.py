"""How this folder was written: by the first release, commit 795cfd7, with `python record.py NAME ...`.

NAME.npz is the agent. NAME.expected.npz holds what that release predicted after opening it, and what it held
after learning some more. A file that exists is never written again.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from cases import AGENTS, LOGS, learned, predictions

import tdlab
from tdlab.agents.agent import make_agent


def record_agent(path, case):
    agent = make_agent(case.algo, case.env, seed=0, **case.settings)
    case.learn(agent)
    agent.save(path)
    agent = tdlab.load(path, **case.passed_again)
    expected = predictions(agent, case.probes)
    case.learn(agent)
    return expected | learned(agent)


def record_fit(path, log, probes):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "log.csv").write_text(log)
        tdlab.fit(file, gamma=0.9).save(path)
    return predictions(tdlab.load(path), probes)


if __name__ == "__main__":
    for name in sys.argv[1:] or [*AGENTS, *LOGS]:
        path = Path(__file__).with_name(f"{name}.npz")
        if not (record := path.with_suffix(".expected.npz")).exists():
            found = record_agent(path, AGENTS[name]) if name in AGENTS else record_fit(path, *LOGS[name])
            np.savez_compressed(record, **found)
