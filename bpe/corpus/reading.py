"""From one file to its documents. Nothing is guessed, replaced or dropped."""

import codecs
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

from bpe.extras import needs_extra

STANDARD_INPUT = Path("-")
BLOCK_BYTES = 2**18
FORMATS = ("text", "jsonl", "parquet")
_FORMAT_OF_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}
_COMPRESSED_SUFFIXES = (".gz", ".xz", ".zst", ".zstd")


class Reading(NamedTuple):
    """How to read files. A file's name decides its format, unless `format` or `field` does."""

    charset: str = "utf-8-sig"
    field: str | None = None
    format: str | None = None

    def format_of(self, path: Path) -> str:
        if self.format not in (None, *FORMATS):
            raise ValueError(f"unknown format {self.format!r}; choose {', '.join(FORMATS)}")
        suffix = (Path(path.stem) if is_compressed(path) else path).suffix.lower()
        return self.format or _FORMAT_OF_SUFFIX.get(suffix, "jsonl" if self.field else "text")


class Extent(NamedTuple):
    """A file, or a range of the bytes of a plain one."""

    path: Path
    start: int = 0
    stop: int | None = None

    @property
    def name(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else str(self.path)


class Document(NamedTuple):
    """A text that is split and encoded on its own. Read its blocks before the next document."""

    place: str
    blocks: Iterable[str]


OnRead = Callable[[int], None]


def documents(
    extent: Extent, reading: Reading, on_read: OnRead | None = None
) -> Iterator[Document]:
    """A text file is one document, and so is each row of JSON Lines or Parquet.

    `on_read` is told how many more bytes of the file have been read.
    """
    kind, field = reading.format_of(extent.path), reading.field or "text"
    if kind == "text":
        yield Document(extent.name, text_blocks(extent, reading.charset, on_read))
        return
    rows = (
        json_lines(extent, reading.charset, on_read)
        if kind == "jsonl"
        else _parquet_rows(extent, field, on_read)
    )
    for place, row in rows:
        if not isinstance(row, dict) or field not in row:
            raise ValueError(_no_such_field(place, field, row if isinstance(row, dict) else []))
        if not isinstance(row[field], str):
            raise ValueError(f"{place}: the field {field!r} is {row[field]!r:.40}, not text")
        yield Document(place, (row[field],))


def _no_such_field(place: str, field: str, fields: Iterable[str]) -> str:
    found = ", ".join(map(repr, fields)) or "none"
    return (
        f"{place}: there is no field {field!r} (found: {found:.200}). "
        "Name one with --field, or read the file as it stands with --format text"
    )


def json_lines(
    extent: Extent, charset: str, on_read: OnRead | None = None
) -> Iterator[tuple[str, Any]]:
    """Yield the place and the value of each line that is not blank."""
    name = f"{extent.name} after byte {extent.start}" if extent.start else extent.name
    for number, line in enumerate(lines(text_blocks(extent, charset, on_read)), 1):
        place = f"{name}, line {number}"
        try:
            yield place, json.loads(line)
        except (ValueError, RecursionError) as error:
            if line.strip():
                cause = str(error).replace(": line 1 ", " at ")
                raise ValueError(f"{place}: not valid JSON Lines: {cause}") from None


def lines(blocks: Iterable[str]) -> Iterator[str]:
    """Yield lines without their line feeds."""
    unfinished: list[str] = []
    for block in blocks:
        first, *others = block.split("\n")
        unfinished.append(first)
        if others:
            yield "".join(unfinished)
            unfinished = [others.pop()]
            yield from others
    if last := "".join(unfinished):
        yield last


def text_blocks(extent: Extent, charset: str, on_read: OnRead | None = None) -> Iterator[str]:
    """Yield the text in blocks that end anywhere. Line ends stay as they are."""
    try:
        "".encode(charset)
    except LookupError:
        raise ValueError(f"unknown charset {charset!r}") from None
    if extent.start and codecs.lookup(charset).name == "utf-8-sig":
        charset = "utf-8"  # further on in a file, U+FEFF is text
    decoder = codecs.getincrementaldecoder(charset)()
    offset = extent.start
    try:
        for data in _byte_blocks(extent, on_read):
            offset += len(data)
            yield decoder.decode(data)
        yield decoder.decode(b"", final=True)
        if held := decoder.getstate()[0]:
            raise UnicodeDecodeError(charset, held, 0, len(held), "unexpected end of data")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            offset -= len(error.object) - error.start
        raise ValueError(
            f"{extent.name}: the bytes at offset {offset} are not {charset.removesuffix('-sig')} "
            "text. Name the file's character set with --charset, such as cp932, gb18030 or utf-16"
        ) from None


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _COMPRESSED_SUFFIXES


def is_binary(path: Path, reading: Reading) -> bool:
    """Git's test: text has no NUL near its start."""
    if reading.format_of(path) == "parquet" or "\0".encode(reading.charset).count(0) > 1:
        return False
    return b"\0" in next(_byte_blocks(Extent(path, 0, 8000), None), b"")


def _byte_blocks(extent: Extent, on_read: OnRead | None) -> Iterator[bytes]:
    left = sys.maxsize if extent.stop is None else extent.stop - extent.start
    with _open(extent.path) as raw:
        if extent.start:
            raw.seek(extent.start)
        file, damage = _decompressing(raw, extent.path)
        told = extent.start
        try:
            while data := file.read(min(BLOCK_BYTES, left)):
                left -= len(data)
                if on_read:
                    position = raw.tell() if raw.seekable() else told + len(data)
                    on_read(position - told)
                    told = position
                yield data
        except damage as error:
            raise ValueError(f"{extent.name} is damaged near byte {raw.tell()}: {error}") from None


def _open(path: Path) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else open(path, "rb")


def _decompressing(raw: BinaryIO, path: Path) -> tuple[BinaryIO, tuple[type[Exception], ...]]:
    """Return a reader for the file, and the errors with which it reports damage."""
    if not is_compressed(path):
        return raw, ()
    if path.suffix.lower() == ".gz":
        import gzip
        import zlib

        return cast(BinaryIO, gzip.open(raw)), (EOFError, gzip.BadGzipFile, zlib.error)
    if path.suffix.lower() == ".xz":
        import lzma

        return cast(BinaryIO, lzma.open(raw)), (EOFError, lzma.LZMAError)
    with needs_extra("data", "Reading zstd"):
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
    return cast(BinaryIO, zstd.open(raw)), (EOFError, zstd.ZstdError)


def _parquet_rows(extent: Extent, field: str, on_read: OnRead | None) -> Iterator[tuple[str, Any]]:
    with needs_extra("data", "Reading Parquet"):
        import pyarrow
        import pyarrow.parquet
    number = 0
    with _open(extent.path) as raw:
        try:
            file = pyarrow.parquet.ParquetFile(raw, buffer_size=BLOCK_BYTES, pre_buffer=False)
            if field not in file.schema_arrow.names:
                raise ValueError(_no_such_field(extent.name, field, file.schema_arrow.names))
            size, rows = extent.path.stat().st_size, file.metadata.num_rows
            for batch in file.iter_batches(1024, columns=[field], use_threads=False):
                if on_read:
                    on_read(size * (number + len(batch)) // rows - size * number // rows)
                for row in batch.to_pylist():
                    number += 1
                    yield f"{extent.name}, row {number}", row
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            raise ValueError(
                f"{extent.name} cannot be read as Parquet after row {number}: {error}"
            ) from None
