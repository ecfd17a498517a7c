"""The other side of a comparison: a library, a function, a command, or a file of texts and ids."""

import json
import os
import threading
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from operator import index
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from bpe.checking import processes
from bpe.checking.oracles import Oracle, OracleError
from bpe.checking.processes import HangError, Limit, ProcessError
from bpe.corpus.blocks import Extent
from bpe.corpus.json_rows import json_lines

CHARACTERS_PER_TIMEOUT = 100_000  # a longer text gets more time


class Failure(NamedTuple):
    """What stands in the place of ids. After a fatal one, no more answers come."""

    cause: Literal["crash", "hang"]
    message: str
    is_fatal: bool = False


Answer = list[int] | Failure
Answers = Generator[Answer, None, None]


class Side(Protocol):
    name: str

    def answers(self, texts: Sequence[str]) -> Answers:
        """Encode the texts in order. If it can, each call starts with nothing remembered."""


class Library:
    def __init__(self, oracle: Oracle) -> None:
        self.name = oracle.name
        self._oracle = oracle

    def answers(self, texts: Sequence[str]) -> Answers:
        for text in texts:
            try:
                yield self._oracle.encode(text)
            except OracleError as error:
                yield Failure("crash", str(error))


class Function:
    def __init__(self, encode: Callable[[str], Iterable[int]], timeout: float) -> None:
        name = getattr(encode, "__name__", "")
        self.name = name if name.isidentifier() else "the function"
        self._encode = encode
        self._timeout = timeout
        self._run = processes.lines_of_fork if hasattr(os, "fork") else processes.lines_of_thread
        # A fork copies no other thread, and the function may need one. Its first answer will tell.
        self._may_need_threads = hasattr(os, "fork") and threading.active_count() > 1

    def answers(self, texts: Sequence[str]) -> Answers:
        if self._may_need_threads:
            self._may_need_threads = False
            if self._hangs_only_in_a_fork("a"):
                self._run = processes.lines_of_thread
        return self._answers(self._run, texts)

    def _answers(self, run: Callable[..., processes.Lines], texts: Sequence[str]) -> Answers:
        return _parsed(run(map(self._reply, texts), _limits(texts, self._timeout)))

    def _hangs_only_in_a_fork(self, text: str) -> bool:
        started = os.times().children_user
        [in_fork] = self._answers(processes.lines_of_fork, [text])
        # One that was busy did not wait for a thread, and we might be unable to stop it here.
        if not _is_hang(in_fork) or os.times().children_user - started > self._timeout / 10:
            return False
        [in_thread] = self._answers(processes.lines_of_thread, [text])
        return not _is_hang(in_thread)

    def _reply(self, text: str) -> bytes:
        """Answer as a command would."""
        try:
            reply = _as_reply(self._encode(text))
        except GeneratorExit:  # how a thread is stopped
            raise
        except BaseException as error:  # neither a Rust panic nor sys.exit is an Exception
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{Path(frame.filename).name}, line {frame.lineno}"
            reply = {"error": f"{type(error).__name__}: {error!s:.300} ({place})"}
        return json.dumps(reply).encode() + b"\n"


class Command:
    def __init__(self, words: Sequence[str | os.PathLike[str]], timeout: float) -> None:
        if not words:
            raise ValueError("the command is empty")
        self.name = "the command"
        self._words = [os.fspath(word) for word in words]
        self._timeout = timeout

    def answers(self, texts: Sequence[str]) -> Answers:
        given = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
        lines = processes.lines_of_command(self._words, given, _limits(texts, self._timeout))
        answered = 0
        with closing(_parsed(lines)) as answers:
            for answer in answers:
                if is_fatal(answer) and answered < len(texts) - 1:
                    break
                answered += 1
                yield answer
            else:
                return
        # The next text is the likely cause, but answers may have been lost in the command's buffer.
        rest = texts[answered:]
        middle = (len(rest) + 1) // 2
        retried: list[Answer] = []
        for part in filter(None, (rest[:1], rest[1:middle], rest[middle:])):
            retried += self.answers(part)
            if is_fatal(retried[-1]):
                break
        # If no part fails on its own, the texts that it had answered before are to blame.
        yield from retried if is_fatal(retried[-1]) or not answered else [answer]


class Recording:
    """A file of texts and ids. It can be asked only about its own texts."""

    def __init__(self, path: os.PathLike[str]) -> None:
        self.name = os.fspath(path)

    def rows(self) -> Iterator[tuple[str, str, list[int]]]:
        """Yield the place, the text and the ids of each row."""
        for place, row in json_lines(Extent(Path(self.name)), "utf-8-sig"):
            text = row.get("text") if isinstance(row, dict) else None
            if not (isinstance(text, str) and _are_ids(row.get("ids"))):
                raise ValueError(f'{place}: expected a row such as {{"text": "a", "ids": [64]}}')
            yield place, text, row["ids"]


def is_fatal(answer: Answer) -> bool:
    return isinstance(answer, Failure) and answer.is_fatal


def _is_hang(answer: Answer) -> bool:
    return isinstance(answer, Failure) and answer.cause == "hang"


def _limits(texts: Sequence[str], timeout: float) -> list[Limit]:
    return [
        Limit(timeout * (1 + len(text) // CHARACTERS_PER_TIMEOUT), 2**20 + 1000 * len(text))
        for text in texts
    ]


def _as_reply(result: Any) -> object:
    """Take any sequence of whole numbers, such as an array."""
    if isinstance(result, Iterable) and not isinstance(result, str | dict | set):
        result = list(result)
        if all(hasattr(item, "__index__") for item in result):
            return list(map(index, result))
    return {"error": f"it returned {result!r:.100}, which is no list of ids"}


def _parsed(lines: processes.Lines) -> Answers:
    with closing(lines):
        try:
            for line in lines:
                yield (answer := _parse(line))
                if is_fatal(answer):
                    return
        except ProcessError as error:
            yield Failure("hang" if isinstance(error, HangError) else "crash", str(error), True)


def _parse(line: bytes) -> Answer:
    try:
        reply = json.loads(line)
    except (ValueError, RecursionError):
        reply = None
    if isinstance(reply, dict) and reply.get("error"):
        return Failure("crash", str(reply["error"])[:500])
    ids: Any = reply.get("ids") if isinstance(reply, dict) else reply
    if _are_ids(ids):
        return list(ids)
    # This may be a stray line, and then every later answer would go with the wrong text.
    shown = line[:100].decode(errors="replace").strip()
    return Failure("crash", f'it wrote {shown!r} instead of a line such as {{"ids": [64]}}', True)


def _are_ids(value: object) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {int}
