"""How good the players of a game are."""
