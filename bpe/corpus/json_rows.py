"""JSON Lines: one value a line."""

import json
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain
from typing import Any

from bpe.corpus.blocks import Extent, OnRead, byte_blocks, decoded, is_utf8, text_blocks
from bpe.corpus.rows import Rows

_JSON_LINES = "JSON Lines (one whole value a line; a table needs --format csv)"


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
    for lines in _line_groups(blocks):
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


def _line_groups(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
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
