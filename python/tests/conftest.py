import importlib
import os
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import pytest

os.environ["OXY_NO_CACHE"] = "1"
os.environ["PYTHONPATH"] = str(Path(__file__).parent.parent)


def absent(tool: str) -> NoReturn:
    if os.environ.get("CI") == "true":
        pytest.fail(f"{tool} is not installed")
    pytest.skip(f"{tool} is not installed", allow_module_level=True)


def needs(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        absent(module)


@pytest.fixture(scope="session")
def halide() -> ModuleType:
    return needs("halide")


@pytest.fixture(scope="session")
def cc() -> str:
    return shutil.which("cc") or absent("cc")


@pytest.fixture
def run_python() -> Callable[..., str]:
    """Runs a program in a new process, with these variables, and returns what it prints."""

    def run(program: str, **variables: object) -> str:
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(program)],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
