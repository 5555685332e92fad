"""Writing the program: the path that is being followed, its checks, and how paths part and meet."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from tdlab.jit.rewrite.forms import Form, join
from tdlab.jit.rewrite.program import Program, Statement, described
from tdlab.jit.rewrite.values import UNSET, Box, Raises, copied


class Restart(Exception):
    """The pass has learned that a list or a state needs a wider form, and must start again."""


class PathEnded(Exception):
    """No path goes on from here."""


@dataclass
class Lessons:
    """What earlier attempts at a program have found out."""

    growing: set[Hashable] = field(default_factory=set)
    """The sites whose lists have no fixed length."""
    forms: dict[Hashable, Form] = field(default_factory=dict)
    """The form of whatever is stored as words: each kind of state, and the items of each such list."""
    tables: dict[int, tuple[Any, str, Any]] = field(default_factory=dict)
    """By the id of a user's array: that array, its table's name and the table. So each is hashed once."""


@dataclass
class Path:
    """One way through the code: its last block, and the variables and stack of the calls under way.

    Parting and meeting replace its boxes. So code that holds a box across a call must keep it on the stack.
    """

    block: int
    frames: list[dict[str, Any]]
    stack: list[Any]


class Writer:
    def __init__(self, program: Program, lessons: Lessons, hands_over: bool) -> None:
        self.program, self.lessons = program, lessons
        self.hands_over = hands_over
        """Whether Python repeats a call whose check has failed. Otherwise the check raises."""
        self.path = Path(0, [], [])
        self.place: tuple[str, int] | None = None
        """The user's file and line."""

    def table(self, array: Any) -> str:
        if id(array) not in self.lessons.tables:
            self.lessons.tables[id(array)] = (
                array,
                (name := self.program.table(array)),
                self.program.tables[name],
            )
        _, name, table = self.lessons.tables[id(array)]
        self.program.tables[name] = table
        return name

    def emit(self, code: str) -> None:
        self.program.blocks[self.path.block].append(Statement(code, place=self.place))

    def let(self, code: str, has_effect: bool = False) -> str:
        """A new variable with this value."""
        self.program.blocks[self.path.block].append(
            Statement(code, name := self.program.name(), has_effect, self.place)
        )
        return name

    def select(self, condition: str, then: str, otherwise: str) -> str:
        return self.let(f"select({condition}, {then}, {otherwise})")

    def require(self, condition: str, error: Exception | None = None, unless: str = "False") -> None:
        """Check that the machine's result is Python's. Where it is not, Python raises `error`.

        Without an error, Python differs only by rounding. `unless` is code for when it only warns.
        """
        if self.hands_over:
            self.emit(f"require({condition}, 0)")
        elif error is not None and unless != "True":
            self.emit(f"require(({condition}) | {unless}, {self._failure(error)})")

    def fail(self, raises: Raises) -> None:
        """End the path."""
        error = raises.error or ValueError("this cannot be done in compiled code")
        self.emit(f"fail({0 if self.hands_over else self._failure(error)})")

    def _failure(self, error: BaseException) -> int:
        return self.program.failure(type(error), f"{error}{described(self.place)}".strip())

    def branch(self, condition: str) -> tuple[Path, Path]:
        """The path on which the condition holds, and that on which it does not."""
        path, copies = self.path, {}  # type: ignore[var-annotated]
        frames = [{name: copied(value, copies) for name, value in frame.items()} for frame in path.frames]
        then = Path(self.program.block(), frames, [copied(value, copies) for value in path.stack])
        otherwise = Path(self.program.block(), path.frames, path.stack)
        self.emit(f"branch({condition}, {then.block}, {otherwise.block})")
        return then, otherwise

    def attempt(self, path: Path, work: Callable[[], None]) -> list[Path]:
        """Do some work on a path, and give the path that goes on, if one does."""
        self.path = path
        try:
            work()
        except Raises as raises:
            self.fail(raises)
        except PathEnded:
            pass
        else:
            return [self.path]
        return []

    def merge(self, paths: list[Path]) -> None:
        """Go on along one path that stands for all of these."""
        if not paths:
            raise PathEnded
        if len(paths) == 1:
            self.path = paths[0]
            return
        form = self.form_of(paths)
        merged = self.path_of(form)
        self.connect(paths, form, merged.block)
        self.path = merged

    def form_of(self, paths: list[Path]) -> Form:
        names = [
            sorted({name for path in paths for name in path.frames[d]}) for d in range(len(paths[0].frames))
        ]
        form = join(self.program, [_as_value(path, names) for path in paths])
        if form.growing:
            self.lessons.growing.update(form.growing)
            raise Restart
        return form

    def path_of(self, form: Form) -> Path:
        """A path that starts in a new block, with this form."""
        stack, *frames = (box.items for box in copied(form.value, {}).items.values())
        return Path(self.program.block(), frames, list(stack.values()))

    def connect(self, paths: Iterable[Path], form: Form, block: int) -> None:
        """End each path by setting the form's variables and going to its block."""
        names = [list(box.items) for box in form.value.items.values()][1:]
        for self.path in paths:
            moves = form.moves(_as_value(self.path, names), self.select)
            moves = {name: code for name, code in moves.items() if code not in (name, "None")}
            if any(code in moves or code.startswith("np.") for code in moves.values()):
                moves = {
                    name: self.let(code) for name, code in moves.items()
                }  # all are read before any is set
            self.program.blocks[self.path.block] += [
                Statement(code, name, False) for name, code in moves.items()
            ]
            self.emit(f"goto({block})")


def _as_value(path: Path, names: list[list[str]]) -> Box:
    frames = [
        {name: frame.get(name, UNSET) for name in own} for frame, own in zip(path.frames, names, strict=True)
    ]
    parts: list[dict[Any, Any]] = [dict(enumerate(path.stack)), *frames]
    return Box(dict, dict(enumerate(Box(dict, items) for items in parts)))
