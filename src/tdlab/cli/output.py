"""Results on standard output: words for people, or strict JSON for programs."""

import dataclasses
import json
import math
import sys
from typing import Any

import numpy as np


def emit(as_json: bool, data: Any, text: Any) -> None:
    """Print `data()` as JSON, or else `text()`. Only the one that is printed is computed."""
    if as_json:
        print(json.dumps(_plain(data()), allow_nan=False))
    else:
        from tdlab.views.terminal.colour import show

        show(text())


def _plain(value: Any) -> Any:
    """The value in types that JSON can hold. Infinity and NaN become null."""
    if isinstance(value, np.ndarray):
        return (
            np.where(np.isfinite(value), value, np.array(None)) if value.dtype.kind == "f" else value
        ).tolist()
    if isinstance(value, np.generic):
        value = value.item()
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def draw(result: Any, path: Any, kind: str | None = None) -> None:
    if path is not None:
        from tdlab.views.plots import kinds

        kinds.save(result, path, kind)
        print(f"Wrote {path}", file=sys.stderr)


def with_picture(text: str, model: Any, policy: Any) -> str:
    from tdlab.mdp import ascii_policy

    return (
        "\n".join([*ascii_policy.policy_picture(model, policy()), "", text])
        if ascii_policy.can_draw(model)
        else text
    )


def report_agent(agent: Any, as_json: bool, episodes: int | None = None, with_tracked: bool = False) -> None:
    """Evaluate an agent, and print the result, after its checkpoints if those are wanted."""
    result = agent.evaluate(episodes)

    def data() -> dict[str, Any]:
        about = {"env": agent.task.name, "how": agent.task.how, "algo": agent.algo, "seed": agent.seed}
        learned = {"settings": agent.settings.plain(), "steps": agent.steps, "episodes": agent.episodes}
        tracked = {"tracked": agent.history.tracked.to_dict("list")} if with_tracked else {}
        figures = {**_plain(result), "gap": result.gap, "interval": result.interval}
        return {**about, **learned, **figures, **tracked}

    def text() -> str:
        heading = (
            f"{agent.algo} on {agent.task.name}, after {agent.steps:,} steps and {agent.episodes:,} episodes"
        )
        if with_tracked:
            heading = f"{agent.history.tracked.to_string(index=False)}\n\n{heading}"
        if agent.settings.predicts:
            return f"{heading}\n{result}"
        return with_picture(f"{heading}\n{result}", agent.task.model_at(agent.steps), lambda: agent.policy)

    emit(as_json, data, text)
