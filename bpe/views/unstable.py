"""Text that stops midway: its last piece may be cut differently once more text follows.

These are tiktoken's heuristics, step for step, since its results are the definition.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from bpe.engines.interface import Engine
from bpe.runtime.pipeline import Pipeline
from bpe.spec.definition import Definition
from bpe.spec.vocabulary import Vocabulary
from bpe.text.characters import WHITESPACE


def encode_invalid_utf8(pipeline: Pipeline, data: bytes, valid: int) -> list[int]:
    """From the last piece of the first `valid` bytes on, the rest is one piece."""
    stable, tail = _stable_ids_and_tail(pipeline, data[:valid].decode())
    return stable + pipeline.engine.encode_piece(tail + data[valid:])


def encode_with_unstable(pipeline: Pipeline, text: str) -> tuple[list[int], list[list[int]]]:
    stable, tail = _stable_ids_and_tail(pipeline, text)
    if not tail:
        return stable, []
    vocabulary = pipeline.definition.vocabulary
    completions = [[n] for n in vocabulary.sorted_ids[_starting_with(vocabulary, tail)]]
    longer = {row for row in _completions(vocabulary, pipeline.engine, tail) if len(row) > 1}
    return stable, completions + list(map(list, longer))


def _stable_ids_and_tail(pipeline: Pipeline, text: str) -> tuple[list[int], bytes]:
    engine, ids, segments = pipeline.engine, pipeline.encode(text), pipeline.segments(text)
    pieces = engine.split(segments[-1]) if segments and isinstance(segments[-1], str) else []
    if not pieces:
        return ids, b""

    def is_space(position: int) -> bool:
        token = vocabulary.token(ids[position]) if 0 <= position < len(ids) else None
        return token is not None and not token.strip(b" \n\t")

    vocabulary, last = pipeline.definition.vocabulary, _last_word(pipeline.definition, pieces[-1])
    stable = len(ids) - len(engine.encode_piece(last.encode()))
    if is_space(stable):  # whitespace before the last piece could still join it
        while is_space(stable - 1):
            stable -= 1
    if vocabulary.alphabet.unknown_id in ids[stable:]:  # it spells no text, and joins nothing
        stable = len(ids) - ids[::-1].index(vocabulary.alphabet.unknown_id)
    return ids[:stable], engine.decode_bytes(ids[stable:])


def _last_word(definition: Definition, piece: str) -> str:
    """With no pattern the piece is the whole text. It is settled up to where no token spans."""
    for at in reversed(range(1, len(piece)) if definition.splits_by_tokens else ()):
        if not definition.vocabulary.may_join(piece[at - 1], piece[at]):
            return piece[at:]
    return piece


def _starting_with(vocabulary: Vocabulary, prefix: bytes) -> slice:
    """Return where the tokens with this prefix lie among the sorted ones."""
    tokens = vocabulary.sorted_tokens
    last_possible = prefix + b"\xff" * vocabulary.longest_token
    first = bisect_left(tokens, prefix)
    if first == len(tokens) or not tokens[first].startswith(prefix):
        return slice(0)
    return slice(first, bisect_right(tokens, last_possible, first))


def _completions(vocabulary: Vocabulary, engine: Engine, tail: bytes) -> Iterator[tuple[int, ...]]:
    # A longer token might start at any later byte of the tail.
    longest_from = vocabulary.longest_by_start.get
    candidates = [
        tail[:-size] + token
        for size in range(1, min(len(tail), vocabulary.longest_token + 1))
        if size < 3 or size <= longest_from(tail[-size : len(tail) - size + 3], 0)
        for token in vocabulary.sorted_tokens[_starting_with(vocabulary, tail[-size:])]
    ]
    token_of = engine.decode_token
    for row in _encode_all(engine, candidates):
        missing, kept = len(tail), 0
        for token_id in row:
            kept += 1
            if (missing := missing - len(token_of(token_id))) <= 0:
                break
        yield tuple(row[:kept])

    # A final space might leave its run, to lead the next word.
    last = tail[-4:].decode(errors="replace")[-1]
    if last in WHITESPACE and (head := tail.removesuffix(last.encode())):
        yield (*engine.merge(head), *engine.merge(last.encode()))


def _encode_all(engine: Engine, candidates: list[bytes]) -> list[list[int]]:
    """Encode those that are text, and only merge the others. The rows come in no order."""
    texts, merged = [], []
    for candidate in candidates:
        try:
            texts.append(candidate.decode())
        except UnicodeDecodeError:
            merged.append(engine.merge(candidate))
    return [*engine.encode_all(texts), *merged]
