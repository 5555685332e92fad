"""Planning in the Dyna maze (Sutton & Barto, Figure 8.2).

α=0.1, ε=0.1, γ=0.95, and the book's model, which remembers the last outcome.
The book does not say when the maze counts as learned. Here it is the first episode whose mean length over
30 runs (the book's number) is at most twice the shortest path. A stricter test gives later episodes.
The first episode is a random walk, whatever the planning, so its expected length is known exactly.
"""

from collections.abc import Iterator

from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, book, computed, curve, panels, plotted, reproduce

EPISODES_TO_LEARN = {0: 25, 5: 5, 50: 3}  # by planning steps


def run(figure: Figure) -> Iterator[Row]:
    counting = {"step_reward": -1, "goal_reward": -1, "gamma": 1}  # a value is then minus the steps
    shortest = -tdlab.solve("dyna-maze", env_args=counting).start_value
    walk = -tdlab.solve("dyna-maze", epsilon=1, env_args=counting).start_value
    yield Row("shortest path", shortest, computed("14"))
    yield Row("steps of a random walk", walk, computed("868.7"))

    (axes,) = panels(figure, 1)
    axes.set(xlabel="episode", ylabel="steps per episode")
    for planning, episodes in EPISODES_TO_LEARN.items():
        (arm,) = tdlab.compare(
            "dyna-maze", "q-learning", planning=planning, remember="last", episodes=50, seeds=900
        )
        curve(axes, arm.ends, arm.lengths, f"{planning} planning steps")
        curves = arm.lengths.reshape(-1, 30, 50).mean(axis=1)  # each is a repeat of the book's experiment
        learned = arm.ends[(curves <= 2 * shortest).argmax(axis=1)]
        yield Row(f"episodes to learn, planning={planning}", learned, plotted(episodes, runs=1))
    yield Row("steps of the first episode", arm.lengths[:, 0], computed("868.7"))
    yield Row("steps of the first episode", arm.lengths[:, 0], book("1700", runs=30))


if __name__ == "__main__":
    print(reproduce(run, plot="dyna-maze.png"))
