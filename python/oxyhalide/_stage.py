"""The directives that shape the loops of one definition."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from . import _native
from ._convert import expect
from ._enums import LoopAlignStrategy, Partition, PrefetchBoundStrategy, TailStrategy
from ._errors import halide_error, wrong_kind
from ._expr import ExprLike, to_node, to_nodes
from ._gpu import GpuDirectives
from ._ops import to_condition
from ._param import ImageParam
from ._var import LoopLike, RVar, Var, pure_nodes, to_loop

if TYPE_CHECKING:
    from ._func import Func


class LoopLevel:
    """A place at which to compute or store a function. It can be `set` after it has been used.

    `LoopLevel()` means inlined until then.
    """

    __slots__ = ("_handle", "_stage_index")

    def __init__(
        self, func: Func | None = None, var: LoopLike | None = None, stage_index: int = -1
    ) -> None:
        from ._func import Func

        self._stage_index = stage_index
        if func is None:
            self._handle = _native.Level(False)
            return
        loop = to_loop(var)  # type: ignore[arg-type]
        if stage_index < 0:
            self._handle = _native.Level.of_func(expect(func, Func)._handle, loop)
        else:
            stage = func.update(stage_index - 1) if stage_index else Stage(func)
            self._handle = _native.Level.of_stage(stage._handle, loop)

    @staticmethod
    def root() -> LoopLevel:
        """Outside every loop."""
        level = LoopLevel()
        level._handle = _native.Level(True)
        return level

    @staticmethod
    def inlined() -> LoopLevel:
        """Wherever the function is used."""
        return LoopLevel()

    def set(self, other: LoopLevel) -> None:
        """Moves this level, and all that is scheduled at it, to where `other` now is."""
        self._handle.set(expect(other, LoopLevel)._handle)
        self._stage_index = other._stage_index

    def stage_index(self) -> int:
        """0 for the pure definition, 1 for the first update, and -1 for whichever has the loop."""
        return self._stage_index

    def __repr__(self) -> str:
        return f"<oxyhalide.LoopLevel {self._handle}>"


def listed(args: tuple[Any, ...]) -> Sequence[Any]:
    """Arguments given one by one, or as a single list."""
    return args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args


class LoopDirectives(GpuDirectives):
    """The directives of a `Stage`. Those of a `Func` apply to its pure definition."""

    __slots__ = ()

    def _stage(self) -> _native.Stage:
        raise NotImplementedError

    def _direct(
        self,
        name: str,
        loops: Sequence[LoopLike],
        factors: Sequence[ExprLike] = (),
        tail: TailStrategy = TailStrategy.Auto,
    ) -> Self:
        variables = [to_loop(loop) for loop in loops]
        self._stage().direct(name, variables, to_nodes(factors), expect(tail, TailStrategy).name)
        return self

    def split(
        self,
        old: LoopLike,
        outer: LoopLike,
        inner: LoopLike,
        factor: ExprLike,
        tail: TailStrategy = TailStrategy.Auto,
    ) -> Self:
        """Replaces a loop with one over `outer` around one of `factor` iterations over `inner`."""
        return self._direct("split", (old, outer, inner), (factor,), tail)

    def tile(self, *args: Any, **keywords: Any) -> Self:
        """Splits several loops, and puts all the inner ones inside all the outer ones.

        - `tile(x, y, [xo, yo,] xi, yi, xfactor, yfactor, tail=Auto)`
        - `tile(previous, [outers,] inners, factors, tail=Auto)`, with lists of any length

        Without outer variables, the outer loops keep the old names.
        """
        tail = keywords.pop("tail", TailStrategy.Auto)
        if args and isinstance(args[-1], TailStrategy):
            args, tail = args[:-1], args[-1]
        names = _TILE_FORMS.get(len(args) + len(keywords), ())
        if not names or set(names[len(args) :]) != set(keywords):
            raise TypeError(_native.locate("these arguments fit no form of `tile`"))
        given = [*args, *(keywords[name] for name in names[len(args) :])]
        groups = given if len(given) < 6 else [given[at : at + 2] for at in range(0, len(given), 2)]
        old, outer, inner, factors = groups if len(groups) == 4 else (groups[0], *groups)
        if not len(old) == len(outer) == len(inner) == len(factors):
            raise halide_error("the lists given to `tile` differ in length")
        return self._direct("tile", [*old, *outer, *inner], factors, tail)

    def fuse(self, inner: LoopLike, outer: LoopLike, fused: LoopLike) -> Self:
        """Replaces two loops with one over both."""
        return self._direct("fuse", (inner, outer, fused))

    def reorder(self, *loops: LoopLike | Sequence[LoopLike], vars: Sequence[LoopLike] = ()) -> Self:
        """Puts the named loops in this order, innermost first."""
        return self._direct("reorder", [*listed(loops), *vars])

    def rename(self, old_name: LoopLike, new_name: LoopLike) -> Self:
        """Gives a loop another name."""
        return self._direct("rename", (old_name, new_name))

    def serial(self, var: LoopLike) -> Self:
        """Runs a loop's iterations one after another, which is the default."""
        return self._direct("serial", (var,))

    def parallel(
        self,
        var: LoopLike,
        task_size: ExprLike | None = None,
        tail: TailStrategy = TailStrategy.Auto,
    ) -> Self:
        """Shares a loop among threads, `task_size` iterations at a time if that is given."""
        return self._direct("parallel", (var,), () if task_size is None else (task_size,), tail)

    def vectorize(
        self, var: LoopLike, factor: ExprLike | None = None, tail: TailStrategy = TailStrategy.Auto
    ) -> Self:
        """Runs a loop as vectors of `factor` lanes, or a loop of constant extent as one vector."""
        return self._direct("vectorize", (var,), () if factor is None else (factor,), tail)

    def unroll(
        self, var: LoopLike, factor: ExprLike | None = None, tail: TailStrategy = TailStrategy.Auto
    ) -> Self:
        """Copies a loop's body `factor` times, or once for each iteration of a constant extent."""
        return self._direct("unroll", (var,), () if factor is None else (factor,), tail)

    def _partition(self, loops: Sequence[LoopLike] | None, policy: Partition) -> Self:
        variables = None if loops is None else [to_loop(loop) for loop in loops]
        self._stage().partition(variables, expect(policy, Partition).name)
        return self

    def partition(self, var: LoopLike, partition_policy: Partition) -> Self:
        """Chooses whether a loop gets a second body for its interior."""
        return self._partition([var], partition_policy)

    def never_partition(self, vars: Sequence[LoopLike]) -> Self:
        """Gives these loops one body each."""
        return self._partition(vars, Partition.Never)

    def always_partition(self, vars: Sequence[LoopLike]) -> Self:
        """Gives these loops a second body wherever there is a boundary test to remove."""
        return self._partition(vars, Partition.Always)

    def never_partition_all(self) -> Self:
        """As `never_partition`, for every loop."""
        return self._partition(None, Partition.Never)

    def always_partition_all(self) -> Self:
        """As `always_partition`, for every loop."""
        return self._partition(None, Partition.Always)

    def compute_with(
        self,
        stage: Stage | Func | LoopLevel | None = None,
        var: Any = None,
        align: Any = LoopAlignStrategy.Auto,
        *,
        loop_level: LoopLevel | None = None,
    ) -> Self:
        """Shares the loops of another stage, from the outermost to `var`, or to a `LoopLevel`.

        `align` is a hint.
        """
        other = stage if loop_level is None else loop_level
        if isinstance(other, LoopLevel):
            level = other._handle
        elif isinstance(other, LoopDirectives):
            level = _native.Level.of_stage(other._stage(), to_loop(var))
        else:
            raise wrong_kind(other, "a Func, a Stage or a LoopLevel")
        self._stage().compute_with(level)
        return self

    def prefetch(
        self,
        func: Func | ImageParam,
        at: LoopLike,
        from_: LoopLike,
        offset: ExprLike = 1,
        strategy: PrefetchBoundStrategy = PrefetchBoundStrategy.GuardWithIf,
    ) -> Self:
        """In each iteration of `at`, asks for what is read once `from_` is `offset` further."""
        from ._func import to_source

        expect(strategy, PrefetchBoundStrategy)
        self._stage().prefetch(to_source(func), to_loop(at), to_loop(from_), to_node(offset))
        return self

    def specialize(self, condition: ExprLike) -> Stage:
        """A copy of the schedule so far, used in the calls where `condition` holds."""
        return wrap_stage(self._stage().specialize(to_condition(condition)))

    def specialize_fail(self, message: str) -> None:
        """Fails the calls in which none of the specializations holds."""
        self._stage().specialize_fail(message)

    def atomic(self, override_associativity_test: bool = False) -> Self:
        """Lets an associative update's loops be reordered, parallel and vectorized.

        The test of associativity is made whatever the argument says.
        """
        return self._direct("atomic", ())

    def allow_race_conditions(self) -> Self:
        """Lets any loop be reordered, parallel or vectorized, with no checks."""
        return self._direct("allow_race_conditions", ())


_TILE_FORMS = {
    3: ("previous", "inners", "factors"),
    4: ("previous", "outers", "inners", "factors"),
    6: ("x", "y", "xi", "yi", "xfactor", "yfactor"),
    8: ("x", "y", "xo", "yo", "xi", "yi", "xfactor", "yfactor"),
}


class Stage(LoopDirectives):
    """The pure definition of a function or one of its updates, or a specialization of either."""

    __slots__ = ("_handle",)

    def __init__(self, func: Func) -> None:
        self._handle = expect(func, LoopDirectives)._stage()

    def _stage(self) -> _native.Stage:
        return self._handle

    def name(self) -> str:
        """The name that errors use, such as `f.update(0)`."""
        return self._handle.name()

    def dump_argument_list(self) -> str:
        """The loops as they now stand, innermost first."""
        return f"Vars: {' '.join(self._handle.loops())}\n"

    def unscheduled(self) -> None:
        """Says that the default schedule is meant. It changes nothing."""

    def rfactor(
        self,
        r: RVar | Sequence[tuple[RVar, Var]] = (),
        v: Var | None = None,
        *,
        preserved: Sequence[tuple[RVar, Var]] = (),
    ) -> Func:
        """Splits an associative update in two, and returns the function of partial results.

        That has a dimension `v` for the reduction loop `r`, or one for each pair in a list.
        """
        from ._func import wrap_func

        pairs: list[Any] = [(r, v)] if v is not None else [*r, *preserved]  # type: ignore[misc]
        loops = [to_loop(loop) for loop, _ in pairs]
        return wrap_func(self._handle.rfactor(loops, pure_nodes(var for _, var in pairs)))


def wrap_stage(handle: _native.Stage) -> Stage:
    stage = Stage.__new__(Stage)
    stage._handle = handle
    return stage
