"""Unfinished files, which are removed however the work ends: by an error, or by a signal."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# By default these end a process at once, without running any `finally`.
_FATAL_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGXCPU", "SIGUSR1", "SIGUSR2", "SIGALRM")
    if hasattr(signal, name)
]
# Each comes with the id of its process, since a fork copies the list.
_cleanups: list[tuple[int, Callable[[], object]]] = []


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """Yield an unused, hidden name. Whatever has that name at the end is removed."""
    draft = path.with_name(f".{path.name[:50]}.{os.urandom(6).hex()}.tmp")
    with cleaning_up(lambda: remove(draft)):
        yield draft


def remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            import shutil  # it brings every compression module with it

            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


@contextmanager
def cleaning_up(cleanup: Callable[[], object]) -> Iterator[None]:
    """Like `try` and `finally`, but a signal that ends the process runs `cleanup` too."""
    entry = os.getpid(), cleanup
    _cleanups.append(entry)
    with _catching_fatal_signals():
        try:
            yield
        finally:
            cleanup()
            _cleanups.remove(entry)


@contextmanager
def _catching_fatal_signals() -> Iterator[None]:
    """A program's own handlers stay. Only the main thread may set any."""
    is_main = threading.current_thread() is threading.main_thread()
    caught = [n for n in _FATAL_SIGNALS if is_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in caught:
        signal.signal(number, _clean_up_and_die)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _clean_up_and_die(number: int, frame: Any) -> None:
    for process, cleanup in _cleanups[::-1]:
        if process == os.getpid():
            cleanup()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # the first process of a container does not die of a signal
