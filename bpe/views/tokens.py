"""Tokens with their places in the text."""

from typing import NamedTuple

from bpe.views.spans import Locator


class Token(NamedTuple):
    """One token. Its spans are `(start, end)` in the text as the caller gave it.

    A character that is split across tokens lies in the `char_span` of each of them. Their
    `byte_span`s, which count in UTF-8, share it out, unless a normalizer has changed it.
    """

    id: int
    bytes: bytes
    byte_span: tuple[int, int]
    char_span: tuple[int, int]


def tokenize(locator: Locator, text: str) -> list[Token]:
    engine = locator.engine
    ids, spans, spells_the_text = locator.locate(text)
    if spells_the_text:
        return engine.records(Token, ids, None, spans)
    parts = list(map(engine.decode_token, memoryview(ids).cast("I")))
    return engine.records(Token, ids, _byte_spans(text, parts, spans), spans)


def _byte_spans(text: str, parts: list[bytes], character_spans: bytearray) -> bytearray:
    """Count the same spans in bytes, for tokens that do not spell the text."""
    import numpy

    given, spelled = text.encode(errors="surrogatepass"), b"".join(parts)
    character_starts = numpy.flatnonzero((numpy.frombuffer(given + b" ", "B") & 0xC0) != 0x80)
    characters = numpy.frombuffer(character_spans, "q").reshape(-1, 2)
    spans = character_starts[characters].astype("q")
    starts, ends = spans.T

    # Two neighbours that share one character meet inside it, if they spell it as it was given.
    sharing = numpy.flatnonzero(characters[:-1, 1] - characters[1:, 0] == 1)
    cuts = numpy.fromiter(map(len, parts), "q", len(parts)).cumsum()
    places = numpy.column_stack((sharing, cuts[sharing], starts[sharing + 1], ends[sharing]))
    for n, cut, start, end in places.tolist():
        reach = end - start - 1
        found = spelled.find(given[start:end], max(cut - reach, 0), cut + reach)
        if found >= 0:
            ends[n] = starts[n + 1] = start + cut - found

    # A space that was put before such a character spans all of it, and no span may go backwards.
    numpy.maximum.accumulate(ends, out=ends)
    numpy.minimum.accumulate(starts[::-1], out=starts[::-1])
    return bytearray(spans.tobytes())
