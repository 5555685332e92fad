"""Playing games: the learners of all players, and the loop that they share."""
