#!/usr/bin/env python3
"""Races `oxy ethash bench` against chfast/ethash on one thread. Exits 1 if a ratio is short.

The peer must be built from source, since its wheel is not optimised; docs/ethash.md says how.
"""

import argparse
import ctypes
import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import _ethash  # type: ignore[import-not-found]

# Each measure, and the least ratio of our speed to the peer's.
TARGETS = {
    "caches_per_second": 1,
    "single_hashes_per_second": 1,
    "light_hashes_per_second": 5,
    "items_per_second": 5,
    "full_hashes_per_second": 15,
}
SPELL_SECONDS = 0.5
SEAL_HASH = bytes([0x5A] * 32)
PAGE_BYTES = 128
# Offsets in the peer's `ethash_epoch_context_full`.
PAGE_COUNT_AT, DATASET_AT = 16, 24


def function(name: str, result: Any, *arguments: Any) -> Any:
    found = ctypes.CDLL(_ethash.__file__)[name]
    found.restype, found.argtypes = result, arguments
    return found


def blob(size: int) -> type:
    return type("Blob", (ctypes.Structure,), {"_fields_": [("bytes", ctypes.c_ubyte * size)]})


class Peer:
    def __init__(self, epoch: int) -> None:
        pointer, text, u64 = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_uint64
        self.create = function("ethash_create_epoch_context", pointer, ctypes.c_int)
        self.destroy = function("ethash_destroy_epoch_context", None, pointer)
        self.hash = function("ethash_hash", blob(64), pointer, text, u64)
        name = "_ZN6ethash27calculate_dataset_item_1024ERK20ethash_epoch_contextj"
        self.page = function(name, blob(PAGE_BYTES), pointer, ctypes.c_uint32)
        name = "_ZN6ethash6searchERK25ethash_epoch_context_fullRK14ethash_hash256S5_mm"
        self.search = function(name, blob(80), pointer, text, text, u64, ctypes.c_size_t)
        self.epoch, self.indices = epoch, itertools.count()
        self.full = function("ethash_create_epoch_context_full", pointer, ctypes.c_int)(epoch)
        self.fill_dataset()

    def fill_dataset(self) -> None:
        """With random bytes, or it would compute each page on first use."""
        size = ctypes.c_uint32.from_address(self.full + PAGE_COUNT_AT).value * PAGE_BYTES
        dataset = ctypes.c_uint64.from_address(self.full + DATASET_AT).value
        noise = os.urandom(1 << 24)
        for offset in range(0, size, len(noise)):
            ctypes.memmove(dataset + offset, noise, min(len(noise), size - offset))

    def rate(self, calls: int, each: int, work: Callable[[int], object]) -> float:
        """The best of many runs of `calls`. No index repeats, or its reads would be in a cache."""
        best, end = float("inf"), time.perf_counter() + SPELL_SECONDS
        while (start := time.perf_counter()) < end:
            for index in itertools.islice(self.indices, calls):
                work(index)
            best = min(best, time.perf_counter() - start)
        return calls * each / best

    def speeds(self) -> dict[str, float]:
        start = time.perf_counter()
        light = self.create(self.epoch)
        cache_seconds = time.perf_counter() - start
        hashes = self.rate(1, 1, lambda nonce: self.hash(light, SEAL_HASH, nonce))
        items = self.rate(256, 2, lambda page: self.page(light, page))
        self.destroy(light)
        return {
            "caches_per_second": 1 / cache_seconds,
            "single_hashes_per_second": hashes,
            "light_hashes_per_second": hashes,
            "items_per_second": items,
            "full_hashes_per_second": self.rate(
                1, 1024, lambda run: self.search(self.full, SEAL_HASH, bytes(32), run * 1024, 1024)
            ),
        }


def our_speeds(oxy: str, epoch: int) -> dict[str, float]:
    command = [oxy, "ethash", "bench", "--json", "--threads", "1", "--epoch", str(epoch)]
    speeds: dict[str, float] = json.loads(subprocess.check_output(command))
    return speeds | {"caches_per_second": 1 / speeds["cache_seconds"]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oxy", default="target/release/oxy")
    parser.add_argument("--epoch", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    peer = Peer(options.epoch)
    rounds = [
        (peer.speeds(), our_speeds(options.oxy, options.epoch)) for _ in range(options.rounds)
    ]
    row, is_short = "{:28}{:>14}{:>14}{:>8}{:>8}".format, False
    print(row("", "chfast", "oxyhalide", "ratio", "target"))
    for name, target in TARGETS.items():
        theirs, ours = (max(pair[side][name] for pair in rounds) for side in (0, 1))
        print(row(name, f"{theirs:,.2f}", f"{ours:,.2f}", f"{ours / theirs:.2f}", target))
        is_short |= ours < target * theirs
    return int(is_short)


if __name__ == "__main__":
    sys.exit(main())
