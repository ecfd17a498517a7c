"""Text that stops midway: its last piece may be cut differently once more text follows.

These are tiktoken's heuristics, step for step, since its results are the definition.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bpe.characters import WHITESPACE
from bpe.definition import Definition
from bpe.pipeline import Pipeline

if TYPE_CHECKING:
    from bpe.engines import Engine


def encode_bytes(
    definition: Definition, engine: Engine, pipeline: Pipeline, data: bytes
) -> list[int]:
    """Encode bytes. From the last piece before the first invalid one, the rest is one piece."""
    try:
        return pipeline.encode(str(data, "utf-8"))
    except UnicodeDecodeError as error:
        valid = error.start
    stable, tail = _stable_ids_and_tail(definition, engine, pipeline, data[:valid].decode())
    return stable + engine.encode_piece(tail + data[valid:])


def encode_with_unstable(
    definition: Definition, engine: Engine, pipeline: Pipeline, text: str
) -> tuple[list[int], list[list[int]]]:
    stable, tail = _stable_ids_and_tail(definition, engine, pipeline, text)
    completions = set(_completions(definition, engine, tail)) if tail else set()
    return stable, list(map(list, completions))


def _stable_ids_and_tail(
    definition: Definition, engine: Engine, pipeline: Pipeline, text: str
) -> tuple[list[int], bytes]:
    ids = pipeline.encode(text)
    segments = list(pipeline.policy.segments(text))
    if not segments or isinstance(segments[-1], int):
        return ids, b""

    def is_space(position: int) -> bool:
        token = definition.vocabulary.token(ids[position])
        return token is not None and not token.strip(b" \n\t")

    stable = len(ids) - len(engine.encode_piece(engine.split(segments[-1])[-1].encode()))
    if is_space(stable):  # whitespace before the last piece could still join it
        while stable and is_space(stable - 1):
            stable -= 1
    return ids[:stable], engine.decode_bytes(ids[stable:])


def _completions(definition: Definition, engine: Engine, tail: bytes) -> Iterator[tuple[int, ...]]:
    ids, tokens = definition.vocabulary.ids, definition.vocabulary.sorted_tokens
    by_id = definition.vocabulary.tokens

    def starting_with(prefix: bytes) -> list[bytes]:
        first = bisect_left(tokens, prefix)
        return tokens[first : bisect_right(tokens, prefix, first, key=lambda t: t[: len(prefix)])]

    yield from ((ids[token],) for token in starting_with(tail))

    # A longer token might start at any byte of the tail.
    for size in range(1, min(len(tail), definition.vocabulary.longest_token + 1)):
        head = tail[:-size]
        for token in starting_with(tail[-size:]):
            try:
                encoded = engine.encode((head + token).decode())
            except UnicodeDecodeError:
                encoded = engine.merge(head + token)
            covered = kept = 0
            while covered < len(tail):
                covered += len(by_id[encoded[kept]])
                kept += 1
            yield tuple(encoded[:kept])

    # A final space might leave its run, to lead the next word.
    last = tail[-4:].decode(errors="replace")[-1]
    if last in WHITESPACE and (head := tail.removesuffix(last.encode())):
        yield (*engine.merge(head), *engine.merge(last.encode()))
