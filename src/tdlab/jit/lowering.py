"""Translating Numba's instructions into few of LLVM's, since the time to compile follows their number.

Numba keeps nearly every variable on the stack, and counts references to each array that a variable holds.
Here a variable that is assigned once is simply its value, unless it must keep an array alive. An argument
and its fields need not, because the caller does.
"""

import collections
from typing import Any

from llvmlite.ir import IRBuilder
from numba import types
from numba.core import cgutils, ir, lowering, typed_passes
from numba.core.compiler_machinery import register_pass
from numba.core.postproc import VariableLifetime
from numba.np.arrayobj import load_item, store_item

from tdlab.jit import convention
from tdlab.jit.wrapper import wrapper_for


class _Lower(lowering.Lower):  # type: ignore[misc]
    def _find_singly_assigned_variable(self) -> None:
        sources = self._assigned_once()
        self._borrowed: set[str] = set()
        for name, source in sources.items():
            if isinstance(source, ir.Arg) or self._is_borrowed_field(source):
                self._borrowed.add(name)
        self._singly_assigned_vars = {name for name in sources if not self._owns_array(name)}
        self._blk_local_varmap: dict[str, Any] = {}

    def _assigned_once(self) -> dict[str, Any]:
        """The variables whose one assignment comes before every use, with what is assigned to each."""
        places = collections.defaultdict(list)
        for label, block in sorted(self.blocks.items()):
            for assignment in block.find_insts(ir.Assign):
                places[assignment.target.name].append((label, assignment.value))
        once = {name: found[0] for name, found in places.items() if len(found) == 1}
        lifetime = VariableLifetime(self.blocks)
        dominators = lifetime.cfg.dominators()
        for label, names in lifetime.usedefs.usemap.items():
            for name in names & once.keys():
                if once[name][0] >= label or once[name][0] not in dominators.get(label, ()):
                    del once[name]
        return {name: source for name, (_, source) in once.items()}

    def _is_borrowed_field(self, source: Any) -> bool:
        is_attribute = isinstance(source, ir.Expr) and source.op == "getattr"
        return (
            is_attribute
            and source.value.name in self._borrowed
            and isinstance(owner := self.typeof(source.value.name), types.BaseNamedTuple)
            and source.attr in owner.fields
        )

    def _owns_array(self, name: str) -> bool:
        if not self.context.enable_nrt or name in self._borrowed:
            return False
        return bool(self.context.data_model_manager[self.typeof(name)].contains_nrt_meminfo())

    def lower_assign(self, kind: Any, assignment: Any) -> Any:
        source = assignment.value
        if assignment.target.name not in self._borrowed:
            return super().lower_assign(kind, assignment)
        if isinstance(source, ir.Arg):
            given = self.typeof(f"arg.{source.name}")
            return self.context.cast(self.builder, self.fnargs[source.index], given, kind)
        position = self.typeof(source.value.name).fields.index(source.attr)
        return self.builder.extract_value(self.loadvar(source.value.name), position)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._singly_assigned_vars:
            self._blk_local_varmap[name] = value
        elif self._owns_array(name):
            super().storevar(value, name)
        else:
            self.builder.store(value, self.getvar(name))

    def delvar(self, name: str) -> None:
        if self._owns_array(name):
            super().delvar(name)

    def lower_getitem(self, kind: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if not self._is_plain_access(array, index):
            return super().lower_getitem(kind, expression, array, index, signature)
        item = load_item(self.context, self.builder, self.typeof(array.name), self._address(array, index))
        return self.context.cast(self.builder, item, signature.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if not self._is_plain_access(array, index):
            return super().lower_setitem(array, index, value, signature)
        kind = self.typeof(array.name)
        item = self._cast_var(value, kind.dtype)
        return store_item(self.context, self.builder, kind, item, self._address(array, index))

    def _is_plain_access(self, array: Any, index: Any) -> bool:
        """Whether it is to one item of a contiguous array with one axis, with no check of the bounds."""
        kind = self.typeof(array.name)
        return (
            isinstance(kind, types.Array)
            and (kind.ndim, kind.layout) == (1, "C")
            and isinstance(self.typeof(index.name), types.Integer)
            and not self.context.enable_boundscheck
        )

    def _address(self, array: Any, index: Any) -> Any:
        builder, place = self.builder, self._cast_var(index, types.intp)
        model, fields = self.context.data_model_manager[self.typeof(array.name)], self.loadvar(array.name)
        if self.typeof(index.name).signed:
            from_end = builder.add(place, builder.extract_value(model.get(builder, fields, "shape"), 0))
            place = builder.select(cgutils.is_neg_int(builder, place), from_end, place)
        return builder.gep(model.get(builder, fields, "data"), [place])

    def create_cpython_wrapper(self, release_gil: bool = False) -> None:
        self.library.add_ir_module(wrapper_for(self, release_gil))

    def alloca(self, name: str, kind: Any) -> Any:
        """Without the note for a debugger, for which LLVM is slow to give the type's size."""
        return cgutils.alloca_once(self.builder, self.context.get_value_type(kind))


class _FragmentLower(_Lower):
    def setup_function(self, description: Any) -> None:
        self.function = convention.declare(self.context, self.module, description)
        self.entry_block = self.function.append_basic_block("entry")
        self.builder = IRBuilder(self.entry_block)
        self.call_helper = self.call_conv.init_call_helper(self.builder)

    def extract_function_arguments(self) -> None:
        self.fnargs = self.call_conv.get_arguments(self.function)


@register_pass(mutates_CFG=True, analysis_only=False)
class Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "lean_lowering"
    lowering_class = _Lower


@register_pass(mutates_CFG=True, analysis_only=False)
class FragmentLowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "fragment_lowering"
    lowering_class = _FragmentLower
