"""Run other people's code in a process of its own, and leave nothing of it behind.

Both ways of starting one yield the lines that it writes. They raise `ProcessError` if it ends or
falls silent before the caller has had enough, and they end it when the caller stops reading.
"""

import mmap
import os
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from queue import Empty, SimpleQueue
from tempfile import TemporaryFile
from typing import IO, NamedTuple, NoReturn

from bpe.base.drafts import cleaning_up

Lines = Generator[bytes, None, None]
LAST_WORDS = 300  # bytes of standard error


class Limit(NamedTuple):
    """What one line may take."""

    seconds: float
    size: int


class ProcessError(Exception):
    """The process ended too early."""


class HangError(ProcessError):
    """The process did not answer in time."""


def lines_of_command(command: Sequence[str], given: bytes, limits: Sequence[Limit]) -> Lines:
    """The command gets all its input at once, so it need not flush, or answer line by line."""
    with TemporaryFile() as stdin, TemporaryFile() as stderr:
        stdin.write(given)
        stdin.seek(0)
        process = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            start_new_session=True,
        )

        def end() -> None:
            if process.returncode is None:
                kill_group(process.pid)
                process.wait()

        with cleaning_up(end):
            assert process.stdout
            _, queue = _in_background(_read(process.stdout, limits))
            if (yield from _take_in_time(queue, limits)):
                return
        raise ProcessError(_how_it_ended(process.returncode) + _last_words(stderr))


def lines_of_fork(lines: Iterable[bytes], limits: Sequence[Limit]) -> Lines:
    """Work `lines` out in a copy of this process. Unlike a thread, that can always be stopped."""
    _flush()  # or the copy would print again what is waiting to be printed
    reading, writing = os.pipe()
    enough = mmap.mmap(-1, 1)  # a flag that both processes see
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()  # it warns of other threads, which the caller allows for
    if not child:
        os.close(reading)
        _write_and_exit(lines, writing, takewhile(lambda _: not enough[0], limits))
    os.close(writing)
    statuses = []

    def end() -> None:
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)  # it may not have its own group yet
        kill_group(child)
        statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

    with cleaning_up(end):
        reader, queue = _in_background(_read(os.fdopen(reading, "rb"), limits))
        try:
            if (yield from _take_in_time(queue, limits)):
                return
        except GeneratorExit:
            # Let it finish its line: it may be talking to a server that the next copy needs too.
            enough[0] = 1
            reader.join(limits[0].seconds)
            raise
    raise ProcessError(_how_it_ended(statuses[0]))


def lines_of_thread(lines: Iterable[bytes], limits: Sequence[Limit]) -> Lines:
    """For where a fork will not do. A thread can be stopped only while it runs Python code."""
    import ctypes

    thread, queue = _in_background(lines)
    try:
        yield from _take_in_time(queue, limits)
    finally:
        if thread.is_alive():
            ident, stop = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(GeneratorExit)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, stop)
            thread.join(1)


def _write_and_exit(lines: Iterable[bytes], descriptor: int, limits: Iterable[Limit]) -> NoReturn:
    try:
        os.setsid()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        sys.stdout = sys.stderr  # the caller's standard output is for its results
        waiting = iter(lines)
        with open(descriptor, "wb") as pipe:
            for limit in limits:
                signal.alarm(int(limit.seconds) + 5)  # in case the parent is killed meanwhile
                line = next(waiting)
                signal.alarm(0)
                _flush()
                pipe.write(line)
                pipe.flush()
    finally:
        os._exit(0)


def _read(pipe: IO[bytes], limits: Sequence[Limit]) -> Iterator[bytes]:
    with pipe:
        for limit in limits:
            yield (line := pipe.readline(limit.size))
            if not line:
                return


def _in_background(lines: Iterable[bytes]) -> tuple[threading.Thread, SimpleQueue[bytes]]:
    queue: SimpleQueue[bytes] = SimpleQueue()

    def work() -> None:
        with suppress(GeneratorExit):
            for line in lines:
                queue.put(line)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread, queue


def _take_in_time(
    queue: SimpleQueue[bytes], limits: Sequence[Limit]
) -> Generator[bytes, None, bool]:
    """Yield a line for each limit. Return whether they all came."""
    for limit in limits:
        try:
            line = queue.get(timeout=limit.seconds)
        except Empty:
            raise HangError(f"no answer in {limit.seconds:.3g} s") from None
        if not line:
            return False
        yield line
    return True


def kill_group(leader: int) -> None:
    """The group holds whatever the process has started in turn."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _how_it_ended(status: int) -> str:
    if status == -9:  # our own SIGKILL, after it had closed its output
        return "it stopped answering"
    if status < 0:
        return f"it died of a signal: {signal.strsignal(-status)}"
    return f"it ended with status {status} and no answer"


def _last_words(stderr: IO[bytes]) -> str:
    """Python ends its report with the error, but others add a stack trace after it."""
    stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - 100 * LAST_WORDS))
    lines = stderr.read().decode(errors="replace").strip().splitlines()
    errors = [line for line in lines if "error" in line.lower() and not line[0].isspace()]
    return f"; it said: {(errors or lines)[-1][:LAST_WORDS]}" if lines else ""


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):  # it may be missing or closed
            stream.flush()
