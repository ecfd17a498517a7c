"""From one file to its documents. Nothing is guessed, replaced or dropped."""

from codecs import iterdecode
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bpe.corpus.blocks import Extent, OnRead, byte_blocks, check_charset, text_blocks
from bpe.corpus.compression import is_compressed
from bpe.corpus.json_rows import json_rows, parse_json
from bpe.corpus.parquet import parquet_rows
from bpe.corpus.rows import Rows, no_such_field

_TABLES = ("csv", "tsv")  # one reader takes both, and finds the separator itself
TEXT_FORMATS = ("text", "jsonl", "parquet", *_TABLES)
FORMATS = (*TEXT_FORMATS, "bytes")
_FORMAT_OF_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


class Reading(NamedTuple):
    """How to read files. A file's name decides its format, unless `format` or `field` does."""

    charset: str = "utf-8-sig"
    field: str | None = None
    format: str | None = None

    @property
    def of_bytes(self) -> bool:
        """If so, the documents are for a pipeline of bytes; see runtime/raw_bytes.py."""
        return self.format == "bytes"

    def format_of(self, path: Path) -> str:
        if self.format not in (None, *FORMATS):
            raise ValueError(f"unknown format {self.format!r}; choose {', '.join(FORMATS)}")
        if self.of_bytes and self != Reading(format="bytes"):
            raise ValueError("the format bytes takes each file as it is, with no field or charset")
        suffix = (Path(path.stem) if is_compressed(path) else path).suffix.lower()
        with_field = suffix[1:] if suffix[1:] in _TABLES else "jsonl"
        return self.format or _FORMAT_OF_SUFFIX.get(suffix, with_field if self.field else "text")


class Document(NamedTuple):
    """A text that is split and encoded on its own. Read its blocks before the next document."""

    place: str
    blocks: Iterable[str]


Bulk = Document | Rows  # the value of each of the rows is a whole document


def documents(extent: Extent, reading: Reading) -> Iterator[Document]:
    """A text file is one document, and so is each row of any other format."""
    return one_by_one(in_bulk(extent, reading))


def one_by_one(bulks: Iterable[Bulk]) -> Iterator[Document]:
    for bulk in bulks:
        if isinstance(bulk, Rows):
            yield from (Document(place, (text,)) for place, text in bulk.placed())
        else:
            yield bulk


def in_bulk(extent: Extent, reading: Reading, on_read: OnRead | None = None) -> Iterator[Bulk]:
    """Like `documents`, but many rows may come together. `batches` takes those as they are.

    `on_read` is told how many more bytes of the file have been read.
    """
    kind, field = reading.format_of(extent.path), reading.field or "text"
    if kind == "text":
        yield Document(extent.name, text_blocks(extent, reading.charset, on_read))
    elif kind == "bytes":
        data = byte_blocks(extent, on_read, decompresses=False)
        yield Document(extent.name, iterdecode(data, "utf-8", "surrogateescape"))
    else:
        for rows in _rows(extent, reading, kind, field, on_read):
            if set(map(type, rows.values)) == {str}:
                yield rows
                continue
            for place, text in rows.placed():
                if not isinstance(text, str):
                    raise ValueError(f"{place}: the field {field!r} is {text!r:.40}, not text")
                yield Document(place, (text,))


def _rows(
    extent: Extent, reading: Reading, kind: str, field: str | None, on_read: OnRead | None
) -> Iterator[Rows]:
    if kind == "parquet":
        return parquet_rows(extent, field, on_read)
    if kind in _TABLES:
        from bpe.corpus.tables import table_cells

        return table_cells(extent, reading.charset, field or "text", on_read)
    found = json_rows(extent, reading.charset, on_read)
    return found if field is None else (each for rows in found for each in _fields(rows, field))


def _fields(rows: Rows, field: str) -> Iterator[Rows]:
    try:
        values = [row[field] for row in rows.values]
    except (KeyError, TypeError):  # the rows before the one at fault come first
        for number, (place, row) in zip(rows.numbers, rows.placed(), strict=True):
            yield Rows(rows.place, [number], [_field_of(place, row, field)])
    else:
        yield rows._replace(values=values)


def _field_of(place: str, row: Any, field: str | None) -> Any:
    try:
        return row if field is None else row[field]
    except (KeyError, TypeError):
        raise ValueError(no_such_field(place, field, row if type(row) is dict else [])) from None


def json_values(extent: Extent, reading: Reading) -> Iterator[tuple[str, Any]]:
    """Yield the place and the value of a JSON file, or of each row of JSON Lines or Parquet.

    If `reading` names a field, yield that field of each. A cell of a CSV file holds it as JSON.
    """
    kind = reading.format_of(extent.path)
    if kind in ("text", "bytes"):
        value = parse_json(extent.name, "".join(text_blocks(extent, reading.charset)))
        yield extent.name, _field_of(extent.name, value, reading.field)
        return
    for rows in _rows(extent, reading, kind, reading.field, None):
        for place, value in rows.placed():
            yield place, parse_json(place, value) if kind in _TABLES else value


def is_binary(path: Path, reading: Reading) -> bool:
    """Git's test: text has no NUL near its start."""
    if reading.format_of(path) in ("parquet", "bytes"):
        return False
    check_charset(reading.charset)
    head = b"".join(byte_blocks(Extent(path, 0, 8000), None))[:8000]
    return b"\0" in head and "\0" in head.decode(reading.charset, "replace")
