"""`report`: one self-contained page with the finding, then figures, tables and the command."""

from collections.abc import Iterator, Mapping
from typing import Any

from tdlab.agents.agent import Agent
from tdlab.agents.players import Players
from tdlab.base import files, markup
from tdlab.base.markup import Html, joined, tag
from tdlab.evaluation.evaluate import evaluate
from tdlab.evaluation.result import Evaluation
from tdlab.evaluation.solution import Solution
from tdlab.experiments.results import provenance
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.game_comparison import GameComparison
from tdlab.experiments.results.text import scope
from tdlab.offline.agent import FittedAgent
from tdlab.offline.evaluate import shown
from tdlab.views.html import repeat, tables
from tdlab.views.plots import curves, figures, games, grid_maps, kinds, slices, sweeps
from tdlab.views.plots.style import COLOURS
from tdlab.views.plots.subject import Subject, subject_of

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 62em; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.6em; margin-bottom: 0.5em }
h2 { font-size: 1.15em; margin: 1.8em 0 0.4em }
h1, h2, p { overflow-wrap: anywhere }
table { font-size: 0.9em }
figure { margin: 1.4em 0; break-inside: avoid }
figure img { display: block; margin-bottom: 0.4em }
pre { background: #f3f3f3; padding: 0.8em 1em; white-space: pre-wrap; overflow-wrap: anywhere }
.finding { font-size: 1.2em; background: #eef5fa; border-left: 4px solid #0072b2; padding: 0.7em 1em }
@media (max-width: 40em) { .tdlab table tr > th { white-space: normal } }
"""
CONTENT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
CAPTIONS = {
    "values": "The value of each state. States in which no action was taken are left blank.",
    "policy": "The greedy action in each state.",
    "learning": "The agent's performance during learning, exploration included.",
    "visits": "How many steps were taken from each state.",
    "iterations": "How the values and the policy converged.",
}
FUNCTION_CAPTION = "The value that the agent's features give to each state."
ARROWS_CAPTION = "Arrows are the greedy moves, and the broad line is their likeliest path."
TARGET_CAPTION = "Arrows are the target policy's likeliest moves, where it prefers any."
COMPARISON_CAPTIONS = {
    "heatmap": "Means over all seeds. The best cell is slightly flattered by luck, so the finding "
    "chooses the best setting on half of the seeds and scores it on the others.",
    "sensitivity": "How much the result depends on the setting.",
    "learning": "The learners' performance during learning, exploration included.",
    "tracked": "The tracked measures at each checkpoint.",
    "policy": "The final greedy policy of a median run, with its likeliest path.",
}
DEVIATION = "The greedy play after player 0 is made to take the other action that pays it most at once."


def check_path(path: files.FilePath) -> None:
    figures.check_path(path, ["html", "htm"])


def report(source: kinds.Drawable, path: files.FilePath) -> None:
    """Write an HTML page about an agent, a solution or a comparison. It needs no other file or network."""
    if not isinstance(source, kinds.Drawable):
        raise TypeError(
            f"a report is about an agent, a solution or a comparison, not a {type(source).__name__}"
        )
    check_path(path)
    if isinstance(source, Agent):
        page = _page(f"{source.algo} on {source.task.name}", _of_agent(source))
    elif isinstance(source, Solution):
        page = _page(f"{source.algo} on {source.task.name}", _of_solution(source))
    elif isinstance(source, Players):
        page = _page(f"{' vs '.join(source.names)} on {source.match.game.name}", _of_players(source))
    elif isinstance(source, GameComparison):
        page = _page(_listed(source.envs), _of_game(source))
    else:
        names = list(dict.fromkeys(arm.name for arm in source))
        page = _page(f"{_listed(names)} on {_listed(source.envs)}", _of_comparison(source))
    with files.replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _page(title: str, parts: Iterator[Html]) -> str:
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": CONTENT_POLICY}),
        tag("title", title),
        tag("style", Html(markup.STYLE + STYLE)),
    ]
    body = tag("body", tag("h1", title), Html("\n".join(parts)), class_="tdlab")
    return f"<!DOCTYPE html>\n{tag('html', tag('head', *head), body, lang='en')}\n"


def _of_comparison(result: Comparison) -> Iterator[Html]:
    yield tag("p", result.finding, class_="finding")
    for part in map(result.of, result.envs):
        yield tag("h2", scope(part))
        swept = len(sweeps.varied(part))
        wanted = {
            "heatmap": swept > 1,
            "sensitivity": swept,
            "learning": True,
            "tracked": part.arms[0].tracking is not None and part.arms[0].tracking.measures,
            "policy": kinds.has_policies(part),
        }
        yield from (_figure(part, kind, COMPARISON_CAPTIONS[kind]) for kind in wanted if wanted[kind])
        yield tables.measures_table(part)
    yield _command_section(result.command, _versions("Run with", result.versions))


def _of_game(result: GameComparison) -> Iterator[Html]:
    yield result._html()
    if len(result) <= games.MOST_PANELS:
        yield _figure(result, "learning", "Each player's reward per step while learning.")
        if all(arm.task.repeated and not arm.diverged.all() for arm in result):
            yield _figure(result, "deviation", DEVIATION)
    yield _command_section(result.command, _versions("Run with", result.versions))


def _of_players(players: Players) -> Iterator[Html]:
    yield players._html()
    if players.game is not None:
        yield players.evaluate()._html()
    if min(len(agent.history) for agent in players) > 1:
        yield _figure(players, "learning", "Each player's return while learning.")
    if players.match.game.repeated is not None:
        yield _figure(players, "deviation", DEVIATION)


def _of_agent(agent: Agent) -> Iterator[Html]:
    yield from _finding(agent)
    subject = subject_of(agent)
    if agent.steps or isinstance(agent, FittedAgent):
        yield from _values_and_policy(subject)
    if len(agent.history) > 1:
        yield _figure(agent, "learning", CAPTIONS["learning"])
    if subject.has_visits:
        yield _figure(agent, "visits", CAPTIONS["visits"])
    for name in curves.tracked_names(agent.history):
        yield _figure(agent, "learning", f"The tracked measure {name} at each checkpoint.", metric=name)
    written = _versions("Written with", provenance.versions())
    if isinstance(agent, FittedAgent):
        yield _command_section(repeat.fit_command(agent), written)
        return
    yield joined(tag("h2", "The agent"), tables.about_agent(agent))
    if agent.steps and not agent.task.is_stepped_by_user:
        caveat = "This gives the same agent, unless its settings or its env were changed during learning."
        yield _command_section(repeat.command(agent), caveat, written)


def _of_solution(solution: Solution) -> Iterator[Html]:
    subject = subject_of(solution)
    found = "The optimum" if solution.exact else "The last iteration, which had not converged"
    of_model = "" if solution.model.sample is None else " of the estimated model"
    yield tag("p", f"{found}{of_model}: {solution.facts()}.", class_="finding")
    if solution.model.sample is not None:
        yield joined(
            tag("h2", "Its policy on the env itself"),
            evaluate(solution.env, solution, gamma=solution.gamma, episodes=100)._html(),
        )
    yield from _values_and_policy(subject)
    if solution.record is not None:
        yield _figure(solution, "iterations", CAPTIONS["iterations"])
    if subject.has_visits:
        yield _figure(solution, "visits", CAPTIONS["visits"])
    yield joined(tag("h2", "The solution"), solution._html())
    yield _command_section(repeat.solve_command(solution), _versions("Written with", provenance.versions()))


def _values_and_policy(subject: Subject) -> Iterator[Html]:
    """On a grid, one figure shows both."""
    source = subject.source
    if subject.grid is not None:
        caption = f"{CAPTIONS['values']} {TARGET_CAPTION if subject.predicts else ARROWS_CAPTION}"
        yield _figure(source, "values", caption, numbers=grid_maps.fits_numbers(subject.grid))
        return
    yield _figure(source, "values", CAPTIONS["values"] if subject.has_table else FUNCTION_CAPTION)
    if not subject.predicts and (slices.has_plane(subject) or len(subject.actions) > len(COLOURS)):
        yield _figure(source, "policy", CAPTIONS["policy"])


def _finding(agent: Agent) -> Iterator[Html]:
    """The finding about an agent, and the evaluation that it is based on."""
    if isinstance(agent, FittedAgent):
        fit = agent.summary
        finding = f"The policy's estimated value is {shown(fit.value, fit.value_interval)}."
        yield tag("p", "No estimate could be made." if fit.value is None else finding, class_="finding")
        yield agent.summary._html()
        return
    try:
        agent.task.require_env()
    except ValueError as reason:
        yield tag("p", f"The policy was not evaluated: {reason}.", class_="finding")
        return
    evaluation = agent.evaluate()
    found = (
        _accuracy(evaluation) if agent.settings.predicts else f"the greedy policy {_performance(evaluation)}"
    )
    yield tag("p", f"After {agent.steps:,} steps, {found}.", class_="finding")
    yield evaluation._html()


def _accuracy(result: Evaluation) -> str:
    if result.value_error is not None:
        return f"the predicted values of the target policy have an RMS error of {result.value_error:.4g}"
    return (
        f"the target policy's value from the start is predicted to be {result.predicted_value:.4g}, "
        f"and rollouts give about {result.value:.4g}"
    )


def _performance(result: Evaluation) -> str:
    own, best, noun = result.value, result.optimal_value, "a value from the start"
    if result.gain is not None:
        own, best, noun = result.gain, result.optimal_gain, "a reward per step"
    elif best is None:
        own, noun = result.mean_return, "a return per episode"
    figure = f"{noun} of {own:.4g}" if result.exact else f"{noun} of about {own:.4g}"
    if best is None:
        return f"has {figure}; no optimum is known to compare it with"
    if result.exact and not result.loops_at_a_loss and own >= best - 1e-9 * abs(best):
        return f"is optimal, with {figure}"
    looping = "can loop for ever, and " if result.loops_at_a_loss else ""
    return f"{looping}has {figure}, against the optimum's {best:.4g}"


def _figure(source: Any, kind: str, caption: str, **options: Any) -> Html:
    picture = markup.image(figures.drawn(kinds.panels_of(source, kind, **options)), caption)
    return tag("figure", picture, tag("figcaption", caption, class_="quiet"))


def _command_section(command: str, *remarks: str) -> Html:
    return joined(tag("h2", "To repeat it"), tag("pre", command), markup.paragraphs(remarks, class_="quiet"))


def _versions(lead: str, versions: Mapping[str, str]) -> str:
    return f"{lead} {', '.join(f'{name} {version}' for name, version in versions.items())}."
