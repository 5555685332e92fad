"""Whether settings suit a task, and how much memory they take together."""

import numpy as np

from tdlab.base import memory
from tdlab.config import schedules
from tdlab.config.policy_settings import POLICIES
from tdlab.config.settings import Settings, worded
from tdlab.dp.graph import can_end
from tdlab.engine import build_features, model_features
from tdlab.envs.task import Task
from tdlab.kernel.values.table import row_length
from tdlab.mdp.model import Model
from tdlab.spaces.box import Box

FIRST_ROWS = 512
"""The initial number of rows of a table that grows."""


def first_rows(task: Task, settings: Settings) -> int:
    """The initial number of rows. With features: one per step that may wait for its update, plus three."""
    if settings.approximates and isinstance(task.states, Box):
        return 3 + (task.cutoff if settings.algorithm.waits_for_episode else settings.n_step)
    return max(task.states.count, FIRST_ROWS * task.grows)


def bytes_per_row(task: Task, settings: Settings) -> int:
    """An estimate of the memory that one state takes."""
    per_pair = 9 + settings.algorithm.bytes_per_pair
    if settings.planning:
        per_pair += 54
    if schedules.by_visits(settings.alpha):
        per_pair += 16
    if settings.explore != "epsilon-greedy":
        per_pair += 24 if settings.explore == "ucb" else 8
    if settings.predicts:
        per_pair += 16
    if settings.lam is not None:
        per_pair += 4
    return int(per_pair * row_length(task.actions.count) + 16 + task.bytes_per_state)


def bytes_per_run(task: Task, settings: Settings) -> int:
    """An estimate of the memory that one run takes before anything has grown."""
    has_lists = settings.lam is not None or bool(settings.planning) or settings.algorithm.waits_for_episode
    weights, per_slot = build_features.sizes(task, settings) if settings.approximates else (0, 0)
    rows = first_rows(task, settings) * (bytes_per_row(task, settings) + 8 * per_slot)
    return rows + (8 + 8 * has_lists) * weights + 2**14 * has_lists + 64 * settings.n_step


def check(task: Task, settings: Settings) -> None:
    """Refuse settings that do not suit this task."""
    shape, model = (task.states.count, task.actions.count), task.model_at()
    what = "a table of {:,} states × {:,} actions".format(*shape)
    if settings.approximates:
        _check_features(task, settings)
    if settings.approximates and settings.algorithm.waits_for_episode and not (task.max_steps or model):
        raise ValueError(
            f"{settings.algo} keeps the features of every step until the episode ends; set max_steps"
        )
    if settings.features is None:
        memory.require(what, 2 * bytes_per_run(task, settings), "use fewer states")
    else:
        what = f"the features {worded(settings.features)} on {task.name}"
        size = 2 * bytes_per_run(task, settings) + build_features.shared_bytes(task, settings)
        memory.require(what, size, "use fewer features")
    if settings.max_memory and not task.grows:
        raise ValueError(f"max_memory would be ignored: the table of {task.name} does not grow")
    if not settings.mask and task.enforces_mask:
        raise ValueError("mask=False would take actions that the simulator forbids; leave out its legal")
    if np.ndim(settings.initial_q):
        by_action = (1, task.actions.count)
        if settings.initial_q.shape != by_action and (task.grows or settings.initial_q.shape != shape):
            whole = "" if task.grows else f"{what}, or "
            raise ValueError(
                f"initial_q has shape {settings.initial_q.shape}, and {task.name} needs {whole}"
                f"one row with a value for each of its {task.actions.count:,} actions"
            )
        if np.any(np.isinf(settings.initial_q) & (model.legal if model else True)):
            raise ValueError("initial_q must be finite for every action that may be taken")
    if settings.predicts and model is not None:
        _check_policies(task, model, settings)
    if settings.average_reward and model is not None and can_end(model):
        raise ValueError(f"average_reward is for tasks without end, and {task.name} can terminate; use gamma")
    if settings.until_gap is not None and model is None:
        raise ValueError(f"until_gap needs the optimum, and {task.name} has no exact model; use until_stable")


def _check_features(task: Task, settings: Settings) -> None:
    if callable(function := settings.features):
        if settings.algorithm.of_states and not model_features.takes(function, 1):
            raise ValueError(f"{settings.algo} learns state values, so its features take the state alone")
        if isinstance(task.states, Box) and not (
            settings.algorithm.of_states or model_features.takes(function, 2)
        ):
            raise ValueError(f"{settings.algo} learns action values, so its features take (state, action)")
    if settings.initial_weights is not None:
        given, needed = len(settings.initial_weights), build_features.sizes(task, settings)[0]
        if given != needed:
            raise ValueError(
                f"initial_weights has {given:,} numbers, and these features have {needed:,} weights"
            )


def _check_policies(task: Task, model: Model, settings: Settings) -> None:
    """The tables were made for the agent's first model, and it may have moved to another."""
    is_missing = ~model.present & ~model.terminal[:, None]
    for name, table in settings.tables().items():
        if name in POLICIES and table[is_missing].any():
            raise ValueError(f"{name} takes an action in a state of {task.name} that has no such action")
