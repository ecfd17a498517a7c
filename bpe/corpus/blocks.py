"""From a file to its text, in blocks: through any compression, and in any character set."""

import codecs
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from io import BufferedReader, StringIO
from pathlib import Path
from typing import NamedTuple, cast

from bpe.corpus.compression import DamageError, decompressed, is_compressed

STANDARD_INPUT = Path("-")
BLOCK_BYTES = 2**18
OnRead = Callable[[int], None]


class UnreadableError(ValueError):
    """A file's bytes are no text. The message names the file."""


class Extent(NamedTuple):
    """A file, or a range of the bytes of a plain one."""

    path: Path
    start: int = 0
    stop: int | None = None

    @property
    def name(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else str(self.path)


def text_blocks(extent: Extent, charset: str, on_read: OnRead | None = None) -> Iterator[str]:
    """Yield the text in blocks that end anywhere. Line ends stay as they are."""
    return decoded(byte_blocks(extent, on_read), extent, charset)


def decoded(blocks: Iterable[bytes], extent: Extent, charset: str) -> Iterator[str]:
    """The blocks are the bytes of `extent`, which errors name."""
    check_charset(charset)
    if extent.start and codecs.lookup(charset).name == "utf-8-sig":
        charset = "utf-8"  # further on in a file, U+FEFF is text
    decoder = codecs.getincrementaldecoder(charset)()
    offset = extent.start
    try:
        for data in blocks:
            offset += len(data)
            yield decoder.decode(data)
        yield decoder.decode(b"", final=True)
        if held := decoder.getstate()[0]:
            raise UnicodeDecodeError(charset, held, 0, len(held), "unexpected end of data")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            offset -= len(error.object) - error.start
        else:  # UTF-16 or UTF-32 without a byte order mark
            offset = extent.start
        raise UnreadableError(
            f"{extent.name}: the bytes at offset {offset} are not {charset.removesuffix('-sig')} "
            "text. Name the file's character set with --charset, such as cp932, gb18030 or utf-16"
        ) from None


def lines_with_ends(blocks: Iterable[str]) -> Iterator[str]:
    """LF, CRLF and CR each end a line."""
    unfinished: list[str] = []
    for block in blocks:
        # A CR at the very end may be the first half of a CRLF.
        if end := max(block.rfind("\n"), block.rfind("\r", 0, -1)) + 1:
            yield from StringIO("".join([*unfinished, block[:end]]), newline="")
            unfinished = []
        unfinished.append(block[end:])
    yield from StringIO("".join(unfinished), newline="")


def check_charset(charset: str) -> None:
    try:
        "".encode(charset)
    except LookupError:
        raise ValueError(f"unknown charset {charset!r}") from None


def is_utf8(charset: str) -> bool:
    check_charset(charset)
    return codecs.lookup(charset).name in ("utf-8", "utf-8-sig")


def byte_blocks(
    extent: Extent, on_read: OnRead | None, decompresses: bool = True
) -> Iterator[bytes]:
    left = sys.maxsize if extent.stop is None else extent.stop - extent.start
    with open_bytes(extent.path) as raw:
        if extent.start:
            raw.seek(extent.start)
        if decompresses and is_compressed(extent.path):
            blocks = decompressed(raw, extent.path, min(BLOCK_BYTES, left))
        else:
            # `read` would wait on a pipe for a whole block, deaf to any signal meanwhile.
            blocks = iter(lambda: raw.read1(min(BLOCK_BYTES, left)), b"")
        told = extent.start
        try:
            while left > 0 and (data := next(blocks, None)) is not None:
                left -= len(data)
                if on_read:
                    position = raw.tell() if raw.seekable() else told + len(data)
                    on_read(position - told)
                    told = position
                yield data
        except DamageError as error:
            place = f" near byte {raw.tell()}" if raw.seekable() else ""
            raise UnreadableError(f"{extent.name} is damaged{place}: {error}") from None


def open_bytes(path: Path) -> AbstractContextManager[BufferedReader]:
    if path != STANDARD_INPUT:
        return open(path, "rb")
    if sys.stdin is None:
        raise ValueError("standard input is closed")
    return nullcontext(cast(BufferedReader, sys.stdin.buffer))
