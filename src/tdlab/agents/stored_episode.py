"""In a saved file: what it takes, beside the run's counters, to go on in the middle of an episode."""

from typing import Any

from tdlab.agents.agent import Agent
from tdlab.envs.labels import from_plain, to_plain
from tdlab.envs.simulator import SimulatorEnv
from tdlab.envs.simulator_task import CompiledTask
from tdlab.envs.simulator_words import to_words
from tdlab.envs.task import ModelTask
from tdlab.kernel.run import NOWHERE


def describe(agent: Agent) -> dict[str, Any]:
    """A simulator's stream is the same whether it is compiled or not, so either can resume the other."""
    found: dict[str, Any] = {"in_own_loop": agent.is_taking_turns}
    if isinstance(agent.task, CompiledTask):
        return found | {"simulator_stream": agent.batch.job.env.stream[0].tolist()}  # type: ignore[attr-defined]
    if agent.live is None:
        return found
    if not isinstance(env := agent.live.env, SimulatorEnv):
        return found | {"env_stream": agent.live.stream()}
    if agent.live.seed is None:
        found["simulator_stream"] = env.words
    return found | {"simulator_state": [to_plain(env.state)] * agent.live.in_episode}


def restore(agent: Agent, header: dict[str, Any]) -> None:
    task, state = agent.task, int(agent.batch.runs["state"][0])
    if "simulator_stream" in header and hasattr(task, "simulator"):
        current = [task.states.label(state)] if state != NOWHERE else []
        if "simulator_state" in header:  # as it was given, where a label is frozen
            current = [from_plain(label) for label in header["simulator_state"][: len(current)]]
        _restore_simulator(agent, header["simulator_stream"], current)
    elif agent.live is not None:
        agent.live.resume(header.get("env_stream"), agent.steps)
    if header["in_own_loop"] and not isinstance(task, CompiledTask):
        agent.take_turns().resume()
    elif isinstance(task, ModelTask):
        agent.batch.leave_impossible_episode(None if "env_stream" in header else task.model_at(agent.steps))
    elif isinstance(task, CompiledTask) and (header["in_own_loop"] or "simulator_stream" not in header):
        agent.batch.leave_episode()


def _restore_simulator(agent: Agent, stream: list[int], current: list[Any]) -> None:
    """`current` holds the state, if an episode is under way."""
    if isinstance(agent.task, CompiledTask):
        env: Any = agent.batch.job.env
        env.stream[0], env.words[: len(current)] = stream, to_words(agent.task.compiled.shape, current)
        if not current:
            agent.batch.leave_episode()
    elif agent.live is not None:
        agent.live.env.words, agent.live.seed, agent.live.in_episode = stream, None, bool(current)
        for state in current:
            agent.live.env.take_up(state)
