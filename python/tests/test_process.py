"""Threads, `fork`, exit, and other compilers in the same process."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oxyhalide as hl

x = hl.Var("x")


def test_other_threads_run_while_compiling_and_running():
    r, f = hl.RDom([(0, 1 << 24)]), hl.Func()
    f[()] = hl.u32(1)
    f[()] = f[()] * f[()] + hl.u32(r)
    ticks, done = [], threading.Event()

    def tick():
        while not done.wait(0.0002):
            ticks.append(None)

    # With no forced switches, the ticker runs only while this thread has let go of the GIL.
    interval, ticker, out = sys.getswitchinterval(), threading.Thread(target=tick), f.realize()
    ticker.start()
    sys.setswitchinterval(1000)
    try:
        before = len(ticks)
        call = f.compile_to_callable([])
        compiled = len(ticks)
        for _ in range(10):
            call(out)
        assert before < compiled < len(ticks)
    finally:
        sys.setswitchinterval(interval)
        done.set()
        ticker.join()


def test_threads_build_compile_and_share_a_callable():
    p = hl.Param(hl.Int(32))
    shared = hl.lambda_func(x, x + p).parallel(x, 16).compile_to_callable([p])

    def work(n):
        out = np.zeros(100, np.int32)
        shared(n, out)
        return hl.lambda_func(x, hl.Buffer(out)[x] * n).realize([100])[99]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == [(99 + n) * n for n in range(12)]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
def test_a_forked_child_runs_and_compiles_even_if_a_thread_was_compiling(run_python):
    printed = run_python(
        """
        import itertools, os, signal, threading, time, numpy as np, oxyhalide as hl
        x, out, done = hl.Var("x"), np.zeros(1000, np.int32), threading.Event()
        call = hl.lambda_func(x, x * 2).parallel(x, 10).compile_to_callable([])
        call(out)
        def churn():
            for n in itertools.takewhile(lambda n: not done.is_set(), itertools.count()):
                hl.lambda_func(x, x + n).parallel(x, 10).realize([1000])
        thread = threading.Thread(target=churn)
        thread.start()
        for n in range(25):
            time.sleep(0.003)
            if os.fork() == 0:
                signal.alarm(30)
                out[:] = 0
                call(out)
                fresh = hl.lambda_func(x, x * n).parallel(x, 10).realize([1000])
                os._exit((out[999], fresh[999]) != (1998, 999 * n))
            print(os.wait()[1], flush=True)
        done.set()
        """,
        HL_NUM_THREADS=4,
    )
    assert printed.split() == ["0"] * 25


def test_the_interpreter_exits_cleanly_under_a_busy_daemon_thread(run_python):
    printed = run_python("""
        import io, itertools, sys, threading, numpy as np, oxyhalide as hl
        x, busy = hl.Var("x"), threading.Event()
        def churn():
            for n in itertools.count():
                hl.lambda_func(x, hl.Buffer(np.ones(99))[x] + n).parallel(x).realize([99])
                busy.set()
        threading.Thread(target=churn, daemon=True).start()
        print(busy.wait())
    """)
    assert printed == "True\n"


@pytest.mark.parametrize("order", ["halide, oxyhalide", "oxyhalide, halide"])
def test_halide_shares_the_process_in_either_order(halide, run_python, order):
    printed = run_python(f"""
        import {order}, numpy as np
        data = np.arange(64, dtype=np.int32)
        for hl in ({order}, {order}):
            x = hl.Var("x")
            data = hl.lambda_func(x, hl.Buffer(data)[x] + 1).parallel(x, 8).realize([64])
        print(data[63])
    """)
    assert printed == "67\n"
