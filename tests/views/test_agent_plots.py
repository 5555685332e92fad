from collections import namedtuple
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageSequence

import tdlab
from tdlab.spaces import box
from tdlab.views.html.report import report
from tdlab.views.plots import figures, gif_episode, states
from tdlab.views.plots.gif import gif
from tdlab.views.plots.kinds import plot_agent as plot
from tdlab.views.plots.names import Names
from tdlab.views.plots.subject import subject_of

Stock = namedtuple("Stock", "shelf week promoted")


@pytest.fixture(scope="module")
def agent():
    agent = tdlab.QLearning("cliff", alpha=0.5, seed=0)
    agent.learn(episodes=1000)
    return agent


@pytest.fixture(scope="module")
def shop():
    """Its value is 10 × shelf + week, and 100 more when promoted, which it seldom is."""
    agent = tdlab.QLearning(actions=4, alpha=1, seed=0)
    for state in [Stock(shelf, week, on) for shelf in (0, 2, 4) for week in (1, 2) for on in (0, 0, 1)][3:]:
        agent.act(state)
        agent.observe(state, 10 * state.shelf + state.week + 100 * state.promoted, terminated=True)
    return agent


def continuous(low, high):
    """Stands in for an agent with features and no env."""
    return SimpleNamespace(
        heading="sarsa on hill",
        has_table=False,
        box=box.between(low, high),
        names=Names(),
        actions=[0, 1],
        task=SimpleNamespace(actions=None),
        env=SimpleNamespace(has_env=False),
        title=str,
        look_up=lambda x: (x @ 10.0 ** np.arange(len(x)), 0),
    )


def surface(agent, **options):
    return figures.on_axes([states.on_plane("values", agent, **options)], None)


def shades(axes):
    return axes.collections[0].get_array().filled(np.nan)


def test_a_grid_shows_values_arrows_and_the_path(agent):
    axes = plot(agent)
    assert axes.images[1].get_array().ravel()[:37].data == pytest.approx(agent.q.max(axis=1)[:37])
    assert axes.images[1].get_array().mask.ravel()[37:].all()  # the cliff and the goal
    quiver = axes.collections[-1]
    arrows = {
        (x, y): (np.sign(u), np.sign(v))
        for x, y, u, v in zip(quiver.X, quiver.Y, quiver.U, quiver.V, strict=True)
    }
    assert (arrows[0, 3], arrows[5, 2], arrows[11, 2]) == ((0, -1), (1, 0), (0, 1))  # rows count downward
    assert axes.lines[0].get_xydata().tolist() == [[0, 3], *([column, 2] for column in range(12)), [11, 3]]


def test_an_agent_that_knows_nothing_shows_no_arrow():
    assert not [shape for shape in plot(tdlab.Sarsa("treasure")).collections if hasattr(shape, "U")]


def test_visits_are_the_agents_own(agent):
    assert plot(agent, "visits").images[1].get_array().filled(0).ravel().tolist() == agent.visits.tolist()


def test_a_long_history_is_drawn_as_means_over_blocks(agent):
    curve, best = plot(agent, "learning", points=10).lines
    assert curve.get_ydata() == pytest.approx(agent.history.returns.reshape(10, 100).mean(axis=1))
    assert (curve.get_xdata()[-1], best.get_ydata()[0]) == (1000, agent.evaluate().optimal_return)


def test_a_curve_keeps_count_of_forgotten_episodes():
    agent = tdlab.Sarsa("treasure", seed=0)
    agent.learn(episodes=5)
    agent.forget_history()
    with pytest.raises(ValueError, match="no finished episode"):
        plot(agent, "learning")
    agent.learn(episodes=3)
    assert plot(agent, "learning").lines[0].get_xdata().tolist() == [6, 7, 8]


def test_tuples_give_a_surface_where_the_agent_has_been_most(shop):
    axes = plot(shop, "surface")
    assert (axes.get_xlabel(), axes.get_ylabel(), axes.texts[0].get_text()) == (
        "shelf",
        "week",
        "At promoted = 0.",
    )
    np.testing.assert_array_equal(shades(axes), [[np.nan, 21, 41], [2, 22, 42]])
    np.testing.assert_array_equal(shades(plot(shop, "surface", dims=(2, 0), at={1: 2}))[1], [22, 122])
    np.testing.assert_array_equal(shades(plot(shop, "visits"))[1], [2, 2, 2])
    assert plot(shop, "surface", ax=Figure().add_subplot(projection="3d")).get_zlabel()


def test_continuous_observations_are_sampled_with_the_others_at_mid_range():
    hill = continuous([0, 0, 2], [1, 2, 4])
    assert shades(surface(hill))[[0, 0, -1], [0, -1, 0]] == pytest.approx([300, 301, 320])
    assert shades(surface(hill, dims=(2, 0), at=[None, 2, None]))[-1, 0] == pytest.approx(221)
    unbounded = continuous([-np.inf], [np.inf])
    assert surface(unbounded).lines[0].get_ydata()[[0, -1]].tolist() == [-3, 3]
    assert surface(unbounded, limits={0: (1, 8)}).lines[0].get_ydata()[[0, -1]].tolist() == [1, 8]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"dims": (0, 0)}, "two different"), ({"dims": (0, 3)}, "dimension"), ({"at": {2: 7}}, "no state")],
)
def test_bad_slices_are_refused(shop, options, message):
    with pytest.raises(ValueError, match=message):
        plot(shop, "surface", **options)


def test_a_fitted_agent_shows_its_states_by_name(tmp_path):
    rows = [("new", "run", 2.0, "scrap", True), ("$worn$", "mend", 1.0, "scrap", True)] * 10
    fitted = tdlab.fit(pd.DataFrame(rows, columns=["state", "action", "reward", "next_state", "terminated"]))
    axes = plot(fitted)
    names = [tick.get_text() for tick in axes.get_xticklabels()]
    dots = {line.get_label(): (names[line.get_xdata()[0]], line.get_ydata()[0]) for line in axes.lines}
    assert dots == {"run": ("new", 2), "mend": (r"\$worn\$", 1)}
    with pytest.raises(ValueError, match="no visits"):
        plot(fitted, "visits")
    with pytest.raises(ValueError, match="no env"):
        gif(fitted, tmp_path / "no.gif")
    report(fitted, tmp_path / "fit.html")
    assert "estimated value" in (tmp_path / "fit.html").read_text(encoding="utf-8")


def test_a_gif_has_a_frame_for_each_step_of_the_greedy_episode(agent, tmp_path):
    assert [moment.observation for moment in gif_episode.play(subject_of(agent), 200, 0)] == [
        36,
        *range(24, 36),
        47,
    ]
    gif(agent, tmp_path / "walk.gif")
    with Image.open(tmp_path / "walk.gif") as film:
        frames = [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(film)]
    reach = [np.nonzero(np.abs(frame - (213, 94, 0)).sum(axis=2) < 20)[1].max() for frame in frames]
    assert len(frames) == 14
    assert (np.diff(reach[1:13]) > 0).all()  # the dot goes right along the cliff


def test_a_policy_that_loops_is_cut_short():
    moments = gif_episode.play(subject_of(tdlab.Sarsa("cliff")), 5, 0)
    assert (len(moments), moments[-1].total, moments[-1].ending) == (6, -5, "and so on")


class Lamp(gym.Env):
    """It turns from red to blue."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(4)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.colour = (255, 0, 0)
        return 0, {}

    def step(self, action):
        self.colour = (0, 0, 255)
        return 1, 1.0, True, False, {}

    def render(self):
        return np.full((4, 6, 3), self.colour, np.uint8)


@pytest.mark.parametrize(("by_name", "render"), [(True, True), (False, True), (True, False)])
def test_an_env_that_renders_is_filmed_unless_asked_not_to(by_name, render, tmp_path, monkeypatch):
    monkeypatch.setitem(gym.registry, "Lamp-v0", gym.envs.registration.EnvSpec("Lamp-v0", Lamp))
    gif(tdlab.Sarsa("Lamp-v0" if by_name else Lamp), tmp_path / "lamp.gif", render=render)
    with Image.open(tmp_path / "lamp.gif") as film:
        middles = [frame.convert("RGB").getpixel((400, 250)) for frame in ImageSequence.Iterator(film)]
    expected = [(255, 0, 0), (0, 0, 255)] if render else [(255, 255, 255)] * 2
    np.testing.assert_allclose(middles, expected, atol=8)


def test_pictures_draw_nothing_from_the_agents_streams(tmp_path):
    shown, unseen = (tdlab.Sarsa("treasure", seed=3) for _ in range(2))
    shown.learn(steps=1001)
    gif(shown, tmp_path / "a.gif", steps=3)
    report(shown, tmp_path / "a.html")
    shown.learn(steps=1000)
    unseen.learn(steps=2001)
    np.testing.assert_array_equal(shown.q, unseen.q)
