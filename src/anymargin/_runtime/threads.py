"""One pool of threads for the whole process, shared by all fits that run in it."""

import functools
import numbers
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")


@functools.cache
def usable_cores() -> int:
    """Cores left by affinity, container quota and `OMP_NUM_THREADS`, which joblib workers set."""
    from joblib import cpu_count

    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores = int(cpu_count())
    return min(cores, int(limit)) if limit.isdigit() and int(limit) > 0 else cores


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None and -1 mean all usable cores, -2 all but one."""
    if n_jobs is None:
        return usable_cores()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, usable_cores() + 1 + int(n_jobs))


class _Shared:
    """The process's pool and its hold on BLAS. A forked child starts both afresh."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.pool: ThreadPoolExecutor | None = None
        self.holders = 0
        self.limit: Any = None
        self.inside = threading.local()


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.reset)


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy loads a BLAS of its own)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread while ours run. The last holder to leave restores it."""
    with _shared.lock:
        if _shared.holders == 0:
            _shared.limit = _blas().limit(limits=1)
        _shared.holders += 1
    try:
        yield
    finally:
        with _shared.lock:
            _shared.holders -= 1
            if _shared.holders == 0:
                _shared.limit.restore_original_limits()


def blas_for(threads: int, size: int) -> AbstractContextManager[None]:
    """Let BLAS use its own threads only if several are allowed and matrices have `size` to gain."""
    return nullcontext() if threads >= usable_cores() and size > 1500 else serial_blas()


class _Abandoned(BaseException):
    """Unwinds an item whose result nobody is waiting for."""


def stop_if_abandoned() -> None:
    """Inside an item of `parallel_map`: give it up if another failed, or Ctrl-C was pressed."""
    failed = getattr(_shared.inside, "failed", None)
    if failed is not None and failed.is_set():
        raise _Abandoned


def parallel_map(function: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """`[function(item) for item in items]` on up to `threads` threads.

    The caller works too, so a busy pool cannot stall it, and Ctrl-C waits for one item at most.
    A call from inside another runs in place, and is a point at which its item can be given up.
    """
    stop_if_abandoned()
    helpers = min(threads, usable_cores(), len(items)) - 1
    if helpers < 1 or getattr(_shared.inside, "failed", None) is not None:
        return [function(item) for item in items]
    # Each call is replaced by its result.
    results: list[Any] = [functools.partial(function, item) for item in items]
    queue = iter(range(len(items)))
    failed = threading.Event()

    def work() -> None:
        _shared.inside.failed = failed
        try:
            for position in queue:
                if failed.is_set():
                    return
                results[position] = results[position]()
        except _Abandoned:
            return
        except BaseException:
            failed.set()
            raise
        finally:
            _shared.inside.failed = None

    with serial_blas():
        with _shared.lock:
            if _shared.pool is None:
                _shared.pool = ThreadPoolExecutor(usable_cores() - 1, "anymargin")
            futures = [_shared.pool.submit(work) for _ in range(helpers)]
        try:
            work()
        finally:
            try:
                errors = [future.exception() for future in futures if not future.cancel()]
            finally:
                failed.set()  # Ctrl-C may come during the wait.
    for error in errors:
        if error is not None:
            raise error
    # A cancelled helper stays queued until the pool wakes, and must not keep arrays alive.
    done = results.copy()
    results.clear()
    return done
