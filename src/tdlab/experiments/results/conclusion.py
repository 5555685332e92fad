"""What a comparison found, in plain sentences."""

from collections.abc import Iterable, Iterator

from tdlab.evaluation import diagnostics
from tdlab.experiments.results import selection, sentences
from tdlab.experiments.results.results import Results
from tdlab.stats.intervals import Mean

ENOUGH_SEEDS = 10


def of(result: Results) -> list[str]:
    """The finding: the answer for each env, and then any reasons to doubt it."""
    if len(result.envs) == 1:
        found = list(_answer(result))
    else:
        answers = {env: list(_answer(result.of(env))) for env in result.envs}
        each = [f"{env}, {_joined(answer)}" for env, answer in answers.items() if answer]
        found = [f"On {'; on '.join(each)}."] if each else []
    doubts = _joined(list(_doubts(result)))
    return [*found, f"{doubts[0].upper()}{doubts[1:]}."] if doubts else found


def _joined(texts: list[str]) -> str:
    """Join sentences with semicolons, leaving off the last full stop. Learners' names keep their case."""
    own_words = ("These ", "The ", "There ", "Its ")
    clauses = (text[0].lower() + text[1:] if text.startswith(own_words) else text for text in texts)
    return "; ".join(text.removesuffix(".") for text in clauses)


def _answer(result: Results) -> Iterator[str]:
    yield from _out_of_reach(result)
    if len(result.seeds) < 2:
        return
    try:
        name, runs = selection.scores(result, None)
        if len(result) == 1:
            yield f"{result.arms[0].label} has {sentences.score(name, Mean.of(runs[0]), result.seeds)}."
        elif len(result) == 2:
            gap = Mean.of_difference(runs[1], runs[0])
            yield sentences.difference(result.arms[1], result.arms[0], name, gap, result.seeds)
        else:
            yield from selection.best(result).sentences()
    except selection.Unanswerable as reason:
        yield f"There is no best learner to name ({reason})."


def _out_of_reach(result: Results) -> Iterable[str]:
    """Remarks on goals that cannot be reached, once for each time limit.

    Baselines are skipped, since a baseline's model allows only that baseline's actions.
    """
    models = {arm.task.max_steps: arm.final_model for arm in result if not arm.is_baseline}
    return dict.fromkeys(
        remark for model in models.values() if model for remark in diagnostics.of_reach(model)
    )


def _doubts(result: Results) -> Iterator[str]:
    if len(result.seeds) < 2:
        yield "one seed is too few: it gives no interval, and cannot show that learners differ"
    elif len(result.seeds) < ENOUGH_SEEDS:
        yield f"{len(result.seeds)} seeds are too few to trust an interval: use {ENOUGH_SEEDS} or more"
    if diverged := sum(int(arm.diverged.sum()) for arm in result):
        runs = len(result) * len(result.seeds)
        counted = (
            "only if they reached the part that is measured"
            if result.window
            else "with what they earned until then"
        )
        yield f"{diverged:,} of {runs:,} runs diverged, and count {counted}"
