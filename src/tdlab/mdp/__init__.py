"""The finite Markov decision process, and the ways to build one."""
