"""One column of a CSV or TSV file, as spreadsheets save it.

The column's name shows which row is the header, and which separator the file has: only the right
one leaves that name in a cell of its own.
"""

import csv
import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

from bpe.base.limits import MAX_CELL_LENGTH, MAX_HEADER_LINE
from bpe.corpus.blocks import Extent, OnRead, lines_with_ends, text_blocks
from bpe.corpus.rows import Rows, no_such_field

CELL_CHARACTERS = 2**16  # that are handed on together
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n ])"?\s*', re.IGNORECASE)  # Excel's own hint
_NO_SEPARATOR = "\ud800"  # no decoded text holds a surrogate
# The csv module's complaints, by their first word. The other one is of a quote inside a cell.
_CAUSES = {
    "unexpected": "a quote is never closed",
    "field": f"a cell passes the limit of {MAX_CELL_LENGTH:,} characters, or a quote stays open",
}
_QUOTING = 'A cell with a separator, a line break or a quote goes in quotes, as in "a, ""b"""'


class Row(NamedTuple):
    """A row near the top of a file, as one separator cuts it."""

    first_line: int
    last_line: int
    cells: list[str]
    separator: str

    @property
    def width(self) -> int:
        """Spreadsheets pad a title with empty cells, and those do not count."""
        return max((n for n, cell in enumerate(self.cells, 1) if cell.strip()), default=0)

    def columns_named(self, field: str) -> list[int]:
        exact = [n for n, cell in enumerate(self.cells) if cell.strip() == field]
        return exact or [n for n, cell in enumerate(self.cells) if _plain(cell) == _plain(field)]


def table_cells(
    extent: Extent, charset: str, field: str, on_read: OnRead | None = None
) -> Iterator[Rows]:
    """Yield the column's cell in each row that is not empty."""
    rows, size = Rows(f"{extent.name}, line", numbers := list[int](), []), 0
    try:
        for number, cell in _numbered_cells(extent, charset, field, on_read):
            numbers.append(number)
            rows.values.append(cell)
            if (size := size + len(cell) + 1) >= CELL_CHARACTERS:
                yield rows
                rows, size = Rows(rows.place, numbers := [], []), 0
    except ValueError:
        yield rows  # those before the one at fault
        raise
    yield rows


def _numbered_cells(
    extent: Extent, charset: str, field: str, on_read: OnRead | None
) -> Iterator[tuple[int, str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    name, lines = extent.name, lines_with_ends(text_blocks(extent, charset, on_read))
    top = list(islice(lines, MAX_HEADER_LINE))
    if not any(map(str.strip, chain(top, lines))):
        return
    number = 1  # the line on which the next row starts
    try:
        header = _find_header(name, top, field)
        number = header.first_line
        reader = csv.reader(
            chain(top[number - 1 :], lines),
            delimiter=header.separator,
            skipinitialspace=_has_spaces_after_separators(header, top),
            strict=True,
        )
        names, column = next(reader), header.columns_named(field)[0]
        number = header.first_line + reader.line_num
        for cells in reader:
            line, number = number, header.first_line + reader.line_num
            if not any(map(str.strip, cells)):
                continue
            if len(cells) != len(names):
                found = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
                raise ValueError(
                    f"{name}, line {line}: the row has {found}, and the header has {len(names)}. "
                    + _QUOTING
                )
            # The second of two joined files may start with a byte order mark.
            if cells[1:] == names[1:] != [] and cells[0].strip('\ufeff"') == names[0]:
                raise ValueError(
                    f"{name}, line {line}: the header comes again, as if files were joined"
                )
            yield line, cells[column]
    except csv.Error as error:
        cause = _CAUSES.get(str(error).split()[0], "a quote is not closed, or not doubled")
        raise ValueError(f"{name}, line {number}: {cause}. {_QUOTING}") from None


def _find_header(name: str, top: list[str], field: str) -> Row:
    hint = _SEPARATOR_LINE.fullmatch(top[0])
    lines = ["\n", *top[1:]] if hint else top
    tables = [list(_filled_rows(lines, separator)) for separator in (hint[1] if hint else ",;\t")]
    found = [(row, rows) for rows in tables if (row := _row_that_names(field, rows))]
    if len(found) < len(tables):  # a line of one cell must be that under every separator
        found = [(row, rows) for row, rows in found if len(row.cells) > 1]
    if not found:
        raise ValueError(no_such_field(name, field, _likely_names(tables)))
    header, rows = min(found, key=lambda each: (len(each[0].cells) == 1, each[0].first_line))
    place, above = f"{name}, line {header.first_line}", rows[: rows.index(header)]
    if len(header.columns_named(field)) > 1:
        raise ValueError(f"{place}: several columns are named {field!r}; rename all but one")
    if len(header.cells) == 1 and not hint:  # a comma is text where semicolons separate
        return header._replace(separator=_NO_SEPARATOR)
    # A title is narrower than its table, or stands apart. Otherwise the name may be mere data.
    if above and above[-1].last_line + 1 == header.first_line:
        for row in above:
            if row.width >= max(header.width, 2):
                raise ValueError(
                    f"{place} holds {field!r}, but line {row.first_line} looks like the header "
                    f"({', '.join(map(repr, row.cells)):.200}). Name one of its columns with "
                    "--field, or put an empty row between a title and the header"
                )
    return header


def _filled_rows(lines: list[str], separator: str) -> Iterator[Row]:
    reader, first_line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for cells in reader:
        if any(map(str.strip, cells)):
            yield Row(first_line, reader.line_num, cells, separator)
        first_line = reader.line_num + 1


def _row_that_names(field: str, rows: list[Row]) -> Row | None:
    named = next((row for row in rows if row.columns_named(field)), None)
    if named and named.width == 1:  # a title, such as "Reviews", may be a column's name too
        table = next((row for row in rows[:-1] if row.width > 1), named)
        if table.columns_named(field):
            return table
    return named


def _likely_names(tables: list[list[Row]]) -> list[str]:
    """For a message: the widest of the first rows that have as many cells as the next one."""
    pairs = [pair for rows in tables for pair in pairwise(rows[:6] if rows[1:] else rows * 2)]
    likely = [row for row, below in pairs if len(row.cells) == len(below.cells)]
    return max(likely, key=lambda row: row.width).cells if likely else []


def _plain(name: str) -> str:
    """Spell "Customer Text" and "customer_text" alike."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(folded.replace("_", " ").split())


def _has_spaces_after_separators(header: Row, top: list[str]) -> bool:
    """If the header is typed as `id, text`, such spaces are layout. Otherwise they are text."""
    line = top[header.first_line - 1]
    return line.count(f"{header.separator} ") >= len(header.cells) - 1 > 0
