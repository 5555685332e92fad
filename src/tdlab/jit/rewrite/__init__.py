"""The pass that rewrites users' Python as one flat, checked function of numbers, for Numba to compile.

It runs the bytecode, so it needs no source. What is known in advance is computed at once, objects are
taken apart into their numbers, calls are inlined, and only the remaining operations are written out.
Each of those comes with the checks under which the machine's result is Python's.

Where to look, from the top down:

- `translate` is the entry, and `program` its output, which `jit/programs.py` compiles.
- `values` says what the pass knows of a value, and `ownership` whose code it reads.
- `bytecode`, `instructions` and `control` hold all that depends on the version of Python.
- `frames` and `paths` follow branches and loops, and `forms` joins the values where paths meet.
- `machine` inlines calls of Python functions. `dispatch` sends any other call to `folding`, if it can be made
  at once, or to a handler: `arithmetic`, `functions`, `containers`, `lookups`, `objects`, `arrays`,
  `subscripts`.
- `storage` and `codec` keep a state as a row of words, in compiled code and in Python.

To make one more built-in compile, write it in plain Python in `library/`, under `@replaces(the_built_in)`.
"""
