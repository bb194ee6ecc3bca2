"""The memory and the cores that a task may use."""

from __future__ import annotations

import functools
import multiprocessing
import threading
import time
from typing import Any, NamedTuple

import dask
import distributed
from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed.comm import get_address_host
from distributed.system import MEMORY_LIMIT
from distributed.utils import sync

from .. import _native

LIMIT_SETTING = "oxyhalide.memory-limit"
# Workers come and go, so what one has learnt of its neighbours is kept only this long.
_NEIGHBOURS_SECONDS = 10


class Room(NamedTuple):
    """The memory that some number of tasks share, and whose it is."""

    bytes: int
    threads: int
    owner: str


def _local_threads() -> int:
    return int(dask.config.get("num_workers", None) or CPU_COUNT)


def room_for_tasks() -> Room:
    """That of the default client's smallest worker, or else of this machine."""
    try:
        workers = distributed.default_client().scheduler_info(n_workers=-1)["workers"].values()
    except ValueError:
        workers = []
    rooms = [Room(w["memory_limit"], w["nthreads"], "a worker's memory limit") for w in workers]
    machine = Room(MEMORY_LIMIT, _local_threads(), "this machine's memory")
    room = min((room for room in rooms if room.bytes), default=machine)
    setting = dask.config.get(LIMIT_SETTING, None)
    return room if setting is None else Room(parse_bytes(setting), room.threads, LIMIT_SETTING)


def _worker() -> Any:
    try:
        return distributed.get_worker()
    except ValueError:
        return None


@functools.lru_cache(maxsize=1)
def _task_threads_on_host(worker: Any, period: float) -> int:
    host = get_address_host(worker.address)
    threads = sync(worker.loop, worker.scheduler.ncores)
    others = (
        n for at, n in threads.items() if at != worker.address and get_address_host(at) == host
    )
    return int(worker.state.nthreads + sum(others))


def threads_for_a_call(task_count: int) -> int:
    """This task's share of the cores, among all the tasks that can run beside it."""
    threads, worker = _native.thread_count(), _worker()
    if worker is not None:
        on_host = _task_threads_on_host(worker, time.monotonic() // _NEIGHBOURS_SECONDS)
        return max(1, min(threads // int(worker.state.nthreads), int(CPU_COUNT) // on_host))
    is_synchronous = threading.current_thread() is threading.main_thread()
    if is_synchronous and multiprocessing.parent_process() is None:
        return threads
    return max(1, threads // min(_local_threads(), task_count))


def limit_kept_scratch() -> None:
    """Dask cannot spill the memory that kernels keep between calls, which is 1 GiB by default."""
    worker = _worker()
    if worker is not None and worker.memory_manager.memory_limit:
        _native.set_scratch_limit(min(worker.memory_manager.memory_limit // 8, 1 << 30))
