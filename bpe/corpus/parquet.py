"""Parquet, through Arrow."""

import os
from collections.abc import Iterator
from typing import Any

from bpe.base.extras import needs_extra
from bpe.corpus.blocks import BLOCK_BYTES, Extent, OnRead, open_bytes
from bpe.corpus.rows import Rows, no_such_field

MOST_ROWS = 4096  # that are taken at once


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
