"""A function's instructions, with its loops and the variables that are still needed at each point."""

import dis
import functools
import types

JUMPS = frozenset(dis.hasjrel)
ALWAYS_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
RETURNS, RAISES = ("RETURN_VALUE", "RETURN_CONST"), ("RAISE_VARARGS", "RERAISE")
STORES = ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "STORE_GLOBAL", "STORE_DEREF")


class Listing:
    """Instructions go by their index. Exception handlers are never reached: Python handles every error."""

    def __init__(self, code: types.CodeType) -> None:
        self.code, self.instructions = code, list(dis.get_instructions(code))
        self._indices = {instruction.offset: at for at, instruction in enumerate(self.instructions)}
        self.loops = self._loops()
        """From the first instruction of each loop to its last."""
        self.live = self._live()
        self.doomed = self._doomed()
        """The instructions from which every way ends in `raise`."""
        self.catches = any(instruction.opname == "PUSH_EXC_INFO" for instruction in self.instructions)
        self.handlers_store = self.catches and any(
            instruction.opname in STORES and at not in self.live
            for at, instruction in enumerate(self.instructions)
        )
        """Whether an `except` assigns to something that may outlive the call."""

    def target(self, at: int) -> int:
        return self._indices[self.instructions[at].argval]

    def successors(self, at: int) -> list[int]:
        instruction = self.instructions[at]
        if instruction.opname in RETURNS + RAISES:
            return []
        following = [] if instruction.opname in ALWAYS_JUMPS else [at + 1]
        return [*following, self.target(at)] if instruction.opcode in JUMPS else following

    def reachable(self, start: int) -> list[int]:
        found, waiting = set(), [start]
        while waiting:
            if (at := waiting.pop()) not in found:
                found.add(at)
                waiting += self.successors(at)
        return sorted(found)

    def _doomed(self) -> set[int]:
        doomed, before = (
            {at for at in self.live if self.instructions[at].opname not in (*RETURNS, "YIELD_VALUE")},
            None,
        )
        while doomed != before:
            before = set(doomed)
            for at in sorted(doomed, reverse=True):
                if not doomed.issuperset(self.successors(at)):
                    doomed.remove(at)
        return doomed

    def _loops(self) -> dict[int, int]:
        loops = {to: at for at in self.reachable(0) for to in self.successors(at) if to <= at}
        for first in sorted(loops, reverse=True):  # a `while` with `continue` makes two that overlap
            loops[first] = max(last for inner, last in loops.items() if first <= inner <= loops[first])
        return loops

    def _live(self) -> dict[int, frozenset[str]]:
        live: dict[int, frozenset[str]] = dict.fromkeys(self.reachable(0), frozenset())
        before, code = None, self.code
        for_super = {"__class__", *code.co_varnames[:1]} if "__class__" in code.co_freevars else set()
        while live != before:
            before = dict(live)
            for at in reversed(before):
                read, written = _variables(self.instructions[at])
                live[at] = (
                    frozenset().union(*(live[to] for to in self.successors(at))) - written | read | for_super
                )
        return live


def _variables(instruction: dis.Instruction) -> tuple[set[str], set[str]]:
    """The local variables that an instruction reads, and those that it writes."""
    if instruction.opcode not in dis.haslocal + dis.hasfree:
        return set(), set()
    names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
    if instruction.opname == "STORE_FAST_LOAD_FAST":
        return {names[1]} - {names[0]}, {names[0]}
    return (set(), set(names)) if instruction.opname.startswith("STORE_FAST") else (set(names), set())


@functools.lru_cache(maxsize=1024)
def listing_of(code: types.CodeType) -> Listing:
    return Listing(code)
