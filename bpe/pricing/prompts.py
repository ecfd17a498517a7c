"""Sample prompts from files: one a line, or one a row of JSON Lines, Parquet or CSV."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from os import PathLike
from pathlib import Path

from bpe.corpus.blocks import Extent, lines_with_ends, text_blocks
from bpe.corpus.documents import Reading, documents

_START_OF_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"]*"\s*:|\s*\[\s*"|\s*[\[{]\s*$')
_TABLE_SUFFIXES = {".csv", ".tsv", ".json"}


def read_prompts(
    paths: Iterable[str | PathLike[str]], reading: Reading | None = None
) -> Iterator[str]:
    """Yield each prompt. Line ends separate prompts, and blank lines are no prompts."""
    if isinstance(paths, str):
        raise TypeError("paths is a list, not a single string")
    files = (_prompts(Extent(Path(path)), reading or Reading()) for path in paths)
    return chain.from_iterable(files)


def _prompts(extent: Extent, reading: Reading) -> Iterator[str]:
    if reading.format_of(extent.path) != "text":
        return ("".join(document.blocks) for document in documents(extent, reading))
    lines = lines_with_ends(text_blocks(extent, reading.charset))
    prompts = (line.rstrip("\r\n") for line in lines if not line.isspace())
    first = list(islice(prompts, 1))
    is_table = _TABLE_SUFFIXES.intersection(map(str.lower, extent.path.suffixes))
    if reading.format is None and (is_table or any(map(_START_OF_JSON.match, first))):
        raise ValueError(  # or its keys, quotes and escapes would be priced
            f"{extent.name} looks like data, not like one prompt a line. Read it with "
            "`format=jsonl` or `format=csv`, or count each line as it stands with `format=text`"
        )
    return chain(first, prompts)
