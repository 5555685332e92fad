"""How the JAX baselines are timed."""

import time

import jax


def fastest(train, seeds):
    """The result of `train` over so many seeds, and the seconds of its best run. Compiling is apart."""
    keys = jax.random.split(jax.random.key(0), seeds)
    keys = keys[0] if seeds == 1 else keys
    compiled = jax.jit(train if seeds == 1 else jax.vmap(train)).lower(keys).compile()
    times = []
    for _ in range(5):
        started = time.perf_counter()
        result = jax.block_until_ready(compiled(keys))
        times.append(time.perf_counter() - started)
    return result, min(times)
