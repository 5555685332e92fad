"""In a saved file: what it takes, beside the run's counters, to go on in the middle of an episode."""

from typing import Any

from tdlab.agents.agent import Agent
from tdlab.agents.archive import Arrays, fill
from tdlab.agents.turns import ContinuousTurns
from tdlab.envs.control import ControlTask
from tdlab.envs.labels import frozen
from tdlab.envs.plain import from_plain, to_plain
from tdlab.envs.simulator import SimulatorEnv
from tdlab.envs.simulator_task import CompiledTask
from tdlab.envs.simulator_words import to_words
from tdlab.envs.task import ModelTask
from tdlab.kernel.part import per_run_arrays
from tdlab.kernel.run import NOWHERE


def describe(agent: Agent) -> dict[str, Any]:
    """A simulator's stream is the same whether it is compiled or not, so either can resume the other."""
    if agent.turns is not None:
        return {"own_loop": {"last": list(map(repr, getattr(agent.turns, "last", None) or ()))}}
    env: Any = agent.batch.job.env if agent.live is None else agent.live.env
    under_way = agent.batch.runs["state"][0] != NOWHERE
    if isinstance(agent.task, CompiledTask):
        stream, states = env.stream[0].tolist(), [agent.task.compiled.state(env.words[0])]
    elif agent.live is None:
        return {}
    elif isinstance(env, SimulatorEnv) and agent.live.seed is None:
        stream, states = env.words, [env.state] * agent.live.in_episode
    else:
        return {"env_stream": agent.live.stream()}
    return {"simulator": {"stream": stream, "state": [to_plain(state) for state in states if under_way]}}


def arrays_of(agent: Agent) -> Arrays:
    """Views of a compiled control task's own state."""
    arrays = per_run_arrays(agent.batch.job.env, "env.") if isinstance(agent.task, ControlTask) else {}
    return {name: array[0] for name, array in arrays.items()}


def restore(agent: Agent, header: dict[str, Any], arrays: Arrays) -> None:
    task = agent.task
    if "own_loop" in header and not (isinstance(task, CompiledTask) and task.grows):
        (turns := agent.take_turns()).resume()
        if isinstance(turns, ContinuousTurns):
            turns.last = list(map(float, header["own_loop"]["last"]))
    elif "simulator" in header and hasattr(task, "simulator"):
        _restore_simulator(
            agent, header["simulator"]["stream"], list(map(from_plain, header["simulator"]["state"]))
        )
    elif agent.live is not None:
        agent.live.resume(header.get("env_stream"), agent.steps)
    elif isinstance(task, ControlTask) and arrays_of(agent).keys() <= arrays.keys():
        for name, array in arrays_of(agent).items():
            fill(array, arrays, name)
    elif isinstance(task, ModelTask) and "env_stream" not in header:
        model = task.model_at(agent.steps)
        in_new_wall = model.terminal[agent.batch.runs["position"][0]]  # it is left by the old rules
        agent.batch.leave_impossible_episode(task.model if in_new_wall else model)
    elif isinstance(task, ModelTask | CompiledTask | ControlTask):
        agent.batch.leave_episode()


def _restore_simulator(agent: Agent, stream: list[int], current: list[Any]) -> None:
    """`current` holds the state, if an episode is under way."""
    if isinstance(agent.task, CompiledTask):
        env: Any = agent.batch.job.env
        env.stream[0] = stream
        env.words[: len(current)] = to_words(agent.task.compiled.shape, list(map(frozen, current)))
        if not current:
            agent.batch.leave_episode()
    elif agent.live is not None:
        agent.live.env.words, agent.live.seed, agent.live.in_episode = stream, None, bool(current)
        for state in current:
            agent.live.env.take_up(state)
