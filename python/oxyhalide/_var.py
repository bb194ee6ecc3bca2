"""Variables, reduction domains, and the names of loops."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from . import _native
from ._convert import expect, fresh_name
from ._errors import halide_error, value_error, wrong_kind
from ._expr import Expr, ExprLike, Operand, to_node, to_region, wrap
from ._native import Node

_OUTERMOST = Node.outermost()


class Var(Operand):
    """A coordinate of a function, or the name of a loop. Those of one name are the same."""

    __slots__ = ("_node",)

    def __init__(self, name: str | None = None) -> None:
        self._node = _OUTERMOST if name == "__outermost" else Node.var(name)

    def _to_node(self) -> Node:
        return self._node

    @staticmethod
    def implicit(index: int) -> Var:
        """One of the variables that `_` stands for."""
        if expect(index, int) < 0:
            raise value_error("implicit variables count from 0")
        return Var(f"_{index}")

    @staticmethod
    def outermost() -> Var:
        """Names a loop of one iteration around all the others of a stage."""
        return wrap_var(_OUTERMOST)

    def name(self) -> str:
        """The name."""
        return "__outermost" if self._node.same_as(_OUTERMOST) else str(self._node)

    def same_as(self, other: Var) -> bool:
        """Whether both are the same variable."""
        return self._node.same_as(expect(other, Var)._node)

    def is_implicit(self) -> bool:
        """Whether this is one of `_0`, `_1` and so on."""
        return re.fullmatch("_(0|[1-9][0-9]*)", self.name()) is not None

    def implicit_index(self) -> int:
        """The number in an implicit variable's name, or else -1."""
        return int(self.name()[1:]) if self.is_implicit() else -1

    def is_placeholder(self) -> bool:
        """Whether this is `_`."""
        return self.name() == "_"

    def __str__(self) -> str:
        return self.name()

    def __repr__(self) -> str:
        return f"<oxyhalide.Var {self.name()!r}>"


def wrap_var(node: Node) -> Var:
    var = Var.__new__(Var)
    var._node = node
    return var


def vars(names: str) -> tuple[Var, ...]:
    """A variable for each word: `x, y = vars("x y")`."""
    return tuple(Var(name) for name in names.split())


Loop: TypeAlias = Node | tuple[_native.Domain, int]


class RVar(Operand):
    """A coordinate of an `RDom` or, when made directly, a name for a loop split from one."""

    __slots__ = ("_loop",)
    _loop: Loop

    def __init__(self, name: str | RDom | None = None) -> None:
        self._loop = name._only()._loop if isinstance(name, RDom) else Node.var(name)

    def _to_node(self) -> Node:
        if isinstance(self._loop, Node):
            raise halide_error(f"`{self.name()}` has no value: it is no dimension of an RDom")
        return self._loop[0].node(self._loop[1])

    def name(self) -> str:
        """The name, such as `r.x`."""
        loop = self._loop
        return str(loop) if isinstance(loop, Node) else loop[0].var_name(loop[1])

    def min(self) -> Expr:
        """The least value."""
        return self._bound(0)

    def extent(self) -> Expr:
        """The number of values."""
        return self._bound(1)

    def _bound(self, which: int) -> Expr:
        loop = self._loop
        return Expr() if isinstance(loop, Node) else wrap(loop[0].region()[loop[1]][which])

    def __repr__(self) -> str:
        return f"<oxyhalide.RVar {self.name()}({self.min()._value}, {self.extent()._value})>"


def rvars_of(domain: _native.Domain | None) -> list[RVar]:
    if domain is None:
        return []
    rvars = [RVar.__new__(RVar) for _ in domain.region()]
    for index, rvar in enumerate(rvars):
        rvar._loop = (domain, index)
    return rvars


class RDom(Operand):
    """A box of points that an update visits in order, with dimension 0 innermost.

    It is made from a `(min, extent)` pair for each dimension, or covers a `Buffer` or an
    `ImageParam`. One of a single dimension is also its own variable.
    """

    __slots__ = ("_domain", "_rvars", "x", "y", "z", "w")

    def __init__(self, region: Any = None, name: str = "") -> None:
        if hasattr(region, "_region"):
            region, name = region._region(), name or region.name()
        elif not isinstance(region, Iterable | None):
            raise wrong_kind(region, "(min, extent) pairs, a Buffer or an ImageParam")
        name = name or fresh_name("r")
        self._domain = None if region is None else _native.Domain(name, to_region(region))
        self._rvars = rvars_of(self._domain)
        absent = [RVar(f"{name}.{letter}") for letter in "xyzw"[len(self._rvars) :]]
        self.x, self.y, self.z, self.w = [*self._rvars, *absent][:4]

    def _handle(self) -> _native.Domain:
        if self._domain is None:
            raise halide_error("the RDom is undefined", "give it a (min, extent) pair")
        return self._domain

    def _only(self) -> RVar:
        if len(self._rvars) != 1:
            raise halide_error(
                f"an RDom of {len(self._rvars)} dimensions is not one variable",
                "name one of them, as in `r.x`",
            )
        return self.x

    def _to_node(self) -> Node:
        return self._only()._to_node()

    def defined(self) -> bool:
        """False for `RDom()`."""
        return self._domain is not None

    def same_as(self, other: RDom) -> bool:
        """Whether both are the same domain."""
        return self._domain == expect(other, RDom)._domain

    def dimensions(self) -> int:
        """The number of dimensions."""
        return len(self._rvars)

    def where(self, predicate: ExprLike) -> None:
        """Makes updates defined from now on skip the points where `predicate` is false."""
        self._handle().only_if(to_node(predicate))

    def __len__(self) -> int:
        return len(self._rvars)

    def __iter__(self) -> Iterator[RVar]:
        return iter(self._rvars)

    def __getitem__(self, index: int) -> RVar:
        if not 0 <= index < len(self._rvars):
            raise KeyError(index)
        return self._rvars[index]

    def __repr__(self) -> str:
        return f"<oxyhalide.RDom {self._rvars}>"


class VarOrRVar:
    """The name of a loop. A `Var`, an `RVar` or an `RDom` of one dimension serves as well."""

    __slots__ = ("var", "rvar", "is_rvar")

    def __init__(self, var: Var | RVar | RDom | str, is_rvar: bool = False) -> None:
        if isinstance(var, str):
            var = RVar(var) if is_rvar else Var(var)
        if isinstance(var, RDom):
            var = var._only()
        self.is_rvar = not isinstance(var, Var)
        self.var = var if isinstance(var, Var) else Var()
        self.rvar = expect(var, RVar) if self.is_rvar else RVar()

    def name(self) -> str:
        """The name."""
        return self.rvar.name() if self.is_rvar else self.var.name()


LoopLike: TypeAlias = Var | RVar | RDom | VarOrRVar


def to_loop(var: LoopLike) -> Loop:
    if isinstance(var, Var):
        return var._node
    if isinstance(var, VarOrRVar):
        return to_loop(var.rvar if var.is_rvar else var.var)
    if isinstance(var, RDom):
        return var._only()._loop
    if isinstance(var, RVar):
        return var._loop
    raise wrong_kind(var, "a Var or an RVar")


def pure_nodes(variables: Iterable[Var]) -> list[Node]:
    return [expect(var, Var)._node for var in variables]
