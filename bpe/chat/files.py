"""Requests from files: one in a JSON file, or many in a JSON list, JSON Lines or Parquet."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from bpe.base.errors import errors_at
from bpe.chat.request import Request, is_request, read_request
from bpe.corpus.blocks import Extent
from bpe.corpus.documents import Reading, json_values
from bpe.corpus.json_rows import parse_json

Placed = tuple[str, Request]  # where a request stands, such as "batch.jsonl, line 7"


def request_sources(
    named_texts: Iterable[tuple[str, str]], paths: Iterable[Path], reading: Reading
) -> Iterator[tuple[str, Iterator[Placed]]]:
    """Yield the name and the requests of each text and each file."""
    for name, text in named_texts:
        yield name, _requests([(name, parse_json(name, text))])
    for extent in map(Extent, paths):
        yield extent.name, _requests(json_values(extent, reading))


def _requests(values: Iterable[tuple[str, object]]) -> Iterator[Placed]:
    for place, value in values:
        many = value.get("requests") if isinstance(value, dict) else value  # Anthropic's batch
        if isinstance(many, list) and many and is_request(many[0]):
            yield from _requests((f"{place}, request {n}", each) for n, each in enumerate(many, 1))
            continue
        with errors_at(place):
            request = read_request(value)
        yield place, request
