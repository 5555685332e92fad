"""What is known of the treasure maze beyond its table, which tests/reproductions checks."""

import tdlab


def test_sarsa_is_timid_only_for_a_while_and_only_among_traps():
    patient = tdlab.compare("treasure", "sarsa", episodes=20_000, last=500).summary()
    fearless = tdlab.compare("treasure-open", last=50).summary()
    assert (patient["goal_share"] > 0.99).all()
    assert (fearless["goal_share"] > 0.99).all()
