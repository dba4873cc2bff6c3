"""Numba's compiler, adjusted so that it compiles our kernels in about half of its usual time.

This module holds all that we take from Numba's internals to that end, and it is one reason why
`pyproject.toml` limits Numba's version. No adjustment changes a result or applies to other code.
"""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from llvmlite import binding as llvm
from llvmlite.ir import MDValue
from numba import types
from numba.core import ir, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.lowering import Lower
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.extending import models, register_model
from numba.np import arrayobj


def prepare_numba() -> None:
    """Have Numba import what it needs to compile or load any kernel. That takes about 0.3 s."""
    with global_compiler_lock:
        cpu_target.target_context.refresh()


class _WholeTuple(models.TupleModel):
    """A tuple that is passed as one value. Numba would pass each field of each of its arrays."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


@register_model(types.NamedTuple)
def _tuple_model(manager: Any, kind: types.NamedTuple) -> models.TupleModel:
    is_ours = kind.instance_class.__module__.startswith(f"{__package__}.")
    return (_WholeTuple if is_ours else models.TupleModel)(manager, kind)


class _Lower(Lower):
    """Writes less code for LLVM to work through."""

    def init(self) -> None:
        super().init()
        flow = self.func_ir.variable_lifetime.cfg
        self._loop_heads = set(flow.loops())
        # LLVM would make copies of each loop's body, which double the code and gain nothing in a
        # tree's short loops. Loops of a constant length are still unrolled.
        self._loop_hints = MDValue(self.module, [], name=str(len(self.module.metadata)))
        hint = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        self._loop_hints.operands = (self._loop_hints, hint)
        if not self.context.enable_nrt:
            self._singly_assigned_vars = self._constants(flow.dominators())

    def _constants(self, dominators: dict[int, set[int]]) -> set[str]:
        """Find the variables that need no memory: those set in one place, before every use."""
        counts: Counter[str] = Counter()
        places: dict[str, int] = {}
        used_too_early = set()
        for place, block in sorted(self.blocks.items()):
            for name in self.func_ir.variable_lifetime.usedefs.usemap[place]:
                if name not in places or places[name] not in dominators[place]:
                    used_too_early.add(name)
            for assignment in block.find_insts(ir.Assign):
                counts[assignment.target.name] += 1
                places[assignment.target.name] = place
        return {name for name in counts if counts[name] == 1} - used_too_early

    def delvar(self, name: str) -> None:
        if self.context.enable_nrt:  # otherwise there is no reference to give up
            super().delvar(name)

    def post_block(self, block: ir.Block) -> None:
        super().post_block(block)
        if self._loop_heads.intersection(block.terminator.get_targets()):
            self.builder.block.terminator.set_metadata("llvm.loop", self._loop_hints)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = __name__
    lowering_class = _Lower


class _ShortCompiler(Compiler):
    """Runs only the passes that our code needs.

    So it cannot have closures, comprehensions, `with` or `raise` of a computed value, and both
    sides of each `if` must be valid for the arguments' types.
    """

    def define_pipelines(self) -> list[PassManager]:
        pipeline = PassManager(__name__)
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.IRLegalization,
            typed_passes.AnnotateTypes,
            _Lowering,
            typed_passes.NoPythonBackend,
        ):
            pipeline.add_pass(each)
        pipeline.finalize()
        return [pipeline]


class _RoutineCode(JITCodeLibrary):
    """A routine's code, which is only simplified until a kernel takes it in.

    Numba would link it, optimise it fully and make machine code, and again for each caller in turn.
    """

    codegen = SimpleNamespace(set_env=lambda name, env: None)

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        module = super()._get_module_for_linking().clone()
        for callee in reversed(_callees(self)):  # LLVM takes in only what is called so far
            module.link_in(JITCodeLibrary._get_module_for_linking(callee), preserve=True)
        return module


def _callees(code: JITCodeLibrary) -> dict[JITCodeLibrary, None]:
    """List the code that a routine calls, directly or not, each after all that it calls itself."""
    found: dict[JITCodeLibrary, None] = {}
    if isinstance(code, _RoutineCode):
        for callee in dict.fromkeys(code._linking_libraries):
            found |= _callees(callee) | {callee: None}
    return found


class RoutineCompiler(_ShortCompiler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.library = _RoutineCode(self.state.targetctx.codegen(), "routine")


class KernelCompiler(_ShortCompiler):
    def compile_extra(self, function: Any) -> Any:
        """Compile a kernel and its routines. Numba compiles nothing else meanwhile."""
        with _no_garbage_collection(), _calls_typed_once(), _arrays_read_in_place():
            return super().compile_extra(function)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and most of them live as long as it runs."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _calls_typed_once() -> Iterator[None]:
    """Remember each call's signature. Numba would search all overloads anew, even for a `+`."""
    known: dict[tuple, tuple] = {}
    search: Any = types.Function.get_call_type

    def look_up(function: Any, context: Any, args: Any, keywords: Any) -> Any:
        # Numba's own overloads are compiled with or without reference counts, as their caller is.
        key = function, *args, *dict(keywords).items(), ConfigStack().top().nrt
        if key not in known:
            signature = search(function, context, args, keywords)
            known[key] = signature, function._impl_keys[signature.args]
        signature, implementation = known[key]
        function._impl_keys[signature.args] = implementation
        return signature

    with _replaced(types.Function, "get_call_type", look_up):
        yield


class _ArrayFields:
    """The fields of an array, for reading only."""

    __slots__ = ("_builder", "_model", "_value")

    def __init__(self, model: Any, builder: Any, value: Any) -> None:
        self._model, self._builder, self._value = model, builder, value

    def __getattr__(self, field: str) -> Any:
        return self._model.get(self._builder, self._value, field)

    def _getvalue(self) -> Any:
        return self._value


@contextmanager
def _arrays_read_in_place() -> Iterator[None]:
    """Numba would copy all the fields of an array to the stack each time that it is indexed."""
    make_copier = arrayobj.make_array

    def make_array(kind: types.Array) -> Any:
        def fields(context: Any, builder: Any, value: Any = None, ref: Any = None) -> Any:
            if value is None:
                return make_copier(kind)(context, builder, ref=ref)
            return _ArrayFields(context.data_model_manager[kind], builder, value)

        return fields

    with _replaced(arrayobj, "make_array", make_array):
        yield


@contextmanager
def _replaced(owner: Any, name: str, replacement: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        setattr(owner, name, original)
