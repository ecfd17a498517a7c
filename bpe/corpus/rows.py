"""Files that hold one record after another: JSON Lines and Parquet."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain
from typing import Any, NamedTuple

from bpe.base.extras import needs_extra
from bpe.corpus.blocks import (
    BLOCK_BYTES,
    Extent,
    OnRead,
    byte_blocks,
    decoded,
    is_utf8,
    open_bytes,
    text_blocks,
)

_JSON_LINES = "JSON Lines (one whole value a line; a table needs --format csv)"
MOST_ROWS = 4096  # that are taken from Parquet at once


class Rows(NamedTuple):
    """Neighbouring rows of a file. Handling each on its own would cost more than its tokens do."""

    place: str  # without the number, as in "a.jsonl, line"
    numbers: Sequence[int]
    values: list[Any]

    def placed(self) -> Iterator[tuple[str, Any]]:
        return zip((f"{self.place} {number}" for number in self.numbers), self.values, strict=True)


def json_lines(extent: Extent, charset: str) -> Iterator[tuple[str, Any]]:
    """Yield the place and the value of each line that is not blank."""
    return chain.from_iterable(map(Rows.placed, json_rows(extent, charset, None)))


def json_rows(extent: Extent, charset: str, on_read: OnRead | None) -> Iterator[Rows]:
    """jiter is quick, but strict. What it refuses goes to `json`, which reads it or says why."""
    import jiter

    name = f"{extent.name} after byte {extent.start}" if extent.start else extent.name
    place, first, offset = f"{name}, line", 1, extent.start
    if is_utf8(charset):
        blocks = byte_blocks(extent, on_read)
    else:
        blocks, charset = map(str.encode, text_blocks(extent, charset, on_read)), "utf-8"
    for lines in line_groups(blocks):
        numbers = range(first, first + len(lines))
        first, start, offset = numbers.stop, offset, offset + sum(map(len, lines))
        try:
            values = list(map(jiter.from_json, lines))
        except ValueError:
            text = "".join(decoded(lines, extent._replace(start=start), charset))
            for number, line in enumerate(text.split("\n"), numbers.start):
                if line and not line.isspace():
                    value = parse_json(f"{place} {number}", line, _JSON_LINES)
                    yield Rows(place, [number], [value])
        else:
            yield Rows(place, numbers, values)


def parse_json(place: str, text: str, kind: str = "JSON") -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        near = text[max(error.pos - 10, 0) : error.pos + 20]
        cause = f"{error.msg.removesuffix(' at')} at {line}column {error.colno}, near {near!r}"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise ValueError(f"{place}: not valid {kind}: {cause}")


def line_groups(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Yield the lines that end in each block, with their line feeds."""
    unfinished: list[bytes] = []
    for block in filter(None, blocks):
        lines = BytesIO(block).readlines()  # several times as fast as `split`
        rest = b"" if block.endswith(b"\n") else lines.pop()
        if lines:
            lines[0], unfinished = b"".join([*unfinished, lines[0]]), []
            yield lines
        unfinished.append(rest)
    if last := b"".join(unfinished):
        yield [last]


def no_such_field(place: str, field: str | None, fields: Iterable[str]) -> str:
    found = ", ".join(map(repr, fields)) or "none"
    return (
        f"{place}: there is no field {field!r} (found: {found:.200}). "
        "Name one with --field, or read the file as it stands with --format text"
    )


def parquet_rows(extent: Extent, field: str | None, on_read: OnRead | None) -> Iterator[Rows]:
    with needs_extra("data", "Reading Parquet"):
        import pyarrow
        import pyarrow.parquet
    number = 0
    with open_bytes(extent.path) as raw:
        if not raw.seekable():
            raise ValueError(f"{extent.name}: Parquet must come from a file, not from a pipe")
        size = raw.seek(0, os.SEEK_END)
        try:
            file = pyarrow.parquet.ParquetFile(
                raw, buffer_size=BLOCK_BYTES, pre_buffer=False, page_checksum_verification=True
            )
            if field and field not in file.schema_arrow.names:
                raise ValueError(no_such_field(extent.name, field, file.schema_arrow.names))
            rows, columns = file.metadata.num_rows, [field] if field else None
            for batch in _parquet_batches(file, columns):
                if on_read:
                    on_read(size * (number + len(batch)) // rows - size * number // rows)
                values = (batch[field] if field else batch).to_pylist()
                first, number = number + 1, number + len(values)
                yield Rows(f"{extent.name}, row", range(first, number + 1), values)
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            raise ValueError(
                f"{extent.name} cannot be read as Parquet after row {number}: {error}"
            ) from None


def _parquet_batches(file: Any, columns: list[str] | None) -> Iterator[Any]:
    """Take about a block at a time, however long the rows are."""
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        rows = min(BLOCK_BYTES * group.num_rows // max(group.total_byte_size, 1) + 1, MOST_ROWS)
        yield from file.iter_batches(rows, [number], columns, use_threads=False)
