"""Threads. Their number is that of BLAS, so threadpoolctl and joblib's limits apply.

NumPy and SciPy each bring a pool of BLAS threads that spin while idle. Passing mid-sized matrices
back and forth between the two is several times slower than one thread, and much more so on a busy
machine. So learners keep BLAS on one thread and share out rows themselves, which also makes the
results the same for any number of threads.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401 - its BLAS must be loaded before the pools are listed
from threadpoolctl import ThreadpoolController

PIECE = 100_000_000  # multiplications: a millisecond or two, well above the cost of a hand-over

_PER_THREAD = {"mkl", "openmp"}  # these keep a count for each calling thread
_LIMITS = "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"  # joblib sets both for its workers

_lock = threading.Lock()


class _Hold:
    """Keeps some pools at one thread for as long as it has a user."""

    def __init__(self, pools: list[Any]) -> None:
        self.pools = pools
        self._users: list[list[int]] = []  # for each, the counts to restore

    def counts(self) -> list[int]:
        return self._users[0] if self._users else [pool.num_threads for pool in self.pools]

    def enter(self) -> None:
        self._users.append(self.counts())
        for pool in self.pools:
            pool.set_num_threads(1)

    def leave(self) -> None:
        counts = self._users.pop()
        for pool, count in zip([] if self._users else self.pools, counts, strict=False):
            pool.set_num_threads(count)


class _ThreadHold(_Hold, threading.local):
    """The same, with users for each thread apart."""


@cache
def _holds() -> tuple[_Hold, _ThreadHold]:
    pools = ThreadpoolController().select(user_api="blas").lib_controllers
    own = [p for p in pools if {p.internal_api, getattr(p, "threading_layer", "")} & _PER_THREAD]
    return _Hold([pool for pool in pools if pool not in own]), _ThreadHold(own)


def _allowed() -> int:
    with _lock:
        counts = [count for hold in _holds() for count in hold.counts()]
    if not counts:  # Apple's Accelerate cannot be asked
        limits = (os.environ.get(name, "") for name in _LIMITS)
        counts = [int(limit) for limit in limits if limit.isdecimal() and int(limit)]
    return min(counts, default=os.cpu_count() or 1)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """May be nested, and entered by several threads: the last to leave restores the counts."""
    with _lock:
        for hold in _holds():
            hold.enter()
    try:
        yield
    finally:
        with _lock:
            for hold in _holds():
                hold.leave()


@contextmanager
def side_by_side() -> Iterator[Callable[[Callable[[], Any], Callable[[], Any]], tuple[Any, Any]]]:
    """Gives a function that makes two calls, at once if two threads are allowed."""
    if _allowed() < 2:
        yield lambda first, second: (first(), second())
        return

    def both(first: Callable[[], Any], second: Callable[[], Any]) -> tuple[Any, Any]:
        later = pool.submit(second)
        return first(), later.result()

    with ThreadPoolExecutor(1, initializer=_holds()[1].enter) as pool:
        yield both


def share_out(rows: int, cost: int, work: Callable[[slice], None]) -> None:
    """Call `work` on pieces of the rows, at `cost` multiplications a row.

    The pieces do not depend on the number of threads, and Ctrl-C is heard between them.
    """
    size = max(PIECE // max(cost, 1) // 16, 1) * 16
    if rows <= size:
        work(slice(0, rows))
        return
    starts = iter(range(0, rows, size))
    helpers = min(_allowed(), -(-rows // size)) - 1

    def take_pieces() -> None:
        for start in starts:
            work(slice(start, start + size))

    # The caller works too, so that a helper is started on a core that is really idle.
    with ThreadPoolExecutor(max(helpers, 1), initializer=_holds()[1].enter) as pool:
        futures = [pool.submit(take_pieces) for _ in range(helpers)]
        try:
            take_pieces()
        finally:
            deque(starts, maxlen=0)  # after Ctrl-C or an error, leave the helpers nothing
    for future in futures:
        future.result()
