"""Read a vocabulary file within a limit, and say what is wrong with one that does not read."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bpe.base.claims import claim_input
from bpe.base.errors import errors_at
from bpe.base.lazy import cached_property
from bpe.base.limits import MAX_VOCABULARY_FILE_BYTES, check_limit
from bpe.engines import compiled

Json = dict[str, Any]


class VocabularyFile:
    """A file to recognise and read. It is read only once, since it may be a pipe."""

    def __init__(self, path: Path, name: str | None = None, pattern: str | None = None) -> None:
        self.path = path
        self.name = name  # for the encoding, if the file holds none
        self.pattern = pattern  # likewise

    @cached_property
    def data(self) -> bytes:
        return read_vocabulary_file(self.path)

    @property
    def is_json(self) -> bool:
        start = self.data[:200].removeprefix(codecs.BOM_UTF8).lstrip()
        return self.path.suffix.lower() == ".json" or start.startswith(b"{")

    @cached_property
    def json(self) -> Json:
        return read_json_object(self.path, self.data)


def read_vocabulary_file(path: Path) -> bytes:
    claim_input(path)
    check_limit(f"the size of {path}", size := path.stat().st_size, MAX_VOCABULARY_FILE_BYTES)
    with open(path, "rb") as file:
        data = compiled.native.read_bytes(file, size) if compiled.is_built() else file.read(size)
        if file.peek():  # a pipe or a device tells no size, and may never end
            data += file.read(MAX_VOCABULARY_FILE_BYTES + 1 - size)
    check_limit(f"the size of {path}", len(data), MAX_VOCABULARY_FILE_BYTES)
    return data


def is_sentencepiece(data: bytes) -> bool:
    """It starts with a piece and its text. No text file holds the key of a score or of a kind."""
    return data[:1] == b"\n" and re.match(rb"(?s)\n..?\n.{2,8000}?[\x15\x18]", data) is not None


def what_it_really_is(data: bytes, wanted: str) -> str | None:
    """Name the things that people get in place of a vocabulary."""
    if data[:200].lstrip().startswith(b"<"):
        return f"this is an HTML page, not {wanted}"
    if data.startswith(b"version https://git-lfs"):
        return "this is a Git LFS pointer, not the file itself; run `git lfs pull`"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "the file is UTF-16; save it as UTF-8"
    if is_sentencepiece(data):
        return f"this is a SentencePiece model, not {wanted}"
    return None


@contextmanager
def naming_in_errors(path: Path) -> Iterator[None]:
    """Put the file's name before the message of any ValueError."""
    with errors_at(path):
        try:
            yield
        except RecursionError:
            raise ValueError("it is nested too deeply") from None


def read_json_object(path: Path, data: bytes | None = None) -> Json:
    data = read_vocabulary_file(path) if data is None else data
    with naming_in_errors(path):
        try:
            content = json.loads(data)
        except ValueError as error:
            cause = f"not valid JSON ({error})" if data.strip() else "the file is empty"
            raise ValueError(what_it_really_is(data, "JSON") or cause) from None
        if not isinstance(content, dict):
            raise ValueError(f"the content should be an object, not {json.dumps(content)[:60]}")
        return content
