"""Compiling a rewritten program. Its blocks become Numba's own, since Python's source has no `goto`."""

import ast
import contextlib
import ctypes
import hashlib
import operator
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir as llvm
from numba import njit, types
from numba.core import ir, untyped_passes
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.errors import NumbaError
from numba.core.ir_utils import build_definitions
from numba.core.registry import cpu_target

from tdlab.base.user_code import is_users_file
from tdlab.jit import runtime
from tdlab.jit.cache import DiskCache
from tdlab.jit.rewrite.program import Program, described
from tdlab.jit.rewrite.values import Uncompilable

OPERATORS: dict[Any, Any] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift, ast.BitAnd: operator.and_},
    **{ast.BitOr: operator.or_, ast.BitXor: operator.xor, ast.USub: operator.neg, ast.UAdd: operator.pos},
    **{ast.Invert: operator.invert, ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt},
    **{ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
}
OPTIONS = {"_nrt": True, "error_model": "numpy", "boundscheck": True}
"""The program has its own checks of arithmetic. Numba checks the indices that NumPy's functions use."""
FAILED = -1
"""What a program that hands over to Python returns when a check fails."""


class _Builder:
    """Makes Numba's blocks from a program's."""

    def __init__(self, program: Program) -> None:
        self.program, self.place = program, ir.Loc("<rewritten>", 1)
        self.scope = ir.Scope(None, self.place)
        self.blocks = {label: ir.Block(self.scope, self.place) for label in range(len(program.blocks))}
        self.block = self.blocks[0]

    def build(self) -> dict[int, Any]:
        for index, name in enumerate(self.program.parameters):
            self.assign(ir.Arg(name, index, self.place), name)
        for label, statements in enumerate(self.program.blocks):
            self.block = self.blocks[label]
            for statement in statements:
                self.place = ir.Loc(*statement.place) if statement.place else ir.Loc("<rewritten>", 1)
                self.statement(ast.parse(statement.code).body[0], statement.target)
        return self.blocks

    def new_block(self) -> int:
        self.blocks[label := len(self.blocks)] = ir.Block(self.scope, self.place)
        return label

    def assign(self, value: Any, name: str | None = None) -> Any:
        target = self.scope.get_or_define(name, self.place) if name else self.scope.make_temp(self.place)
        self.block.append(ir.Assign(value, target, self.place))
        return target

    def statement(self, node: Any, target: str | None) -> None:
        if isinstance(node, ast.Return):
            self.leave(self.value(node.value))
        elif isinstance(node, ast.Assign):
            item: Any = node.targets[0]
            self.block.append(
                ir.SetItem(self.value(item.value), self.value(item.slice), self.value(node.value), self.place)
            )
        elif (name := getattr(getattr(node.value, "func", None), "id", "")) in (
            "goto",
            "branch",
            "require",
            "fail",
        ):
            self.control(name, *node.value.args)
        else:
            self.assign(self.value(node.value), target)

    def leave(self, result: Any) -> None:
        self.block.append(ir.Return(self.assign(ir.Expr.cast(result, self.place)), self.place))

    def control(self, name: str, first: Any, *others: Any) -> None:
        if name in ("goto", "fail"):
            self.block.append(
                ir.Jump(first.value if name == "goto" else self.failure(first.value), self.place)
            )
        elif name == "branch":
            self.block.append(ir.Branch(self.value(first), others[0].value, others[1].value, self.place))
        else:
            condition, failure, following = self.value(first), self.failure(others[0].value), self.new_block()
            self.block.append(ir.Branch(condition, following, failure, self.place))
            self.block = self.blocks[following]

    def failure(self, index: int) -> int:
        """A block of its own for each check, so that Numba can release the arrays that are alive there."""
        block, self.block = self.block, self.blocks[label := self.new_block()]
        if self.program.failures:
            error, message = self.program.failures[index]
            self.block.append(ir.StaticRaise(error, (message,), self.place))
        else:
            self.leave(self.assign(ir.Const(FAILED, self.place)))
        self.block = block
        return label

    def value(self, node: Any) -> Any:
        if isinstance(node, ast.Name) and (
            re.fullmatch(r"v\d+", node.id) or node.id in self.program.parameters
        ):
            return self.scope.get_or_define(node.id, self.place)
        return self.assign(self.expression(node))

    def expression(self, node: Any) -> Any:
        place = self.place
        match node:
            case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
                return ir.Const(ast.literal_eval(node), place)
            case ast.Name(name):
                return self.named(name)
            case ast.Attribute(ast.Name("np" | "math" as module), name):
                return ir.Global(name, getattr(runtime.NAMES[module], name), place)
            case ast.Attribute(owner, name):
                return ir.Expr.getattr(self.value(owner), name, place)
            case ast.UnaryOp(symbol, operand):
                return ir.Expr.unary(OPERATORS[type(symbol)], self.value(operand), place)
            case ast.BinOp(left, symbol, right) | ast.Compare(left, [symbol], [right]):
                return ir.Expr.binop(OPERATORS[type(symbol)], self.value(left), self.value(right), place)
            case ast.Subscript(owner, ast.Constant(int() as index)):
                return ir.Expr.static_getitem(self.value(owner), index, self.value(node.slice), place)
            case ast.Subscript(owner, index):
                return ir.Expr.getitem(self.value(owner), self.value(index), place)
            case ast.Tuple(items) | ast.List(items):
                build = ir.Expr.build_tuple if isinstance(node, ast.Tuple) else ir.Expr.build_list
                return build(list(map(self.value, items)), place)
        keywords = [(keyword.arg, self.value(keyword.value)) for keyword in node.keywords]
        return ir.Expr.call(self.value(node.func), list(map(self.value, node.args)), keywords, place)

    def named(self, name: str) -> Any:
        if (table := self.program.tables.get(name)) is None:
            return ir.Global(
                name, runtime.NAMES[name] if name in runtime.NAMES else runtime.c_function(name), self.place
            )
        if table.nbytes <= runtime.LARGEST_EMBEDDED:
            return ir.Global(name, table, self.place)
        function = self.assign(ir.Global(name, runtime.linked_table(name, table), self.place))
        return ir.Expr.call(function, [], [], self.place)


@register_pass(mutates_CFG=True, analysis_only=False)
class _FromProgram(FunctionPass):  # type: ignore[misc]
    _name = "from_program"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        program, builder = state.func_id.func.program, _Builder(state.func_id.func.program)
        blocks, names = builder.build(), program.parameters
        state.typingctx.refresh()  # for the functions that building has defined
        state.targetctx.refresh()
        state.func_ir = ir.FunctionIR(
            blocks, False, state.func_id, builder.place, build_definitions(blocks), len(names), names
        )
        return True


class Pipeline(CompilerBase):  # type: ignore[misc]
    """Each variable of a program has one type, so Numba's passes before type inference are not needed."""

    def define_pipelines(self) -> Any:
        pipeline = PassManager("program")
        for step in (_FromProgram, untyped_passes.FixupArgs, untyped_passes.IRProcessing):
            pipeline.add_pass(step)
        typed = DefaultPassBuilder.define_typed_pipeline(self.state).passes[:1]
        pipeline.passes += typed + DefaultPassBuilder.define_nopython_lowering_pipeline(self.state).passes
        pipeline.finalize()
        return [pipeline]


AS_METHOD = {**OPTIONS, "pipeline_class": Pipeline, "forceinline": True}
"""The options for a program that is the method of a part."""


def function_for(program: Program) -> Any:
    """A Python function that stands for the program in `Pipeline`. Its name is a hash of the program."""
    text = str(program)
    runtime.link(program.tables, set(re.findall(r"\b(?:real|whole)_(random_\w+)", text)))
    name, scope = f"program_{hashlib.sha256(text.encode()).hexdigest()[:32]}", {"__name__": __name__}
    exec(compile(f"def {name}({', '.join(program.parameters)}): pass", __file__, "exec"), scope)
    function: Any = scope[name]
    function.program, function.jit_options = program, AS_METHOD
    return function


_compiled: dict[str, Any] = {}
_entries: list["Entry"] = []
"""Kept for good, since runs know them only by their addresses."""


def _address_of(program: Program) -> int:
    """Compile a program whose parameters and result are integers, or read it from the disk cache."""
    function = function_for(program)
    if function.__name__ not in _compiled:
        dispatcher = njit(pipeline_class=Pipeline, no_cfunc_wrapper=True, **OPTIONS)(function)
        dispatcher._cache = DiskCache(function)
        try:
            with explaining_errors():
                dispatcher.compile(types.int64(*[types.int64] * len(program.parameters)))
        except Uncompilable:
            raise
        except Exception as error:  # Numba's own errors are of many classes
            raise Uncompilable("it does not compile: Numba does not support its use of NumPy") from error
        _compiled[function.__name__] = dispatcher
    [result] = _compiled[function.__name__].overloads.values()
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


class Entry:
    """A C function of integers at `address`. It runs a program, and calls `repeat` instead if that fails."""

    def __init__(self, program: Program, repeat: Callable[..., int]) -> None:
        count = len(program.parameters)
        prototype = ctypes.CFUNCTYPE(*[ctypes.c_int64] * (count + 1))
        self._repeat = prototype(repeat)
        with global_compiler_lock:
            self._library = cpu_target.target_context.codegen().create_library("entry")
            module = self._library.create_ir_module("entry")
            name = f"entry_{id(self)}_{len(_entries)}"
            _write_entry(
                module,
                name,
                count,
                _address_of(program),
                ctypes.cast(self._repeat, ctypes.c_void_p).value or 0,
            )
            self._library.add_ir_module(module)
            self.address: int = self._library.get_pointer_to_function(name)
            _entries.append(self)
        self.call = prototype(self.address)


def _write_entry(module: Any, name: str, count: int, program: int, repeat: int) -> None:
    """Numba's functions take pointers for their result and their exception, and return a status."""
    word = runtime.WORD
    entry = llvm.Function(module, llvm.FunctionType(word, [word] * count), name)
    builder = llvm.IRBuilder(entry.append_basic_block())
    result, exception = builder.alloca(word), builder.alloca(word)
    native = llvm.FunctionType(llvm.IntType(32), [result.type, exception.type, *[word] * count])
    status = builder.call(
        builder.inttoptr(word(program), native.as_pointer()), [result, exception, *entry.args]
    )
    with (
        builder.if_then(builder.icmp_signed("==", status, status.type(0)), likely=True),
        builder.if_then(builder.icmp_signed("!=", answer := builder.load(result), word(FAILED)), likely=True),
    ):
        builder.ret(answer)
    builder.ret(builder.call(builder.inttoptr(word(repeat), entry.type), entry.args))


@contextlib.contextmanager
def explaining_errors() -> Iterator[None]:
    """Numba's account runs to pages. All that it can object to in a program is a use of NumPy."""
    try:
        yield
    except (NumbaError, NotImplementedError) as error:
        places = re.findall(r'File "([^"]+)", line (\d+)', str(error)) + re.findall(
            r" at (\S+) \((\d+)\)", str(error)
        )
        own = [
            (file, int(line))
            for file, line in places
            if file != "<rewritten>" and is_users_file(os.path.abspath(file))
        ]
        if not own:
            raise
        reason = "Numba does not support this use of NumPy; write it with simpler functions, or as a loop"
        raise Uncompilable(f"it does not compile{described(own[0])}: {reason}") from error
