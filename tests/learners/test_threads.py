import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from evergrow.learners import threads
from evergrow.learners.threads import PIECE, one_blas_thread, share_out
from tests.learners.growing.support import blobs, fitted


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_last_to_leave_restores_the_count_even_after_an_error():
    with threadpool_limits(2):
        with pytest.raises(ZeroDivisionError), one_blas_thread():
            with one_blas_thread():
                pass
            assert blas_threads() == {1}
            raise ZeroDivisionError
        assert blas_threads() == {2}


@pytest.mark.parametrize("limit", [1, 2])
def test_rows_are_shared_out_within_the_limit(limit):
    visits, workers = np.zeros(100, int), set()
    together = threading.Barrier(limit)  # holds each thread until all have a piece

    def work(rows):
        visits[rows] += 1
        workers.add(threading.current_thread())
        if rows.start < 16 * limit:
            together.wait(timeout=60)

    with threadpool_limits(limit), one_blas_thread():
        share_out(100, PIECE // 16, work)
    assert (visits == 1).all()
    assert len(workers) == limit


def test_the_number_of_threads_does_not_change_a_model():
    X, y = blobs(6000, classes=20, columns=12, spread=2)
    scores = []
    for limit in (1, 2):
        with threadpool_limits(limit):
            scores.append(fitted(X, y).scores(X))
    assert np.array_equal(*scores)


class Mkl(threading.local):
    """A pool whose count is each thread's own."""

    internal_api, num_threads = "mkl", 2

    def set_num_threads(self, count):
        self.num_threads = count


@pytest.fixture
def with_pools(monkeypatch):
    def with_pools(*pools):
        found = SimpleNamespace(lib_controllers=pools)
        monkeypatch.setattr(ThreadpoolController, "select", lambda *_, **__: found)
        monkeypatch.setattr(threads, "_holds", cache(threads._holds.__wrapped__))

    return with_pools


def seen_by_each_thread(n_threads, look):
    seen, together = {}, threading.Barrier(n_threads)

    def work(rows):
        seen[threading.current_thread()] = look()
        if rows.start < 16 * n_threads:
            together.wait(timeout=60)

    with one_blas_thread():
        share_out(100, PIECE // 16, work)
    return list(seen.values())


def test_a_limit_that_is_per_thread_holds_in_helpers_and_ends_with_each_user(with_pools):
    with_pools(pool := Mkl())
    assert seen_by_each_thread(2, lambda: pool.num_threads) == [1, 1]
    other_user = one_blas_thread()
    with ThreadPoolExecutor(1) as other:
        with one_blas_thread():
            other.submit(other_user.__enter__).result()
        assert (pool.num_threads, other.submit(lambda: pool.num_threads).result()) == (2, 1)
        other.submit(other_user.__exit__, None, None, None).result()
        assert other.submit(lambda: pool.num_threads).result() == 2


@pytest.mark.parametrize(("limit", "expected"), [("", 3), ("2", 2), ("1", 1)])
def test_a_blas_that_cannot_be_asked_leaves_it_to_the_variables(
    with_pools, monkeypatch, limit, expected
):
    with_pools()
    monkeypatch.setattr("os.cpu_count", lambda: 3)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    assert len(seen_by_each_thread(expected, int)) == expected
