"""The compiled learning step and the loop around it. Everything here works on arrays and scalars."""
