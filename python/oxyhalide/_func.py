"""Functions: their definitions, and the directives that place and store them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence, Sized
from typing import Any, Self

from . import _native
from ._buffer import Buffer
from ._compile import Compilable, Compiler
from ._convert import expect, fresh_name, index_below, int32
from ._enums import DeviceAPI, MemoryType, NameMangling
from ._errors import halide_error, value_error, wrong_kind
from ._expr import Expr, ExprLike, Operand, RangeLike, to_coordinates, to_node, to_nodes, wrap_all
from ._func_ref import FirstUpdate, FuncRef
from ._native import Node
from ._param import ImageParam, OutputImageParam, one_for_each, to_rank
from ._stage import LoopDirectives, LoopLevel, Stage, listed, wrap_stage
from ._type import TYPES, Type, type_index
from ._var import LoopLike, RVar, Var, pure_nodes, rvars_of, to_loop, wrap_var


class EvictionKey:
    """A label for memoized values. It is a hint: the cache evicts by age alone."""

    def __init__(self, key: ExprLike) -> None:
        to_node(key)


class ExternFuncArgument:
    """An argument of `Func.define_extern`. The value itself serves as well."""

    def __init__(self, value: Func | ImageParam | Buffer | ExprLike | None = None) -> None:
        is_source = isinstance(value, Func | ImageParam | Buffer | None)
        self._value: Any = value if is_source else Expr(value)  # type: ignore[arg-type]

    def defined(self) -> bool:
        """False if it was made with no value."""
        return self._value is not None

    def is_func(self) -> bool:
        """Whether it is a `Func`."""
        return isinstance(self._value, Func)

    def is_expr(self) -> bool:
        """Whether it is a scalar."""
        return isinstance(self._value, Expr)

    def is_buffer(self) -> bool:
        """Whether it is a `Buffer`."""
        return isinstance(self._value, Buffer)

    def is_image_param(self) -> bool:
        """Whether it is an `ImageParam`."""
        return isinstance(self._value, ImageParam)

    def _handle(self) -> Node | _native.Func | _native.Image:
        return to_node(self._value) if self.is_expr() else to_source(self._value)


class Func(LoopDirectives, Compilable):
    """A value, or a tuple of them, at every point of a grid, and a schedule for computing it.

    The first assignment, `f[x, y] = value`, defines it; later ones are updates.

    - `Func([name])` has no definition yet.
    - `Func(types, dimensions, name)` must be defined with these; `[]` and -1 allow any.
    - `Func(value)` is an `Expr`, a `Buffer` or an `ImageParam` as a function.
    """

    _handle: _native.Func
    _has_declared_rank = False
    _extern_name = ""

    def __init__(self, *args: Any, **keywords: Any) -> None:
        if len(args) > 1 or keywords:
            self._declare(*args, **keywords)
        elif args and isinstance(args[0], Func):
            self._handle = args[0]._handle
        elif not args or isinstance(args[0], str):
            self._declare(name=args[0] if args else "")
        else:
            self._declare()
            is_array = isinstance(args[0], Buffer | ImageParam)
            self[Var("_")] = args[0][Var("_")] if is_array else args[0]

    def _declare(
        self,
        required_types: Type | Sequence[Type] = (),
        required_dimensions: int = -1,
        name: str = "",
        *,
        required_type: Type | None = None,
    ) -> None:
        indices = _type_indices(required_type or required_types)
        self._has_declared_rank = int32(required_dimensions) != -1
        rank = to_rank(required_dimensions) if self._has_declared_rank else None
        self._handle = _native.Func(expect(name, str) or fresh_name("f"), indices, rank)

    def _stage(self) -> _native.Stage:
        return self._handle.stage(None)

    def _compiler(self) -> Compiler:
        if self._own_compiler is None:
            self._own_compiler = Compiler([self._handle])
        return self._own_compiler

    def __getitem__(self, index: Any) -> FuncRef:
        return FuncRef(self._handle, to_coordinates(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        func, args = self._handle, to_coordinates(index)
        if isinstance(value, FirstUpdate):
            value.assign(func, args)
        elif func.is_defined():
            func.assign("=", args, _to_values(value))
        else:
            func.define(args, _to_values(value))

    # Indexing never ends, so Python's fallback for iteration would not either.
    __iter__ = None

    def name(self) -> str:
        """The name that errors use, and by which a `Callable` takes the output."""
        return self._handle.name()

    def defined(self) -> bool:
        """Whether it has its pure definition."""
        return self._handle.is_defined()

    def _undefined(self, what: str) -> Exception:
        return halide_error(f"`{self.name()}` has no {what} yet, because it is undefined")

    def dimensions(self) -> int:
        """The rank."""
        if not (self._has_declared_rank or self.defined()):
            raise self._undefined("dimensions")
        return self._handle.rank()

    def types(self) -> list[Type]:
        """The type of each element of the tuple."""
        indices = self._handle.type_indices()
        if not indices:
            raise self._undefined("types")
        return [TYPES[index] for index in indices]

    def outputs(self) -> int:
        """The number of values at each point."""
        return len(self.types())

    def _check_single(self, instead: str) -> None:
        if self.outputs() > 1:
            raise halide_error(f"`{self.name()}` is a Tuple", f"call `{instead}` instead")

    def type(self) -> Type:
        """The type of the only value."""
        self._check_single("types")
        return self.types()[0]

    def args(self) -> list[Var]:
        """The variables of the pure definition."""
        return [wrap_var(node) for node in self._handle.vars()]

    def values(self) -> tuple[Expr, ...]:
        """The values of the pure definition."""
        if not self.defined():
            raise self._undefined("values")
        return wrap_all(self._handle.values())

    def value(self) -> Expr:
        """The only value of the pure definition."""
        self._check_single("values")
        return self.values()[0]

    def has_update_definition(self) -> bool:
        """Whether it has any updates."""
        return self._handle.update_count() > 0

    def num_update_definitions(self) -> int:
        """The number of updates."""
        return self._handle.update_count()

    def _update(self, index: int) -> int:
        return index_below(index, self._handle.update_count(), f"`{self.name()}`", "update")

    def update(self, idx: int = 0) -> Stage:
        """The stage of an update, for scheduling it."""
        return wrap_stage(self._handle.stage(self._update(idx)))

    def update_args(self, idx: int = 0) -> list[Expr]:
        """The coordinates that an update writes."""
        return list(wrap_all(self._handle.update_args(self._update(idx))))

    def update_values(self, idx: int = 0) -> tuple[Expr, ...]:
        """The values that an update writes."""
        return wrap_all(self._handle.update_values(self._update(idx)))

    def update_value(self, idx: int = 0) -> Expr:
        """The only value that an update writes."""
        self._check_single("update_values")
        return self.update_values(idx)[0]

    def rvars(self, idx: int = 0) -> list[RVar]:
        """The reduction variables of an update."""
        return rvars_of(self._handle.update_domain(self._update(idx)))

    def define_extern(
        self,
        function_name: str,
        params: Sequence[Any],
        types: Type | Sequence[Type] = (),
        arguments: int | Sequence[Var] = 0,
        mangling: NameMangling = NameMangling.Default,
        device_api: DeviceAPI = DeviceAPI.Host,
        *,
        type: Type | None = None,
        dimensionality: int | None = None,
    ) -> None:
        """Defines the function as one that a C function in this process computes.

        That gets `params` and then the outputs, each buffer as a `halide_buffer_t *`, and returns
        0. Where a `Func` among them has no memory, it must fill in the region that it needs.
        """
        from ._extern import CFunction

        if mangling == NameMangling.CPlusPlus or device_api != DeviceAPI.Host:
            raise halide_error("an extern stage must have C linkage and run on the processor")
        given = (p if isinstance(p, ExternFuncArgument) else ExternFuncArgument(p) for p in params)
        handles = [param._handle() for param in given]
        function = CFunction(expect(function_name, str), handles)
        function.output_types = _type_indices(type or types)
        variables = arguments if dimensionality is None else dimensionality
        if isinstance(variables, int):
            variables = [Var.implicit(dim) for dim in range(to_rank(variables))]
        _native.define_extern(
            self._handle,
            pure_nodes(variables),
            function.output_types,
            [handle for handle in handles if isinstance(handle, Node)],
            [handle for handle in handles if not isinstance(handle, Node)],
            function.compute,
            function.needs,
        )
        self._extern_name = function_name

    def is_extern(self) -> bool:
        """Whether `define_extern` defined it."""
        return self._handle.is_extern()

    def extern_function_name(self) -> str:
        """The symbol that `define_extern` was given."""
        return self._extern_name

    def output_buffers(self) -> list[OutputImageParam]:
        """The buffers that receive the elements of the tuple, when this is an output."""
        return [OutputImageParam._of(image) for image in self._handle.output_buffers()]

    def output_buffer(self) -> OutputImageParam:
        """The buffer that receives the only value, when this is an output."""
        self._check_single("output_buffers")
        return self.output_buffers()[0]

    def in_(self, f: Func | Sequence[Func] | None = None, *, fs: Any = None) -> Func:
        """A function that copies this one, and that the named ones, or all, read instead."""
        return stand_in(self._handle, f if fs is None else fs)

    def clone_in(self, f: Func | Sequence[Func] = (), *, fs: Any = None) -> Func:
        """A function with the same definitions, that the named ones read instead."""
        return stand_in(self._handle, (f or ()) if fs is None else fs, clone=True)

    def move_definitions(self) -> Func:
        """Moves the definitions into a new function, and makes this one a copy of that."""
        return wrap_func(self._handle.move_definitions())

    def _place(self, what: str, place: Any, var: LoopLike | None) -> Self:
        if var is None:
            level = expect(place, LoopLevel)._handle
        else:
            level = _native.Level.of_func(expect(place, Func)._handle, to_loop(var))
        self._handle.place(what, level)
        return self

    def compute_at(
        self, f: Any = None, var: Any = None, *, rvar: Any = None, loop_level: Any = None
    ) -> Self:
        """Computes what each iteration of `f`'s loop over `var`, or of a `LoopLevel`, needs."""
        return self._place("compute", f or loop_level, rvar if var is None else var)

    def store_at(
        self, f: Any = None, var: Any = None, *, rvar: Any = None, loop_level: Any = None
    ) -> Self:
        """Keeps the values for one iteration of a loop, so that loops within it reuse them."""
        return self._place("store", f or loop_level, rvar if var is None else var)

    def hoist_storage(
        self, f: Any = None, var: Any = None, *, rvar: Any = None, loop_level: Any = None
    ) -> Self:
        """Allocates the storage in this loop, without keeping values any longer."""
        return self._place("hoist", f or loop_level, rvar if var is None else var)

    def compute_root(self) -> Self:
        """Computes all that is needed of the function before any of its readers."""
        return self.compute_at(LoopLevel.root())

    def compute_inline(self) -> Self:
        """Computes each value where it is used, which is the default."""
        return self.compute_at(LoopLevel.inlined())

    def store_root(self) -> Self:
        """Keeps the values outside every loop, so that later iterations reuse earlier ones."""
        return self.store_at(LoopLevel.root())

    def hoist_storage_root(self) -> Self:
        """Allocates the storage once, without keeping values any longer."""
        return self.hoist_storage(LoopLevel.root())

    def store_in(self, memory_type: MemoryType) -> Self:
        """Chooses the kind of memory that holds the values."""
        if expect(memory_type, MemoryType) > MemoryType.GPUTexture:
            raise halide_error(f"{memory_type} is for Hexagon, which is not supported")
        self._handle.store_in("Auto" if memory_type == MemoryType.GPUTexture else memory_type.name)
        return self

    def _store(self, name: str, variables: Iterable[Var] = (), *values: ExprLike) -> Self:
        self._handle.direct(name, pure_nodes(variables), to_nodes(values))
        return self

    def memoize(self, eviction_key: EvictionKey | None = None) -> Self:
        """Keeps the values between calls, keyed by the parameters that they depend on."""
        return self._store("memoize")

    def async_(self) -> Self:
        """Lets the function be computed at the same time as independent neighbours."""
        return self._store("async_")

    def trace_loads(self) -> Self:
        """Prints each read of the function's storage, or sends it to `on_trace`'s handler."""
        return self._store("trace_loads")

    def trace_stores(self) -> Self:
        """As `trace_loads`, for each write."""
        return self._store("trace_stores")

    def trace_realizations(self) -> Self:
        """As `trace_loads`, for the start and end of its storage, computation and use."""
        return self._store("trace_realizations")

    def add_trace_tag(self, trace_tag: str) -> Self:
        """Adds text that is reported at the start of each call, if the function is traced."""
        self._handle.add_trace_tag(expect(trace_tag, str))
        return self

    def debug_to_file(self, filename: str | os.PathLike[str], /) -> None:
        """Writes each region that is computed to a `.npy`, `.tif`, `.mat` or `.tmp` file."""
        self._handle.debug_to_file(filename)

    def ring_buffer(self, extent: ExprLike) -> Self:
        """A hint of how far an asynchronous producer may run ahead. It changes nothing."""
        to_node(extent)
        return self

    def bound(self, var: Var, min: ExprLike, extent: ExprLike) -> Self:
        """Computes exactly this range of `var`. A call that needs more is refused."""
        if isinstance(min, Expr) and not min.defined():
            return self.bound_extent(var, extent)
        return self._store("bound", [var], min, extent)

    def bound_extent(self, var: Var, extent: ExprLike) -> Self:
        """Computes exactly this many values of `var`, from the least one needed."""
        return self._store("bound_extent", [var], extent)

    def align_bounds(self, var: Var, modulus: ExprLike, remainder: ExprLike = 0) -> Self:
        """Widens the range of `var` to start at `remainder` and span multiples of `modulus`."""
        return self._store("align_bounds", [var], modulus, remainder)

    def align_extent(self, var: Var, modulus: ExprLike) -> Self:
        """Widens the range of `var` to have an extent that is a multiple of `modulus`."""
        return self._store("align_extent", [var], modulus)

    def align_storage(self, dim: Var, alignment: ExprLike) -> Self:
        """Pads the storage along `dim` to a multiple of `alignment` elements."""
        return self._store("align_storage", [dim], alignment)

    def bound_storage(self, dim: Var, bound: ExprLike) -> Self:
        """Allocates exactly this extent along `dim`. A call that needs more is refused."""
        return self._store("bound_storage", [dim], bound)

    def fold_storage(self, dim: Var, extent: ExprLike, fold_forward: bool = True) -> Self:
        """Stores `dim` modulo `extent`, in a ring that serves either direction."""
        return self._store("fold_storage", [dim], extent)

    def reorder_storage(self, *order: Var | Sequence[Var], dims: Sequence[Var] = ()) -> Self:
        """Lays the named dimensions out in this order in memory, innermost first."""
        return self._store("reorder_storage", [*listed(order), *dims])

    def set_estimate(self, var: Var, min: ExprLike, extent: ExprLike) -> Self:
        """Gives the autoscheduler a typical range of `var`, when this is an output."""
        return self._store("set_estimate", [var], min, extent)

    def set_estimates(self, estimates: Iterable[RangeLike]) -> Self:
        """As `set_estimate`, with a `(min, extent)` for each dimension."""
        region = one_for_each(self.name(), len(self._handle.vars()), estimates)
        for var, bounds in zip(self._handle.vars(), region, strict=True):
            self._handle.direct("set_estimate", [var], bounds)
        return self

    def __repr__(self) -> str:
        return f"<oxyhalide.Func {self.name()!r}>"


def _type_indices(types: Type | Iterable[Type]) -> list[int]:
    return [type_index(type) for type in ([types] if isinstance(types, Type) else types)]


def _to_values(value: Any) -> list[Node]:
    if isinstance(value, FuncRef):
        return value._values()
    # Any sequence serves as a tuple, such as a user's class for complex numbers.
    is_tuple = isinstance(value, Sized) and not isinstance(value, Operand | str)
    return [to_node(value[at]) for at in range(len(value))] if is_tuple else [to_node(value)]


def wrap_func(handle: _native.Func) -> Func:
    func = Func.__new__(Func)
    func._handle = handle
    return func


def to_handles(funcs: Func | Iterable[Func]) -> list[_native.Func]:
    return [expect(func, Func)._handle for func in ([funcs] if isinstance(funcs, Func) else funcs)]


def to_source(source: Func | ImageParam | Buffer) -> _native.Func | _native.Image:
    if isinstance(source, Func):
        return source._handle
    if isinstance(source, ImageParam | Buffer):
        return source._image()
    raise wrong_kind(source, "a Func, an ImageParam or a Buffer")


def stand_in(
    source: _native.Func | _native.Image,
    consumers: Func | Iterable[Func] | None,
    clone: bool = False,
) -> Func:
    handles = None if consumers is None else to_handles(consumers)
    return wrap_func(_native.Func.stand_in(source, handles, clone))


def funcs(names: str) -> tuple[Func, ...]:
    """A function for each word: `f, g = funcs("f g")`."""
    return tuple(Func(name) for name in names.split())


def lambda_func(*args: Any) -> Func:
    """`lambda_func(x, y, value)` is a new function of these variables with this value."""
    if not args:
        raise value_error("lambda_func() needs a value")
    func = Func(fresh_name("lambda_"))
    func[args[:-1] or Var("_")] = args[-1]
    return func


def evaluate(expr: Any) -> Any:
    """Compiles and runs an expression that has no variables, or a tuple of them."""
    func = Func("evaluate")
    func[()] = expr
    results = func.realize()
    if isinstance(results, Buffer):
        return (results[()],) if isinstance(expr, tuple) else results[()]
    return tuple(result[()] for result in results)


def evaluate_may_gpu(expr: Any) -> Any:
    """The same as `evaluate`, since a GPU would give the same bits."""
    return evaluate(expr)
