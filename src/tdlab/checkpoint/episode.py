"""In a saved file: what it takes, beside the run's counters, to go on in the middle of an episode."""

from typing import Any

import numpy as np

from tdlab.agents.agent import Agent
from tdlab.base import checks
from tdlab.checkpoint import parts
from tdlab.checkpoint.archive import Arrays, entry, parsing, require
from tdlab.checkpoint.schema import ENV
from tdlab.engine.act_observe import ContinuousActObserve
from tdlab.envs.builtin.control import ControlTask
from tdlab.envs.simulator.simulator import SimulatorEnv, stream_words
from tdlab.envs.simulator.task import CompiledSimulatorTask
from tdlab.envs.task import ModelTask
from tdlab.jit.state_codec import to_words
from tdlab.kernel.run import NOWHERE
from tdlab.spaces.json_labels import from_plain, to_plain
from tdlab.spaces.labels import frozen


def describe(agent: Agent) -> dict[str, Any]:
    """A simulator's stream is the same whether it is compiled or not, so either can resume the other."""
    if agent.turns is not None:
        return {"own_loop": {"last": list(map(repr, getattr(agent.turns, "last", None) or ()))}}
    env: Any = agent.batch.job.env if agent.live is None else agent.live.env
    under_way = agent.batch.runs["state"][0] != NOWHERE
    if isinstance(agent.task, CompiledSimulatorTask):
        stream, states = env.stream[0].tolist(), [agent.task.compiled.state(env.words[0])]
    elif agent.live is None:
        return {}
    elif isinstance(env, SimulatorEnv) and agent.live.seed is None:
        stream, states = env.words, [env.state] * agent.live.in_episode
    else:
        return {"env_stream": agent.live.stream()}
    return {"simulator": {"stream": stream, "state": [to_plain(state) for state in states if under_way]}}


def arrays_of(agent: Agent) -> Arrays:
    """A compiled control task's own state."""
    return parts.arrays_of(agent.batch.job, ENV) if isinstance(agent.task, ControlTask) else {}


def restore(agent: Agent, header: dict[str, Any], arrays: Arrays) -> None:
    task = agent.task
    if "own_loop" in header and not (isinstance(task, CompiledSimulatorTask) and task.grows):
        (turns := agent.take_turns()).resume()
        if isinstance(turns, ContinuousActObserve):
            with parsing("its last observation"):
                turns.last = list(map(float, header["own_loop"]["last"]))
    elif "simulator" in header and hasattr(task, "simulator"):
        _restore_simulator(agent, entry(header, "simulator", dict))
    elif agent.live is not None:
        agent.live.resume(_env_stream(header), agent.steps)
    elif isinstance(task, ControlTask) and header["env"].get("control") == task.name:
        parts.fill_in(agent.batch.job, ENV, arrays)
    elif isinstance(task, ModelTask) and "env_stream" not in header:
        model = task.model_at(agent.steps)
        in_new_wall = model.terminal[agent.batch.runs["position"][0]]  # it is left by the old rules
        agent.batch.leave_impossible_episode(task.model if in_new_wall else model)
    elif isinstance(task, ModelTask | CompiledSimulatorTask | ControlTask):
        agent.batch.leave_episode()


def _env_stream(header: dict[str, Any]) -> Any:
    if (stream := header.get("env_stream")) is not None:
        with parsing("its env's random stream"):
            np.random.PCG64(0).state = stream
    return stream


def _restore_simulator(agent: Agent, saved: dict[str, Any]) -> None:
    """The saved "state" is a list that holds the state if an episode is under way, and is empty otherwise."""
    with parsing("its simulator"):
        stream = [checks.whole("a word", word, 0, 2**64 - 1) for word in entry(saved, "stream", list)]
        current = list(map(from_plain, entry(saved, "state", list)))
    require(len(stream) == len(stream_words([0])[0]) and len(current) <= 1, "its simulator")
    if isinstance(agent.task, CompiledSimulatorTask):
        env: Any = agent.batch.job.env
        env.stream[0] = stream
        with parsing("its simulator's state"):
            env.words[: len(current)] = to_words(agent.task.compiled.shape, list(map(frozen, current)))
        if not current:
            agent.batch.leave_episode()
    elif agent.live is not None:
        agent.live.env.words, agent.live.seed, agent.live.in_episode = stream, None, bool(current)
        for state in current:
            agent.live.env.take_up(state)
