"""Run tasks on threads that live for one call only, so that `fork` finds nothing to break."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from concurrent import futures

Task = TypeVar("Task")
Result = TypeVar("Result")

DEFAULT_THREADS = 8
SPARE_TASKS = 4  # beyond two for each thread, since making the next ones can take a while


def check_threads(wanted: int | None) -> None:
    if wanted is not None and wanted < 1:
        raise ValueError(f"num_threads must be at least 1, not {wanted}")


def usable_threads(wanted: int | None) -> int:
    """Cap a number of threads by the CPUs that this process may use, and by BPE_NUM_THREADS."""
    check_threads(wanted)
    setting = os.environ.get("BPE_NUM_THREADS")
    if setting and not (setting.isdecimal() and int(setting)):
        raise ValueError(f"BPE_NUM_THREADS must be a number from 1 up, not {setting!r}")
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    caps = [wanted or DEFAULT_THREADS, cpus, _container_cpus(), int(setting or 0)]
    return min(cap for cap in caps if cap)


@cache
def _container_cpus() -> int | None:
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max") as file:
        quota, period = map(int, file.read().split())
        return -(-quota // period)
    return None


class _Job(Generic[Result]):
    """Like a future, but any thread may run it."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work = work
        self._error: BaseException | None = None
        self.unfinished = Lock()
        self.unfinished.acquire()

    def run(self, held_back: type[BaseException]) -> None:
        """An error of the kind that is held back is raised only by `result`."""
        try:
            self._result = self._work()
        except held_back as error:
            self._error = error
        self.unfinished.release()

    def result(self) -> Result:
        with self.unfinished:
            if self._error:
                raise self._error
            return self._result


def run_all(
    work: Callable[[Task], Result], tasks: Sequence[Task], threads: int | None
) -> list[Result]:
    """Return `work(task)` for each task, or raise the error of the first task that fails."""
    return list(stream(work, tasks, threads, len(tasks)) if len(tasks) > 1 else map(work, tasks))


def stream(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int | None, ahead: int = 0
) -> Iterator[Result]:
    """Yield `work(task)` in order, with at most `ahead` tasks in hand, or else just enough.

    The calling thread makes the tasks, and works on them whenever it would have to wait. So there
    is one thread for each CPU, and none is paused while it holds the GIL.
    """
    threads = usable_threads(threads)
    if threads == 1:
        yield from map(work, tasks)
        return
    pending: deque[_Job[Result]] = deque()
    waiting: SimpleQueue[_Job[Result] | None] = SimpleQueue()
    helpers: list[Thread] = []

    def help_out() -> None:
        while job := waiting.get():
            job.run(BaseException)
        waiting.put(None)  # for the next helper

    def next_result() -> Result:
        with suppress(Empty):
            while pending[0].unfinished.locked() and (job := waiting.get_nowait()):
                job.run(Exception)  # Ctrl-C does not wait for its turn
        return pending.popleft().result()

    try:
        for task in tasks:
            pending.append(_Job(partial(work, task)))
            waiting.put(pending[-1])
            if len(helpers) + 1 < min(threads, len(pending)):
                with suppress(RuntimeError):  # where no more threads can start, fewer will do
                    helper = Thread(target=help_out, daemon=True)
                    helper.start()
                    helpers.append(helper)
            if len(pending) >= (ahead or 2 * threads + SPARE_TASKS):
                yield next_result()
        while pending:
            yield next_result()
    finally:
        with suppress(Empty):
            while waiting.get_nowait():
                pass
        waiting.put(None)
        if not sys.is_finalizing():  # by then the helpers are frozen, and would never end
            for helper in helpers:
                helper.join()


def in_order(submitted: Iterator[futures.Future[Result]], ahead: int) -> Iterator[Result]:
    """Yield each result. Unlike `Executor.map`, ask for no more than `ahead` futures in advance."""
    pending: deque[futures.Future[Result]] = deque()
    try:
        for future in submitted:
            pending.append(future)
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
