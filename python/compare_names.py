"""Lists the public names of `halide` that `oxyhalide` lacks, and those that it adds.

It exits with 1 unless the table under "Missing" in docs/python.md lists exactly the first kind.
"""

import fnmatch
import importlib
import inspect
import re
import sys
from pathlib import Path
from types import ModuleType

DOCS = Path(__file__).parent.parent / "docs" / "python.md"
SUBMODULES = ("BoundaryConditions", "imageio")
# Every enumeration of ours is an int, and has its methods.
NOT_API = {"halide_", "name", "value", *dir(int)}


def members(owner: object) -> set[str]:
    return {name for name in dir(owner) if re.fullmatch(r"[^_].*|_\d?", name)}


def public_names(package: ModuleType) -> set[str]:
    importlib.import_module(f"{package.__name__}.imageio")
    names = members(package) - NOT_API
    for name in sorted(names):
        value = getattr(package, name)
        if name in SUBMODULES:
            own = {each for each in members(value) if inspect.isroutine(getattr(value, each))}
            own &= set(getattr(value, "__all__", own))
        elif hasattr(value, "__members__"):
            own = set(value.__members__)
        elif inspect.isclass(value):
            own = members(value) | set(vars(value).get("__annotations__", ()))
        else:
            continue
        own -= set(dir(tuple))
        names |= {f"{name}.{each}" for each in own if not each.startswith("_")}
    return names


def only_in(names: set[str], others: set[str], package: ModuleType) -> list[str]:
    """Leaves out the members of what is itself absent, and those that a base class lacks."""

    def is_implied(name: str) -> bool:
        owner, _, member = name.rpartition(".")
        bases = getattr(getattr(package, owner, None), "__mro__", ())[1:]
        inherited = any(f"{base.__name__}.{member}" in names for base in bases)
        return bool(owner) and (owner not in others or inherited)

    return sorted(name for name in names - others if not is_implied(name))


def documented() -> list[str]:
    """The names and patterns in the first column of the table."""
    section = DOCS.read_text(encoding="utf-8").partition("\n## Missing\n")[2].partition("\n## ")[0]
    cells = [row.split("|")[1] for row in section.splitlines() if row.startswith("|")]
    return re.findall(r"`([^`]+)`", " ".join(cells))


def main() -> int:
    halide, oxyhalide = map(importlib.import_module, ("halide", "oxyhalide"))
    theirs, ours = public_names(halide), public_names(oxyhalide)
    missing, patterns = only_in(theirs, ours, halide), documented()
    unlisted = [n for n in missing if not any(fnmatch.fnmatchcase(n, p) for p in patterns)]
    stale = [p for p in patterns if not any(fnmatch.fnmatchcase(n, p) for n in missing)]
    print(f"{len(theirs & ours)} of halide's {len(theirs)} names are here")
    print("missing:", *missing)
    print("added:", *only_in(ours, theirs, oxyhalide))
    if unlisted or stale:
        print(f"{DOCS.name} must list {unlisted}, and must not list {stale}")
    return bool(unlisted or stale)


if __name__ == "__main__":
    sys.exit(main())
