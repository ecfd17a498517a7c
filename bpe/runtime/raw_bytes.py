"""Any bytes, and not only text.

They travel as a str in which each stray byte, one that is part of no UTF-8 character, is a lone
surrogate: Python's "surrogateescape". The pattern sees a stray byte as a symbol, U+FFFD.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain

from bpe.engines.interface import Engine, Gate, PieceCounter
from bpe.runtime.pipeline import LONG_TEXT, Pipeline
from bpe.runtime.special_tokens import MatchTokens
from bpe.spec.definition import Definition
from bpe.text.characters import cut_like
from bpe.text.steps import Segment, apply_all

STRETCH = 1024  # characters: about so much around a stray byte takes the slow way
SYMBOL = "\ufffd"
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class BytePipeline(Pipeline):
    """Encodes so that the ids spell the very bytes, or raises ValueError."""

    def __init__(self, definition: Definition, engine: Engine, allowed: Collection[str]) -> None:
        unchanging = tuple(
            token._replace(lstrip=False, rstrip=False)
            for token in definition.added_tokens
            if definition.token_bytes(token.id) == token.text.encode() and SYMBOL not in token.text
        )
        self._lengths = {token.id: len(token.text) for token in unchanging}
        alphabet = definition.vocabulary.alphabet
        self._may_differ = alphabet.may_lose_text or not definition.pattern.keeps_text
        verbatim = definition.replace(added_tokens=unchanging, before_split=())
        super().__init__(verbatim, engine, allowed)

    def _make_gate(self) -> Gate:
        triggers = [step.simple_ids() for step in self.steps if isinstance(step, MatchTokens)]
        every_text = [None] if self._may_differ else []
        return self.engine.gate([*triggers, *every_text], None, self._segments, LONG_TEXT, None)

    def _segments(self, text: str, starts_text: bool, may_hold_surrogates: bool) -> list[Segment]:
        """The engine splits only text. So a piece near a stray byte reaches it as ids."""
        segments: list[Segment] = []
        for part in self._take_apart(text):
            if isinstance(part, list):
                segments += chain.from_iterable(map(self.engine.encode_piece, part))
            else:
                segments.append(part)
        return [*self._checked_ids(segments, text)] if self._may_differ else segments

    def _checked_ids(self, segments: list[Segment], text: str) -> list[int]:
        rows = (self.engine.encode(each) if isinstance(each, str) else [each] for each in segments)
        ids = list(chain.from_iterable(rows))
        if self.engine.decode_bytes(ids) != text.encode("utf-8", "surrogateescape"):
            raise ValueError(
                f"{self.definition.name} cannot give these bytes back: it lacks a token that they "
                "need, or its pattern adds or drops text"
            )
        return ids

    def count_pieces(self, counter: PieceCounter, texts: list[str]) -> None:
        for text in texts:
            if not _STRAY_BYTE.search(text):
                counter.add_texts([text], self.gate)
                continue
            for part in self._take_apart(text):
                if isinstance(part, str):
                    counter.add_texts([part])
                elif isinstance(part, list):
                    for piece, count in Counter(part).items():
                        counter.add(piece, count)

    def _take_apart(self, text: str) -> Iterator[Segment | list[bytes]]:
        """Yield added tokens' ids, text that is still to be split, and lists of pieces."""
        spans = self.cutter.spans(text, STRETCH) if len(text) > STRETCH else [(0, len(text))]
        for start, end in spans:
            stretch = text[start:end]
            if not _STRAY_BYTE.search(stretch):
                yield from apply_all(self.steps, stretch)
                continue
            at = 0
            for segment in apply_all(self.steps, _STRAY_BYTE.sub(SYMBOL, stretch)):
                if isinstance(segment, int):
                    yield segment
                    at += self._lengths[segment]
                    continue
                pieces = cut_like(stretch[at : at + len(segment)], self.engine.split(segment))
                yield [piece.encode("utf-8", "surrogateescape") for piece in pieces]
                at += len(segment)
