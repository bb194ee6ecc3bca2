"""Compiling ahead of time, into files for C and C++."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeAlias, cast

from . import _native
from ._argument import ArgumentLike, to_argument
from ._convert import expect
from ._enums import Choice
from ._errors import halide_error
from ._target import Target, get_target_from_environment
from ._target_names import TargetFeature, TargetOS

PathLike: TypeAlias = str | os.PathLike[str]
Arguments: TypeAlias = Iterable[ArgumentLike]


class OutputFileType(Choice):
    """A kind of file. Those that are not in `EXTENSIONS` are Halide's alone."""

    assembly = 0
    bitcode = 1
    c_header = 2
    c_source = 3
    compiler_log = 4
    cpp_stub = 5
    featurization = 6
    function_info_header = 7
    hlpipe = 8
    llvm_assembly = 9
    object = 10
    python_extension = 11
    pytorch_wrapper = 12
    registration = 13
    schedule = 14
    static_library = 15
    stmt = 16
    conceptual_stmt = 17
    stmt_html = 18
    conceptual_stmt_html = 19
    device_code = 20


EXTENSIONS = {
    "assembly": ".s",
    "bitcode": ".bc",
    "c_header": ".h",
    "c_source": ".c",
    "llvm_assembly": ".ll",
    "object": ".o",
    "static_library": ".a",
    "stmt": ".stmt",
    "conceptual_stmt": ".conceptual.stmt",
    "stmt_html": ".stmt.html",
    "conceptual_stmt_html": ".conceptual.stmt.html",
}
_ON_WINDOWS = {".o": ".obj", ".a": ".lib"}


def _check_kind(kind: str) -> str:
    if kind not in EXTENSIONS:
        raise halide_error(f"oxyhalide writes no `{kind}` files", f"use {', '.join(EXTENSIONS)}")
    return kind


def _or_default(target: Target | None) -> Target:
    is_given = target is not None and expect(target, Target) != Target()
    return target if target and is_given else get_target_from_environment()


class Module:
    """A pipeline with its arguments, name and target, ready to be written."""

    def __init__(
        self, name: str, variants: Iterable[tuple[_native.Pipeline, Arguments, Target]]
    ) -> None:
        self._name, self._targets, described = expect(name, str), [], []
        for pipeline, arguments, target in variants:
            handles = [to_argument(argument)._handle for argument in arguments]
            described.append((pipeline, handles, expect(target, Target)._native_text()))
            self._targets.append(target._copy())
        self._library = _native.Library(name, described)

    def name(self) -> str:
        """The name of its function."""
        return self._name

    def target(self) -> Target:
        """What it is compiled for; of several targets, the last."""
        return self._targets[-1]._copy()

    def compile(self, outputs: Mapping[OutputFileType, PathLike]) -> None:
        """Writes a file of each kind. None is touched unless all can be generated."""
        self._write({expect(kind, OutputFileType).name: path for kind, path in outputs.items()})

    def _contents(self, kind: str) -> bytes:
        return self._library.contents(_check_kind(kind).removeprefix("conceptual_"))

    def _write(self, outputs: Mapping[str, PathLike]) -> None:
        for path, contents in [(path, self._contents(kind)) for kind, path in outputs.items()]:
            Path(path).write_bytes(contents)

    def _path(self, prefix: PathLike, kind: str) -> str:
        """The name that Halide gives such a file."""
        extension = EXTENSIONS[_check_kind(kind)]
        renamed = _ON_WINDOWS if self.target().os == TargetOS.Windows else {}
        return os.fspath(prefix) + renamed.get(extension, extension)

    def _write_beside(self, prefix: PathLike, kinds: Iterable[str]) -> list[str]:
        paths = {kind: self._path(prefix, kind) for kind in kinds}
        self._write(paths)
        return list(paths.values())


def runtime_module(target: Target) -> Module:
    """Every library holds the whole runtime, so this is one whose function does next to nothing."""
    from ._func import Func  # It imports this file.

    zero = Func("runtime_marker")
    zero[()] = 0
    return zero.compile_to_module([], target=target.without_feature(TargetFeature.NoRuntime))


class _Writer(Protocol):
    def __call__(
        self,
        filename: PathLike,
        arguments: Arguments,
        fn_name: str | Target = "",
        target: Target | None = None,
    ) -> None: ...


def _writer(kind: str, what: str) -> _Writer:
    """A method that writes one file. As in Halide, the target may stand in place of the name."""

    def method(
        self: AheadOfTime,
        filename: PathLike,
        arguments: Arguments,
        fn_name: str | Target = "",
        target: Target | None = None,
    ) -> None:
        name, target = ("", fn_name) if isinstance(fn_name, Target) else (fn_name, target)
        self.compile_to_module(arguments, name, target)._write({kind: filename})

    method.__doc__ = f"Writes {what}."
    return cast(_Writer, method)


class AheadOfTime:
    """The function takes `arguments`, then the outputs. It is named `fn_name`, else after the
    first output. Without a `target`, these methods use `get_target_from_environment()`.
    """

    def _native_pipeline(self) -> _native.Pipeline:
        raise NotImplementedError

    def _module_for(
        self, arguments: Arguments, targets: Sequence[Target], fn_name: str = ""
    ) -> Module:
        pipeline, arguments = self._native_pipeline(), list(arguments)
        name = fn_name or pipeline.outputs()[0].name().replace("$", "_")
        return Module(name, [(pipeline, arguments, target) for target in targets])

    def compile_to_module(
        self, arguments: Arguments, fn_name: str = "", target: Target | None = None
    ) -> Module:
        """A `Module`, which later edits leave be."""
        return self._module_for(arguments, [_or_default(target)], fn_name)

    def compile_to(
        self,
        outputs: Mapping[OutputFileType, PathLike],
        arguments: Arguments,
        fn_name: str,
        target: Target | None = None,
    ) -> None:
        """Writes a file of each kind."""
        self.compile_to_module(arguments, fn_name, target).compile(outputs)

    def compile_to_file(
        self,
        filename_prefix: PathLike,
        arguments: Arguments,
        fn_name: str = "",
        target: Target | None = None,
    ) -> None:
        """Writes `PREFIX.h` and `PREFIX.o`, which for Windows is `PREFIX.obj`."""
        module = self.compile_to_module(arguments, fn_name, target)
        module._write_beside(filename_prefix, ["c_header", "object"])

    def compile_to_static_library(
        self,
        filename_prefix: PathLike,
        arguments: Arguments,
        fn_name: str = "",
        target: Target | None = None,
    ) -> None:
        """Writes `PREFIX.h` and `PREFIX.a`, which for Windows is `PREFIX.lib`."""
        module = self.compile_to_module(arguments, fn_name, target)
        module._write_beside(filename_prefix, ["c_header", "static_library"])

    def compile_to_multitarget_static_library(
        self, filename_prefix: PathLike, arguments: Arguments, targets: Sequence[Target]
    ) -> None:
        """The same, with code for each target."""
        module = self._module_for(arguments, targets)
        module._write_beside(filename_prefix, ["c_header", "static_library"])

    def compile_to_multitarget_object_files(
        self,
        filename_prefix: PathLike,
        arguments: Arguments,
        targets: Sequence[Target],
        suffixes: Sequence[str],
    ) -> None:
        """Writes `PREFIX.h`, `PREFIX-SUFFIX.o` for each target, `PREFIX_wrapper.o` that chooses
        among those and, unless they have `no_runtime`, `PREFIX_runtime.o`. Without suffixes, the
        targets' names serve. A single target gives `PREFIX.h` and `PREFIX.o`.
        """
        targets = [expect(target, Target) for target in targets]
        names = [expect(name, str) for name in suffixes] or [t.to_string() for t in targets]
        if not len(targets) == len(names) == len(set(names)):
            raise halide_error(
                f"{len(targets)} targets cannot have the suffixes {names}",
                "give each target a suffix of its own, or give none",
            )
        if len(targets) == 1:
            return self.compile_to_file(filename_prefix, arguments, target=targets[0])
        bare = [target.with_feature(TargetFeature.NoRuntime) for target in targets]
        module = self._module_for(arguments, bare)
        stems = ["_wrapper", *(f"-{name}" for name in names)]
        objects = dict(zip(stems, module._library.separate_objects(), strict=True))
        if targets != bare:
            objects["_runtime"] = runtime_module(targets[-1])._contents("object")
        module._write_beside(filename_prefix, ["c_header"])
        for stem, contents in objects.items():
            Path(module._path(os.fspath(filename_prefix) + stem, "object")).write_bytes(contents)

    compile_to_assembly = _writer("assembly", "the library as assembly")
    compile_to_bitcode = _writer("bitcode", "the library as LLVM's bitcode")
    compile_to_c = _writer("c_source", "the library as self-contained C99")
    compile_to_header = _writer("c_header", "the header, for C and C++")
    compile_to_llvm_assembly = _writer("llvm_assembly", "the library as LLVM IR")
    compile_to_object = _writer("object", "the library as an object file")
