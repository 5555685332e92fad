"""Following every path through one call of a function, in the order of its instructions."""

from collections.abc import Callable
from typing import Any

from tdlab.jit.rewrite.bytecode import Listing
from tdlab.jit.rewrite.paths import Path, Writer
from tdlab.jit.rewrite.values import Growing, Unsupported, options_of

UNROLLED, NESTED_UNROLLED, COLLECTED = 12, 64, 128
"""The most rounds that are written out: of a loop, of nested loops, and of one that fills a list."""
MOST_WIDENINGS = 30


class Frame:
    """`step` runs one instruction. `rounds` says how many rounds a `for` has left, if that is known."""

    def __init__(
        self,
        writer: Writer,
        listing: Listing,
        scope: dict[str, Any],
        step: Callable[["Frame"], None],
        rounds: Callable[[], int | None],
    ) -> None:
        self.writer, self.listing, self.scope, self._step, self._rounds = writer, listing, scope, step, rounds
        self.at, self.base = 0, len(writer.path.stack)
        self.keywords: tuple[str, ...] = ()
        self.unrolled = 1
        """How many times the current instruction is written out."""
        self.collects = False
        """For a generator: whether its items go into a list."""
        self._waiting: dict[int, list[Path]] = {}
        """The paths that have come to each instruction. Those that have returned wait at −1."""

    def run(self) -> Any:
        self.go(0)
        self._run_between(0, len(self.listing.instructions))
        self.writer.merge(self._waiting.pop(-1, []))
        return self.writer.path.stack.pop()

    def go(self, to: int, path: Path | None = None) -> None:
        """Let a path go on at an instruction, without the variables that it will not read again."""
        path, live = path or self.writer.path, self.listing.live[to]
        path.frames[-1] = {name: value for name, value in path.frames[-1].items() if name in live}
        self._waiting.setdefault(to, []).append(path)

    def leave(self, result: Any, path: Path | None = None) -> None:
        path = path or self.writer.path
        path.frames.pop()
        path.stack[self.base :] = [result]
        self._waiting.setdefault(-1, []).append(path)

    def _run_between(self, first: int, last: int) -> None:
        while due := [at for at in self._waiting if first <= at <= last]:
            self.at = min(due)
            self.writer.merge(self._waiting.pop(self.at))
            if self.at in self.listing.loops:
                self._run_loop(self.at)
            else:
                self.writer.attempt(self.writer.path, lambda: self._step(self))

    def _run_round(self, head: int) -> list[Path]:
        """Run a loop's body once, and give the paths that come back to its head."""
        self.at = head
        self.writer.attempt(self.writer.path, lambda: self._step(self))
        self._run_between(head + 1, self.listing.loops[head])
        return self._waiting.pop(head, [])

    def _run_loop(self, head: int) -> None:
        """Write out each round of a short loop. Keep any other as a loop."""
        outer, is_for = self.unrolled, self._is_for(head)
        try:
            while (
                is_for and (rounds := self._rounds()) is not None and rounds <= self._most_rounds(head, outer)
            ):
                self.unrolled = max(self.unrolled, outer * rounds)
                if not (back := self._run_round(head)):
                    return
                self.writer.merge(back)
            self._keep_loop(head)
        finally:
            self.unrolled = outer

    def _is_for(self, head: int) -> bool:
        names = (instruction.opname for instruction in self.listing.instructions[head:])
        return next(name for name in names if name != "EXTENDED_ARG") == "FOR_ITER"

    def _most_rounds(self, head: int, outer: int) -> int:
        path, body = self.writer.path, self.listing.instructions[head : self.listing.loops[head]]
        fills = self.collects or any(
            i.opname in ("LIST_APPEND", "MAP_ADD") or i.argval == "append" for i in body
        )
        held = [option for value in (*path.stack, *path.frames[-1].values()) for option in options_of(value)]
        if fills and not any(isinstance(value, Growing) for value in held):
            return COLLECTED
        return min(UNROLLED, max(NESTED_UNROLLED // outer, 4))

    def _keep_loop(self, head: int) -> None:
        """Widen the form at the head until it holds whatever comes back."""
        writer, entry = self.writer, self.writer.path
        blocks, waiting, form = len(writer.program.blocks), self._waiting, writer.form_of([entry])
        for _ in range(MOST_WIDENINGS):
            self._waiting = {at: list(paths) for at, paths in waiting.items()}
            start, writer.path = writer.path_of(form), writer.path_of(form)
            writer.program.blocks.pop()
            writer.path.block = start.block
            back = self._run_round(head)
            wider = writer.form_of([entry, start, *back])
            if wider.outline() == form.outline():
                writer.connect([entry, *back], form, start.block)
                return
            del writer.program.blocks[blocks:]
            form = wider
        raise Unsupported("a value changes its form in every round of this loop; collect items in a list")
