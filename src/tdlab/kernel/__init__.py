"""Compiled parts and the one loop. Everything here works on arrays and scalars."""
