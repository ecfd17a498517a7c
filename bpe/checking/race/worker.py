"""A contender in a process of its own, where it can hang, crash or print without harm."""

import gc
import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Thread
from typing import Any, NamedTuple

from bpe.checking.processes import kill_group

Clock = Callable[[], float]
Prepare = Callable[[], Callable[[Any], object]]  # builds a contender's tables, and returns its call
LONG_ENOUGH = 0.005  # seconds; a run that has taken this long needs no more of its tasks
UNTIMED_LIMIT = 120.0  # seconds to build the tables, or to judge a result


class Task(NamedTuple):
    given: Any
    expected: Any
    description: str


Judge = Callable[[Task, Any], str | None]  # says what is wrong with a result


class Run(NamedTuple):
    seconds: float
    calls: int = 1
    fault: str | None = None


class Worker:
    def __init__(self, prepare: Prepare, judge: Judge, clock: Clock) -> None:
        self._arguments = prepare, judge, clock
        self._process: Any = None

    @property
    def is_started(self) -> bool:
        return self._process is not None

    def start(self) -> Run:
        """Start the process, and wait until the contender has built its tables."""
        # A fork can take any function along, even a lambda or one from a notebook.
        context: Any = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn")
        self._connection, other_end = context.Pipe()
        process = context.Process(target=_serve, args=(other_end, *self._arguments))
        process.start()
        self._process = process
        other_end.close()
        return self._answer(UNTIMED_LIMIT, "as it started")

    def run(self, tasks: Sequence[Task], limit: float) -> Run:
        """Time and judge the tasks. If the calls take `limit` seconds, raise TimeoutError."""
        with suppress(ConnectionError):  # the process has ended, as the answer will say
            self._connection.send(tasks)
        occasion = f"on {tasks[0].description}" + " and others like it" * (len(tasks) > 1)
        run = self._answer(limit, occasion)
        return run if run.fault else self._answer(UNTIMED_LIMIT, occasion)

    def stop(self) -> None:
        if self._process:
            kill_group(self._process.pid)
            self._process.kill()
            self._process.join()
            self._connection.close()
            self._process = None

    def _answer(self, limit: float, occasion: str) -> Run:
        if not self._connection.poll(limit):
            self.stop()
            raise TimeoutError(f"it gave no answer within {limit:g} s {occasion}")
        try:
            return Run(*self._connection.recv())
        except (EOFError, ConnectionError):
            return Run(0, fault=f"its process ended {occasion}")


def _serve(connection: Any, prepare: Prepare, judge: Judge, clock: Clock) -> None:
    _detach()
    gc.disable()  # as `timeit` does, since a collection would be charged to whoever set it off
    try:
        started = clock()
        call = prepare()
    except Exception as error:
        connection.send(Run(0, fault=str(error) or type(error).__name__))
        return
    seconds = clock() - started
    gc.freeze()  # the collections below need not walk the tables
    connection.send(Run(seconds))
    with suppress(EOFError):
        while True:
            tasks = connection.recv()
            run, results = _time(call, tasks, clock)
            connection.send(run)  # the judge's time is not held against the contender
            for task, result in zip(tasks, results, strict=False):
                if fault := judge(task, result):
                    run = Run(0, fault=f"on {task.description} {fault}")
                    break
            del results
            gc.collect()
            connection.send(run)


def _time(call: Callable[[Any], object], tasks: list[Task], clock: Clock) -> tuple[Run, list[Any]]:
    seconds, results = 0.0, []
    for task in tasks:
        try:
            started = clock()
            result = call(task.given)
            seconds += clock() - started
        except BaseException as error:  # a Rust panic and sys.exit() are no Exceptions
            raised = f"{type(error).__name__}: {str(error)[:200]}".removesuffix(": ")
            return Run(0, fault=f"on {task.description} it raises {raised}"), []
        results.append(result)
        if seconds > LONG_ENOUGH:
            break
    return Run(seconds, len(results)), results


def _detach() -> None:
    """Keep prints out of the results, and see that no process outlives the race."""
    with suppress(OSError):  # there may be no standard error
        os.dup2(2, 1)
    sys.stdout = sys.stderr = sys.__stderr__
    if sys.platform != "win32":
        os.setsid()  # any process that the contender starts joins this one's group

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            kill_group(os.getpid())
            os._exit(1)

    Thread(target=end_with_parent, daemon=True).start()
