"""The disk cache's promises, seen from whole processes."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import oxyhalide as hl

PROGRAM = """
import oxyhalide as hl
x = hl.Var("x")
print(hl.lambda_func(x, x * 3).vectorize(x, 4).realize([9])[8])
"""


def entries(folder: Path) -> dict[Path, int]:
    """An entry that is written again gets another inode."""
    return {path: path.stat().st_ino for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("OXY_NO_CACHE")
    monkeypatch.setenv("OXY_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_new_process_reuses_an_entry_and_replaces_a_damaged_one(folder, run_python):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run_python, [PROGRAM] * 3)) == ["24\n"] * 3
    (entry,) = written = entries(folder)
    assert run_python(PROGRAM) == "24\n" and entries(folder) == written
    intact = entry.read_bytes()
    entry.write_bytes(intact[:-9])
    assert run_python(PROGRAM) == "24\n" and entry.read_bytes() == intact


def test_a_cache_that_is_off_untrusted_or_unwritable_costs_only_time(folder, run_python):
    assert run_python(PROGRAM, OXY_NO_CACHE=1) == "24\n"
    assert run_python(PROGRAM, OXY_CACHE_DIR=os.path.join(os.devnull, "cache")) == "24\n"
    full = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (100, 100))" + PROGRAM
    assert run_python(full) == "24\n"
    folder.mkdir(exist_ok=True)
    folder.chmod(0o777)
    assert run_python(PROGRAM) == "24\n" and not entries(folder)


x, xi = hl.vars("x xi")


def run_variant(scale=2.0, table=(1, 2, 3, 4), first=0, schedule=lambda f, g: None) -> list[float]:
    buffer = hl.Buffer(np.array(table, np.float32), "table").translated(0, first)
    buffer.set_name("table")
    f, g = hl.funcs("f g")
    f[x] = buffer[x] * hl.f32(scale)
    g[x] = f[x]
    schedule(f, g)
    out = np.zeros(3, np.float32)
    g.compile_to_callable([])(out)
    return out.tolist()


def test_pipelines_that_differ_in_one_thing_never_share_an_entry(folder):
    assert run_variant() == run_variant() == [2, 4, 6] and len(entries(folder)) == 1
    variants = [
        ({"scale": 3.0}, [3, 6, 9]),
        ({"scale": 0.0}, [0, 0, 0]),
        ({"scale": -0.0}, [0, 0, 0]),
        ({"table": (1, 2, 3)}, [2, 4, 6]),
        ({"first": -1}, [4, 6, 8]),
    ] + [
        ({"schedule": schedule}, [2, 4, 6])
        for schedule in (
            lambda f, g: f.compute_root(),
            lambda f, g: f.compute_at(g, x),
            lambda f, g: f.compute_at(g, x).store_root(),
            lambda f, g: f.compute_root().store_in(hl.MemoryType.Heap),
            lambda f, g: f.compute_root().align_storage(x, 4),
            lambda f, g: g.parallel(x),
            lambda f, g: g.bound(x, 0, 3),
            lambda f, g: g.never_partition_all(),
            lambda f, g: g.split(x, x, xi, 2),
            lambda f, g: g.split(x, x, xi, 3),
            lambda f, g: g.split(x, x, xi, 3, hl.TailStrategy.GuardWithIf),
            lambda f, g: g.split(x, x, xi, 3).unroll(xi),
            lambda f, g: g.split(x, x, xi, 3).vectorize(xi),
        )
    ]
    for count, (changes, expected) in enumerate(variants, 2):
        assert run_variant(**changes) == expected
        assert len(entries(folder)) == count


def test_an_entry_holds_none_of_an_embedded_buffers_elements(folder):
    assert run_variant(table=(1, 2, 3, 4)) == [2, 4, 6]
    assert run_variant(table=(1, 2, 9, 4)) == [2, 4, 18]
