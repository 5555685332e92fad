"""JAX: one-step SARSA on cart-pole with a Fourier or a radial basis, one seed and float32.

α=ε=0.1 and γ=0.99, with no time limit. Usage: jax_bases.py fourier|rbf POINTS_A_SIDE [steps]
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax_timing import fastest

KIND, SIDE = sys.argv[1], int(sys.argv[2])
STEPS = int(sys.argv[3]) if len(sys.argv) > 3 else 20_000
ALPHA, EPSILON, GAMMA, WIDTH = 0.1, 0.1, 0.99, 0.6
BOUND = jnp.array([2.4, 3.0, 0.21, 3.5])
POINTS = jnp.array(np.array(list(np.ndindex(*[SIDE] * 4))), jnp.float32)
STEP_SIZES = ALPHA / len(POINTS) / jnp.linalg.norm(POINTS, axis=1).clip(min=1)


def fourier(unit):
    return jnp.cos(jnp.pi * POINTS @ unit)


def rbf(unit):
    return jnp.exp(jnp.square(POINTS - (SIDE - 1) * unit).sum(axis=1) / (-2 * WIDTH**2))


def features(state):
    return {"fourier": fourier, "rbf": rbf}[KIND]((state / (2 * BOUND) + 0.5).clip(0, 1))


def cart_pole(state, action):
    sin, cos = jnp.sin(state[2]), jnp.cos(state[2])
    thrust = (20.0 * action - 10 + 0.05 * state[3] ** 2 * sin) / 1.1
    tipping = (9.8 * sin - cos * thrust) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
    return state + 0.02 * jnp.array([state[1], thrust - 0.05 * tipping * cos / 1.1, state[3], tipping])


def step(carried, uniform):
    w, state, x, action = carried
    state = cart_pole(state, action)
    fallen = (jnp.abs(state[0]) > 2.4) | (jnp.abs(state[2]) > np.radians(12))
    state = jnp.where(fallen, 0.1 * uniform[2:] - 0.05, state)
    next_x = features(state)
    next_q = w @ next_x
    next_action = jnp.where(uniform[0] < EPSILON, uniform[1] < 0.5, next_q.argmax()).astype("i4")
    error = 1 + GAMMA * jnp.where(fallen, 0, next_q[next_action]) - w[action] @ x
    return (w.at[action].add(error * STEP_SIZES * x), state, next_x, next_action), None


def train(key):
    start = jnp.zeros((2, len(POINTS))), jnp.zeros(4), features(jnp.zeros(4)), jnp.int32(0)
    return lax.scan(step, start, jax.random.uniform(key, (STEPS, 6)))[0][0]


w, seconds = fastest(train, 1)
assert np.isfinite(w).all()
print(f"wall_steps_per_s={STEPS / seconds:.0f}")
