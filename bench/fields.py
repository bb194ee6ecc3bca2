"""Times `oxy fields search` or `getdecics` on one thread, end to end, and checks every result.

A folder holds units NAME.dat, each with the original's result NAME.out. The original's time is the
"CPU s" column of a README.md beside them if that has one, and otherwise the result's last line.
Exits 1 if a result is wrong or a target is missed.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def recorded_seconds(unit: Path, result: list[str]) -> float:
    readme = unit.with_name("README.md")
    text = readme.read_text() if readme.exists() else ""
    column = None
    for row in text.splitlines():
        cells = [cell.strip() for cell in row.split("|")]
        if "CPU s" in cells:
            column = cells.index("CPU s")
        elif column and unit.stem in cells:
            return float(cells[column])
    return float(re.findall(r"\d+", result[-1])[0])


def search(program: Path, unit: Path, target: str) -> tuple[list[str], float, float]:
    """The result's lines, the CPU seconds, and the peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "out")
        shutil.copy(unit, Path(folder, "in"))
        files = [] if program.name == "getdecics" else ["fields", "search", "in", "-o", "out"]
        command = [str(program.resolve()), *files, "--threads", "1", "--target", target]
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        lines = result.read_text().splitlines() if status == 0 else []
    return lines, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--program", type=Path, default="target/release/oxy")
    parser.add_argument("--target", default="host")
    parser.add_argument("--min-rate", type=float, default=0, help="in millions a second")
    parser.add_argument("--min-ratio", type=float, default=10, help="where the original took 3 s")
    parser.add_argument("--max-megabytes", type=float, default=100)
    arguments = parser.parse_args()
    units = sorted(arguments.folder.glob("*.dat"))
    if not units:
        parser.error(f"{arguments.folder} has no .dat files")

    polynomials, total, failures = 0, 0.0, 0
    print(f"{'unit':36}{'CPU s':>8}{'M/s':>8}{'ratio':>8}{'MB':>6}")
    for unit in units:
        wanted = unit.with_suffix(".out").read_text().splitlines()
        lines, seconds, megabytes = search(arguments.program, unit, arguments.target)
        count, original = int(wanted[-5].split()[2]), recorded_seconds(unit, wanted)
        faults = {
            "WRONG": lines[:-1] != wanted[:-1],
            "SLOW": original > 3 and original / seconds < arguments.min_ratio,
            "LARGE": megabytes > arguments.max_megabytes,
        }
        figures = f"{seconds:8.3f}{count / seconds / 1e6:8.0f}{original / seconds:8.0f}"
        print(f"{unit.stem:36}{figures}{megabytes:6.0f}", *filter(faults.get, faults), flush=True)
        polynomials, total = polynomials + count, total + seconds
        failures += any(faults.values())
    rate = polynomials / total / 1e6
    print(f"{polynomials} polynomials in {total:.2f} s: {rate:.0f} million a second")
    return int(failures > 0 or rate < arguments.min_rate)


if __name__ == "__main__":
    sys.exit(main())
