"""`compare`: several learners over many seeds."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from tdlab.base import checks, machine
from tdlab.base.files import FilePath
from tdlab.experiments.execution import dask_backend, runner
from tdlab.experiments.results import selection
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.game_comparison import GameComparison
from tdlab.experiments.results.metrics import Metric
from tdlab.experiments.results.provenance import Origin, versions
from tdlab.experiments.spec import games, grid, toml_file
from tdlab.experiments.spec.request import Request, command_of


def compare(
    env: Any,
    algos: Any = None,
    *,
    seeds: int | Sequence[int] | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    baselines: Mapping[str, Any] | None = None,
    last: int | None = None,
    metric: Metric | None = None,
    track: Any = None,
    checkpoints: int | Sequence[int] | None = None,
    callback: Any = None,
    env_args: Mapping[str, Any] | None = None,
    out: FilePath | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    progress: bool = True,
    **settings: Any,
) -> Comparison | Any:
    """Run each learner once per seed. Run i equals the agent with `seed=i`, bit for bit.

    `env` may be a list of envs, or an experiment's TOML file, which the other arguments override.
    `algos` is a list or, to give learners settings of their own, a dict by name:
    `{"plain": "q-learning", "dyna-q": {"algo": "q-learning", "planning": 20}}`.
    `seeds=n` means 0 to n − 1, and a list names them. A list given for a setting is swept.
    By default SARSA and Q-learning get 100 seeds of 500 episodes (200 on the treasure mazes), on all cores.
    `baselines` names policies that do not learn, such as `{"current rule": function}`.
    `last` limits the statistics to that many final episodes or steps, and `metric` picks the best setting.
    `track`, `checkpoints` and `callback` apply to each run as in `Agent.learn`; see an arm's `tracked`.
    `out` is a folder that keeps the runs as they finish. A later call redoes one stored run, to check that
    nothing has changed, and then does only those that are missing.
    `scheduler`, an address, or `client` moves the work to Dask.
    On a game, run i equals `Players` with `seed=i`, and the result is a `GameComparison`.
    """
    given = {"algos": algos, "seeds": seeds, "episodes": episodes, "steps": steps, "baselines": baselines}
    given |= {"last": last, "metric": metric, "env_args": env_args, "out": out, "workers": workers}
    given |= {"track": track, "checkpoints": checkpoints, "callback": callback}
    given |= {"scheduler": scheduler, "client": client, **settings}
    given = {name: value for name, value in given.items() if value is not None}
    return _compare(progress, **toml_file.merged(env, given))


def _compare(
    progress: bool,
    out: Any = None,
    workers: Any = None,
    scheduler: Any = None,
    client: Any = None,
    **given: Any,
) -> Any:
    dask_backend.check(scheduler, client, workers)
    workers = machine.cores() if workers is None else checks.whole("workers", workers, 1, 1024)
    request = Request.of(**given)
    if out is not None and request.callback is not None:
        raise ValueError(
            "a callback would not see the runs that a folder already holds; leave out one of the two"
        )
    result = _without_runs(request, workers)
    arms = result.arms
    with dask_backend.connected(scheduler, client) as client:
        run = functools.partial(runner.run_all, workers=workers, client=client, progress=progress)
        if out is None:
            run(arms)
            return result
        from tdlab.experiments.store import folder

        with folder.opened(out, result, functools.partial(run, doing="Checking stored runs")) as store:
            run(arms, store=store)
    return result


def _without_runs(request: Request, workers: int) -> Comparison | GameComparison:
    arms: Any
    if request.has_games:
        arms, swept = games.arms_of(request, workers)
    else:
        arms, swept = grid.arms_of(request, workers), request.swept
        selection.check(request.metric, arms)
    last = None if request.last is None else int(request.last)
    origin = Origin([command_of(request)], [versions()])
    if request.has_games:
        return GameComparison(arms, swept, last, origin)
    return Comparison(arms, swept, last, request.metric, origin)
