"""The pass that rewrites users' Python as one flat, checked function of numbers, for Numba to compile.

It runs the bytecode, so it needs no source. What is known in advance is computed at once, objects are
taken apart into their numbers, calls are inlined, and only the remaining operations are written out.
Each of those comes with the checks under which the machine's result is Python's.
"""
