"""Ten families of problems that played no part in designing `train`'s search."""

import itertools

import numpy as np
from scipy.stats import binom, poisson

import tdlab


def four_rooms(side=31):
    grid, middle = np.full((side, side), "."), side // 2
    grid[middle], grid[:, middle] = "#", "#"
    for door in (middle // 2, middle + middle // 2):
        grid[middle, door] = grid[door, middle] = "."
    grid[0, 0], grid[-1, -1] = "S", "G"
    return tdlab.Maze("\n".join(map("".join, grid)), slip=0.15, step_reward=0, goal_reward=1, gamma=0.99)


def car_rental(most=12):
    """Two lots. A rental earns 10, and moving a car overnight costs 2."""

    def lot(requests, returns):
        after, earned = np.zeros((most + 1, most + 1)), np.zeros(most + 1)
        for cars, asked, back in itertools.product(range(most + 1), range(20), range(20)):
            probability = poisson.pmf(asked, requests) * poisson.pmf(back, returns)
            after[cars, min(max(cars - asked, 0) + back, most)] += probability
            earned[cars] += 10 * probability * min(cars, asked)
        return after / after.sum(axis=1, keepdims=True), earned

    (first, first_earns), (second, second_earns) = lot(2, 3), lot(4, 2)
    moves, rewards = np.zeros(((most + 1) ** 2, 7, (most + 1) ** 2)), np.zeros(((most + 1) ** 2, 7))
    for state, action in np.ndindex(rewards.shape):
        here, there, moved = *divmod(state, most + 1), action - 3
        if -there <= moved <= here:
            here, there = min(here - moved, most), min(there + moved, most)
            moves[state, action] = np.outer(first[here], second[there]).ravel()
            rewards[state, action] = first_earns[here] + second_earns[there] - 2 * abs(moved)
    return tdlab.Model.from_arrays(moves, rewards, axes="sas", gamma=0.9)


def queue(room=60):
    """A faster server costs more, and so does each waiting customer."""
    table = {}
    for length, (speed, rate) in itertools.product(range(room + 1), enumerate((0.2, 0.35, 0.45, 0.55))):
        steps = ((0.4, min(length + 1, room)), (rate, max(length - 1, 0)), (0.6 - rate, length))
        table.setdefault(length, {})[speed] = [(p, after, -length - 60 * rate**2) for p, after in steps]
    return tdlab.Model.from_table(table, start=0, gamma=0.995)


def bus_engine(miles=90):
    def wear(mileage, cost):
        return [(p, min(mileage + more, miles - 1), -cost) for more, p in enumerate((0.35, 0.6, 0.05))]

    table = {
        mileage: {"keep": wear(mileage, 3 * mileage), "replace": wear(0, 8000)} for mileage in range(miles)
    }
    return tdlab.Model.from_table(table, start=0, gamma=0.999)


def hanoi(discs=7):
    table, goal = {}, (2,) * discs
    for pegs in itertools.product(range(3), repeat=discs):
        table[pegs], top = {}, [pegs.index(peg) if peg in pegs else discs for peg in range(3)]
        for source, target in itertools.permutations(range(3), 2):
            if top[source] < top[target] and pegs != goal:
                after = (*pegs[: top[source]], target, *pegs[top[source] + 1 :])
                table[pegs][source, target] = [(1, after, -1, after == goal)]
    return tdlab.Model.from_table(table, start=(0,) * discs, gamma=1)


def combination_lock(length=25, keys=4):
    """A wrong key starts it over and pays a little. The right one works nine times in ten."""
    code, table = np.random.default_rng(3).integers(keys, size=length).tolist(), {}
    for place, key in itertools.product(range(length), range(keys)):
        right = [(0.9, (place + 1) % length, 10.0 * (place == length - 1)), (0.1, place, 0)]
        table.setdefault(place, {})[key] = right if key == code[place] else [(1, 0, 0.01)]
    return tdlab.Model.from_table(table, start=0, gamma=0.99)


def house_sale(weeks=52, offers=21):
    probabilities = binom.pmf(range(offers), offers - 1, 0.4)
    table = {
        (week, offer): {"sell": [(1, "sold", 20_000 * offer, True)]}
        | ({"wait": [(p, (week + 1, o), -2000) for o, p in enumerate(probabilities)]} if week < weeks else {})
        for week, offer in itertools.product(range(weeks + 1), range(offers))
    }
    return tdlab.Model.from_table(table, start={(0, o): p for o, p in enumerate(probabilities)}, gamma=1)


def pig(target=60):
    """The dice game, played alone for the fewest turns. Rolling is free."""
    table = {}
    for banked, turn in itertools.product(range(target), repeat=2):
        if banked + turn < target:
            rolls = [(1 / 6, (banked, turn + die), 0, False) for die in range(2, 7)]
            rolls = [(p, "won", -1, True) if sum(s) >= target else (p, s, r, end) for p, s, r, end in rolls]
            table[banked, turn] = {
                "roll": [(1 / 6, (banked, 0), -1), *rolls],
                "hold": [(1, (banked + turn, 0), -1)],
            }
    return tdlab.Model.from_table(table, start=(0, 0), gamma=1)


def racetrack(side=24, width=6):
    """An L-shaped track. One push in ten fails, and leaving the track leads back to the start."""

    def move(x, y, dx, dy):
        if x + dx >= side and y + dy >= side - width and y + dy < side:
            return "finish", -1, True
        on_track = y + dy < side and x + dx < side and (x + dx < width or y + dy >= side - width)
        return ((x + dx, y + dy, dx, dy) if on_track else (0, 0, 0, 0)), -1, False

    table = {
        (x, y, dx, dy): {
            (ax, ay): [
                (0.9, *move(x, y, *np.clip((dx + ax, dy + ay), 0, 4).tolist())),
                (0.1, *move(x, y, dx, dy)),
            ]
            for ax, ay in itertools.product((-1, 0, 1), repeat=2)
        }
        for x, y, dx, dy in itertools.product(range(side), range(side), range(5), range(5))
        if x < width or y >= side - width
    }
    return tdlab.Model.from_table(table, start=(0, 0, 0, 0), gamma=1)


def seat_pricing(seats=25, days=120):
    """At most one customer a day, who is willing to pay more as the flight nears."""

    def outcomes(left, day, price):
        sale, last = 0.9 * np.exp(-price / (100 + 2 * day)), day == days - 1
        return [(sale, (left - 1, day + 1), price, last or left == 1), (1 - sale, (left, day + 1), 0, last)]

    table = {
        (left, day): {price: outcomes(left, day, price) for price in range(100, 700, 75)}
        for left, day in itertools.product(range(1, seats + 1), range(days))
    }
    return tdlab.Model.from_table(table, start=(seats, 0), gamma=1)


FAMILIES = (
    *(four_rooms, car_rental, queue, bus_engine, hanoi),
    *(combination_lock, house_sale, pig, racetrack, seat_pricing),
)
PROBLEMS = {family.__name__.replace("_", " "): family for family in FAMILIES}
