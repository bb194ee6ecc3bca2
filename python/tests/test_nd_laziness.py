"""Operations are recorded and fused, and nothing but the counters shows it."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from random_arrays import assert_same, draws

from oxyhalide import nd


def counted(work):
    before = nd.statistics()
    work()
    return {name: count - before[name] for name, count in nd.statistics().items()}


def test_a_chain_is_one_kernel_that_allocates_only_its_result_and_serves_any_size():
    def chain(size, scale):
        a, b = (nd.asarray(np.ones(size, np.float32)) for _ in "ab")
        return counted(lambda: nd.eval(nd.tanh(a * b) * nd.exp(-a * scale) + b))

    first, second = chain(300_000, 2.0), chain(500_001, 3.5)
    assert (first["kernels_run"], first["bytes_allocated"]) == (1, 4 * 300_000)
    assert (second["kernels_run"], second["kernels_compiled"]) == (1, 0)


def test_fusing_never_changes_the_rounding():
    for draw in draws("rounding"):
        dtype = draw.choice(["float16", "float32", "float64"])
        (a, x), (b, y), (c, z) = (draw.twins(dtype, (257,), special=False) for _ in "abc")
        assert_same((x * y + z) / 3 - x * x, (a * b + c) / 3 - a * a)


def test_slow_random_programs_with_views_and_assignments_match_numpy():
    """Both sides run each step, and values are only looked at now and then."""
    for draw in draws("programs"):
        start = draw.values("int32", (4, 4))
        pools = [start.copy()], [nd.asarray(start)]
        for _ in range(25):
            i, j, row = *draw.choices(range(len(pools[0])), k=2), draw.randrange(4)
            step = draw.randrange(8)
            for pool, xp in zip(pools, (np, nd), strict=True):
                a, b = pool[i], pool[j]
                match step:
                    case 0:
                        pool.append(a * 3 - b)
                    case 1:
                        pool.append(a.T[::-1])
                    case 2:
                        pool.append(a - xp.max(b, axis=0))
                    case 3:
                        a += b
                    case 4:
                        a[row] = b[:, 0] + 1
                    case 5:
                        a[0, 0], a[row, 1] = a[row, 1], a[0, 0]
                    case 6:
                        a[b % 3 == 0] = row
                    case 7:
                        assert a.tolist() == pools[0][i].tolist()
        for values, array in zip(*pools, strict=True):
            assert_same(array, values)


def test_slow_a_long_loop_stops_compiling():
    x = nd.zeros(100)

    def loop():
        nonlocal x
        for step in range(20_000):
            x = x + step

    loop()
    assert counted(loop)["kernels_compiled"] == 0
    assert_same(x, np.full(100, 20_000 * 19_999.0))


def test_slow_a_loop_that_carries_averages_stops_compiling():
    weights, mean, square = nd.ones(50), nd.zeros(50), nd.zeros(50)

    def loop():
        nonlocal weights, mean, square
        for _ in range(100):
            gradient = nd.asarray(np.ones(50))
            mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
            weights -= 0.01 * mean / (nd.sqrt(square) + 1e-8)

    loop()
    assert counted(loop)["kernels_compiled"] == 0


def test_assigning_one_element_does_not_copy_the_array():
    x = nd.asarray(np.zeros(100_000))

    def loop():
        for at in range(1, 200):
            x[at] = x[at - 1] + 1

    assert counted(loop)["bytes_allocated"] < 8 * x.size
    assert float(x[199]) == 199


def test_threads_share_arrays():
    values = np.arange(50_000.0)
    shared = nd.asarray(values, copy=False) * 2
    with ThreadPoolExecutor(4) as threads:
        sums = list(threads.map(lambda k: float(nd.sum(shared + k)), range(40)))
    assert sums == [(values * 2 + k).sum() for k in range(40)]


def test_slow_sums_are_accurate_and_the_same_on_any_number_of_threads(run_python):
    program = """
        import numpy as np
        from oxyhalide import nd
        values = np.random.default_rng(0).random(3_000_001, np.float32) + 100
        x, exact = nd.asarray(values), values.astype(float)
        assert abs(float(nd.sum(x)) / exact.sum() - 1) < 2e-7
        assert abs(float(nd.var(x)) / exact.var() - 1) < 1e-6
        print(float(nd.sum(x)).hex(), float(nd.var(x)).hex())
    """
    assert run_python(program, OXY_NUM_THREADS=1) == run_python(program, OXY_NUM_THREADS=5)


def test_a_forked_child_can_compute():
    x = nd.eval(nd.arange(300_000) * 2)
    if (child := os.fork()) == 0:
        os._exit(int(nd.sum(x - 1)) != 299_999 * 300_000 - 300_000)
    assert os.waitpid(child, 0)[1] == 0
