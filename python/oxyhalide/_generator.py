"""Generators: classes that declare a pipeline's arguments and build it on demand."""

from __future__ import annotations

import abc
import contextvars
import re
from collections.abc import Callable as PythonCallable, Mapping
from typing import Any, ClassVar, Self

from ._autoschedule import AutoschedulerParams
from ._callable import Callable
from ._convert import expect
from ._enums import ArgInfoDirection
from ._errors import halide_error, warn
from ._expr import ExprLike
from ._generator_fields import (
    ArgInfo,
    Declaration,
    GeneratorParam,
    bind_field,
    make_field,
    to_types,
)
from ._pipeline import Pipeline
from ._target import Target, get_jit_target_from_environment
from ._type import Type


class GeneratorContext:
    """The target of the generators that are made within `with GeneratorContext(target):`."""

    def __init__(
        self, target: Target, autoscheduler_params: AutoschedulerParams | None = None
    ) -> None:
        self._target = expect(target, Target)._copy()
        self._autoscheduler = autoscheduler_params or AutoschedulerParams()

    def target(self) -> Target:
        """What the generators compile for."""
        return self._target._copy()

    def autoscheduler_params(self) -> AutoschedulerParams:
        """The autoscheduler that they are to use."""
        return self._autoscheduler

    def __enter__(self) -> Self:
        _contexts.set((*_contexts.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _contexts.set(_contexts.get()[:-1])

    def __repr__(self) -> str:
        return f"<oxyhalide.GeneratorContext {self._target}>"


_contexts = contextvars.ContextVar[tuple[GeneratorContext, ...]]("contexts", default=())


def active_generator_context() -> GeneratorContext:
    """The context of the innermost `with` on this thread."""
    if not _contexts.get():
        raise halide_error("no GeneratorContext is active")
    return _contexts.get()[-1]


class Generator(abc.ABC):
    """What `@generator` adds to a class. An instance builds its pipeline once.

    `generator_params` maps the names of `GeneratorParam`s, `NAME.type` and `NAME.dim` to values,
    or to their text. Outside any `GeneratorContext`, the target is that of `realize`.
    """

    _name: ClassVar[str] = ""
    _fixed: frozenset[str] = frozenset()
    _pipeline: Pipeline | None = None
    _is_configuring = False

    def __init__(self, generator_params: Mapping[str, Any] | None = None) -> None:
        if not isinstance(generator_params, Mapping | None):
            raise halide_error("`generator_params` must be a dict")
        self._unused = dict(generator_params or {})
        self._context = self._choose_context()
        self._infos: list[ArgInfo] = []
        self._requirements: list[tuple[Any, ...]] = []
        members = {
            name: each for cls in type(self).__mro__[::-1] for name, each in vars(cls).items()
        }
        for name, member in members.items():
            if isinstance(member, GeneratorParam):
                self._fix(name, member._parse(name, self._unused.pop(name, member._default)))
            elif isinstance(member, Declaration):
                self._add(name, member)
        directions = [info.dir for info in self._infos]
        if directions != sorted(directions) and not self.allow_out_of_order_inputs_and_outputs():
            warn(f"`{self._name}` declares an input after an output, but takes its inputs first")
        self._is_configuring = True
        with self._context:
            self.configure()
        self._is_configuring = False
        if self._unused:
            raise halide_error(f"`{self._name}` has no generator parameter {sorted(self._unused)}")

    def _choose_context(self) -> GeneratorContext:
        active = _contexts.get() or (GeneratorContext(get_jit_target_from_environment()),)
        inherited, prefix = active[-1].autoscheduler_params(), "autoscheduler."
        name = self._unused.pop("autoscheduler", inherited.name)
        keys = [key for key in self._unused if key.startswith(prefix)]
        extra = {key.removeprefix(prefix): self._unused.pop(key) for key in keys}
        if extra and not name:
            raise halide_error(f"`{keys[0]}` is set, but `autoscheduler` is not")
        return GeneratorContext(
            active[-1].target(), AutoschedulerParams(name, inherited.extra | extra)
        )

    def _fix(self, name: str, value: object) -> None:
        if (
            not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name)
            or "__" in name
            or hasattr(Generator, name)
        ):
            raise halide_error(
                f"`{name}` cannot name an argument of a generator",
                "use a C identifier, without a leading or double `_`, that Generator does not have",
            )
        vars(self)[name] = value
        self._fixed |= {name}

    def _add(self, name: str, declaration: Declaration) -> None:
        info = declaration._info(name)
        for part, is_declared in (("type", info.types), ("dim", info.dimensions >= 0)):
            if is_declared and f"{name}.{part}" in self._unused:
                raise halide_error(f"`{name}.{part}` cannot be set: `{self._name}` declares it")
        info.types = to_types(self._unused.pop(f"{name}.type", info.types))
        rank = self._unused.pop(f"{name}.dim", info.dimensions)
        info.dimensions = GeneratorParam(0)._parse(f"{name}.dim", rank)
        self._fix(name, declaration)
        self._infos.append(info)

    def __setattr__(self, name: str, value: object) -> None:
        if name in self._fixed:
            raise AttributeError(
                f"`{name}` is an argument of the generator, and cannot be replaced"
            )
        super().__setattr__(name, value)

    def configure(self) -> None:  # noqa: B027 (optional)
        """Override this to call `add_input` or `add_output`. Parameters have their values."""

    @abc.abstractmethod
    def generate(self) -> None:
        """Override this to define and schedule every output."""

    def allow_out_of_order_inputs_and_outputs(self) -> bool:
        """Override this to declare inputs after outputs without a warning."""
        return False

    def add_input(self, name: str, io: Declaration) -> None:
        """In `configure`, adds an `InputBuffer` or an `InputScalar` as the attribute `name`."""
        self._configure(name, io, ArgInfoDirection.Input)

    def add_output(self, name: str, io: Declaration) -> None:
        """In `configure`, adds an `OutputBuffer` or an `OutputScalar` as the attribute `name`."""
        self._configure(name, io, ArgInfoDirection.Output)

    def _configure(self, name: str, io: Declaration, direction: ArgInfoDirection) -> None:
        kind = direction.name.lower()
        if not self._is_configuring:
            raise halide_error(f"`add_{kind}` can only be called from `configure`")
        if not isinstance(io, Declaration) or io._direction != direction:
            raise halide_error(f"{io!r} is not an {kind}")
        if hasattr(self, name):
            raise halide_error(f"`{self._name}` already has an attribute `{name}`")
        self._add(name, io)

    def context(self) -> GeneratorContext:
        """The context in which this was made."""
        return self._context

    def target(self) -> Target:
        """What this compiles for."""
        return self._context.target()

    def autoscheduler(self) -> AutoschedulerParams:
        """The autoscheduler that was asked for."""
        return self._context.autoscheduler_params()

    def using_autoscheduler(self) -> bool:
        """Whether an autoscheduler was asked for, so that `generate` should only give estimates."""
        return bool(self.autoscheduler().name)

    def natural_vector_size(self, type: Type) -> int:
        """How many values of `type` fill one of the target's vector registers."""
        return self.target().natural_vector_size(type)

    def add_requirement(self, condition: ExprLike, *details: ExprLike | str) -> None:
        """Refuses calls in which `condition`, over the inputs' values and shapes, is false."""
        if self._pipeline is not None:
            raise halide_error("`add_requirement` can only be called from `generate`")
        self._requirements.append((condition, *details))

    def _fields(self, direction: ArgInfoDirection) -> list[Any]:
        return [getattr(self, info.name) for info in self._infos if info.dir == direction]

    def _build(self, inputs: Mapping[str, Any] | None = None) -> Pipeline:
        """Runs `generate` once, on these values for the inputs or else on new arguments."""
        if self._pipeline is None:
            for info in self._infos:
                is_given = inputs is not None and info.name in inputs
                made = bind_field(info, inputs[info.name]) if is_given else make_field(info)  # type: ignore[index]
                vars(self)[info.name] = made
            with self._context:
                self.generate()
            outputs = self._fields(ArgInfoDirection.Output)
            for output in outputs:
                if not output.defined():
                    raise halide_error(
                        f"`{self._name}` left its output `{output.name()}` undefined"
                    )
            pipeline = Pipeline(outputs)
            for requirement in self._requirements:
                pipeline.add_requirement(*requirement)
            self._pipeline = pipeline
        return self._pipeline

    def _scheduled(self) -> tuple[Pipeline, list[Any]]:
        """The pipeline, ready to compile, and its arguments."""
        pipeline = self._build()
        if self.using_autoscheduler():
            pipeline.apply_autoscheduler(self.target(), self.autoscheduler())
        return pipeline, self._fields(ArgInfoDirection.Input)

    def compile_to_callable(self) -> Callable:
        """Builds and compiles the pipeline. It takes the inputs, then the outputs, as declared."""
        pipeline, arguments = self._scheduled()
        return pipeline.compile_to_callable(arguments, self.target())

    @classmethod
    def call(
        cls, /, *args: Any, generator_params: Mapping[str, Any] | None = None, **keywords: Any
    ) -> Any:
        """Builds on these inputs, and returns the output `Func`, or a tuple if there are more."""
        self = cls(generator_params)
        names = [info.name for info in self._infos if info.dir == ArgInfoDirection.Input]
        signature = f"its inputs are {', '.join(names) or 'none'}"
        if len(args) > len(names):
            raise halide_error(f"`{cls._name}` is given {len(args)} inputs by position", signature)
        inputs = dict(zip(names, args, strict=False))
        for name in keywords:
            if name in inputs or name not in names:
                problem = "is given twice" if name in inputs else "is not an input"
                raise halide_error(f"for `{cls._name}`, `{name}` {problem}", signature)
        inputs |= keywords
        for name in names:
            if name not in inputs:
                raise halide_error(f"`{cls._name}` is not given `{name}`", signature)
        outputs = self._build(inputs).outputs()
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


# By name: the class, and the generator parameters that the name stands for.
REGISTRY: dict[str, tuple[type[Generator], Mapping[str, Any]]] = {}


def _register(name: str, cls: type[Generator], presets: Mapping[str, Any]) -> None:
    if name in REGISTRY:
        raise halide_error(f"a generator is already named `{name}`")
    REGISTRY[name] = (cls, presets)


def generator(name: str = "") -> PythonCallable[[type], Any]:
    """Makes a class a `Generator`, registered as `name` or else as `module.Class`."""
    expect(name, str)

    def decorate(cls: type) -> Any:
        default = f"{cls.__module__}.{cls.__name__}".removeprefix("__main__.")
        bases = (cls,) if issubclass(cls, Generator) else (cls, Generator)
        members = {key: getattr(cls, key) for key in ("__module__", "__qualname__", "__doc__")}
        made: Any = abc.ABCMeta(cls.__name__, bases, members | {"_name": name or default})
        _register(made._name, made, {})
        return made

    return decorate


def alias(**aliases: Mapping[str, Any]) -> PythonCallable[[Any], Any]:
    """Above `@generator`, registers more names, each with its own generator parameters."""

    def decorate(cls: Any) -> Any:
        if not (isinstance(cls, type) and issubclass(cls, Generator)):
            raise halide_error("`@alias` must be written above `@generator`")
        for name, presets in aliases.items():
            _register(name, cls, dict(presets))
        return cls

    return decorate


def create_generator(name: str, generator_params: Mapping[str, Any] | None = None) -> Generator:
    if name not in REGISTRY:
        raise halide_error(
            f"no generator is named `{name}`", f"those imported are {', '.join(REGISTRY) or 'none'}"
        )
    cls, presets = REGISTRY[name]
    return cls({**presets, **(generator_params or {})})


def create_callable_from_generator(
    context: GeneratorContext | Target | None = None,
    name: str = "",
    generator_params: Mapping[str, Any] | None = None,
    *,
    target: Target | None = None,
) -> Callable:
    """Compiles the generator that is registered as `name`."""
    given = context or target
    with given if isinstance(given, GeneratorContext) else GeneratorContext(expect(given, Target)):
        return create_generator(name, generator_params).compile_to_callable()
