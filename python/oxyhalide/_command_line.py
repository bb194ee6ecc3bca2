"""The command line of a script of generators, and the runtime by itself."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Mapping, Sequence

from ._generator import REGISTRY, GeneratorContext, create_generator
from ._library import EXTENSIONS, Module, OutputFileType, PathLike, runtime_module
from ._native import HalideError
from ._target import Target

# Halide's older names for the kinds of file.
_ALIASES = {"o": "object", "h": "c_header", "cpp": "c_source", "html": "stmt_html"}


def compile_standalone_runtime(
    outputs: PathLike | Mapping[OutputFileType, PathLike], target: Target
) -> Mapping[OutputFileType, PathLike] | None:
    """Writes what libraries with the feature `no_runtime` lack, by default as an object file."""
    is_several = isinstance(outputs, Mapping)
    files = outputs if isinstance(outputs, Mapping) else {OutputFileType.object: outputs}
    runtime_module(target).compile(files)
    return files if is_several else None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Compiles a generator into files for C and C++.")
    add = parser.add_argument
    add("-g", metavar="GENERATOR", help=f"one of: {', '.join(REGISTRY)}".replace("%", "%%"))
    add("-o", metavar="DIR", required=True, help="the folder to write into")
    add("-f", metavar="FUNCTION", help="the function's name [default: the generator's]")
    add("-n", metavar="BASE", help="the files' name [default: the function's]")
    add("-e", metavar="KIND,...", default="c_header,static_library", help=", ".join(EXTENSIONS))
    add("-r", metavar="BASE", help="write the runtime by itself, under this name")
    add("-v", metavar="0|1", type=int, default=0, help="print the path of each file")
    add("settings", nargs="*", metavar="KEY=VALUE", help="target=T[,T...], and generator params")
    return parser


def _generate(name: str, function: str, targets: list[Target], params: dict[str, str]) -> Module:
    variants = []
    for target in targets:
        with GeneratorContext(target):
            pipeline, arguments = create_generator(name, params)._scheduled()
        variants.append((pipeline._native_pipeline(), arguments, target))
    return Module(function, variants)


def main(argv: Sequence[str] | None = None) -> None:
    """Runs Halide's command line for generators, on those that have been imported."""
    parser = _parser()
    options = parser.parse_intermixed_args(argv)
    for setting in options.settings:
        if "=" not in setting:
            parser.error(f"`{setting}` is not of the form KEY=VALUE")
    params = dict(setting.split("=", 1) for setting in options.settings)
    if "target" not in params:
        parser.error("no target is given; add target=host")
    name = options.g or (next(iter(REGISTRY)) if len(REGISTRY) == 1 and not options.r else None)
    if not name and not options.r:
        parser.error(
            f"name a generator with -g; those imported are {', '.join(REGISTRY) or 'none'}"
        )
    kinds = [_ALIASES.get(kind, kind) for kind in map(str.strip, options.e.split(","))]
    try:
        targets = [Target(text.strip()) for text in params.pop("target").split(",")]
        jobs = []
        if options.r:
            linkable = [kind for kind in kinds if kind in ("object", "static_library")]
            jobs.append((runtime_module(targets[-1]), options.r, linkable))
        if name:
            function = options.f or name.replace(".", "_")
            jobs.append((_generate(name, function, targets, params), options.n or function, kinds))
        os.makedirs(options.o, exist_ok=True)
        for module, base, wanted in jobs:
            paths = module._write_beside(os.path.join(options.o, base), wanted)
            if options.v:
                print("\n".join(paths))
    except (HalideError, OSError) as error:
        sys.exit(f"error: {error}")
