"""Reading tables of transitions, as people save them."""
