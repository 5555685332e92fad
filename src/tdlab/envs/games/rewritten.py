"""A game's one compiled function, as Python for the rewriting pass to read. Only the pass runs it."""

from typing import Any

from tdlab.envs.games import turns
from tdlab.envs.simulator.rewritten import allow, allow_only, clear
from tdlab.jit.rewrite.functions import inline
from tdlab.jit.rewrite.library.generator import Rng
from tdlab.jit.rewrite.library.memory import read_state, write_key, write_state
from tdlab.kernel.dynamics.simulator import GOES_ON, RESET, TERMINATED


def advance(game: Any, most_actions: int, action: Any, *addresses: Any) -> Any:
    """As a simulator's `advance`, for one turn."""
    at_state, at_words, at_stream, at_legal, at_reward, _ = addresses
    rng, reward, is_over = Rng(at_stream), 0.0, False
    if action == RESET:
        position = turns.start(game, rng)
    else:
        position, reward, is_over = turns.move(game, read_state("state", at_state), action, rng)
    inline("store({}, 0, to_bits({}))", None, at_reward, reward)
    inline("store({}, 1, to_bits({}))", None, at_reward, float(turns.signal(game, position)))
    observation = turns.observation(game, position)
    write_key("observation", at_words, observation)
    clear(at_legal, most_actions)
    if turns.has_choice(position) and not is_over:
        legal = turns.ask(game, "legal", position) if "legal" in game else None
        for players, actions, policy in game["groups"]:
            if position[1] in players:
                allow(at_legal, actions, legal, "legal" in game)
                if policy in game:
                    allow_only(at_legal, actions, game[policy](observation))
    write_state("state", at_state, position)
    return TERMINATED if is_over else GOES_ON
